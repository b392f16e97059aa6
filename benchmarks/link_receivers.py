"""A trained receiver against its rivals over 1 km, or a season: python benchmarks/link_receivers.py [RECORD]"""

import sys
import time

import photelm

PATH = {"distance": "1km", "waist": "2cm", "aperture": "10cm", "settings": {"laser.wavelength": "1550nm"}}

if __name__ == "__main__":
    if sys.argv[1:]:
        result = photelm.link(record=sys.argv[1], screens=100, n_features=64, photons=1000, **PATH)
    else:
        result = photelm.link(cn2=[1e-14, 3e-14, 1e-13], screens=500, train_optics=True, photons=1000, **PATH)
    print(f"{time.process_time():.0f} s of processor time")
    print(result.page())
