"""Designed links against their rivals, over 1 km at 1550 nm with 1,000 photons a symbol.

python benchmarks/link_receivers.py OUT CASE [CASE ...]. The cases that end in -saved need OUT/learned. The case season
needs a record of Cn2, which --record names.
"""

import argparse
import time
from pathlib import Path

import photelm

STRENGTHS = {"cn2": [1e-14, 3e-14, 1e-13], "screens": 1000, "test_screens": 400}
PATH = {"distance": "1km", "waist": "2cm", "aperture": "10cm", "photons": 1000}
LINK = STRENGTHS | PATH | {"settings": {"laser.wavelength": "1550nm"}}
LEARNED = LINK | {"train_alphabet": True, "n_features": 16}
MANY = LINK | {"train_alphabet": True, "aperture": "12cm", "marks": False}
OTHER_PATHS = {"half": {"distance": "500m"}, "twice": {"distance": "2km"}, "jitter": {"jitter": "10urad"}}
CASES = {
    "oam": LINK | {"train_optics": True},
    "oam-counters": LINK | {"train_optics": True, "aperture": "12cm", "detector": "counter", "readout": "network"},
    "learned": LEARNED,
    "bright": LEARNED | {"photons": 1e6, "screens": 1600},  # the fiber at its best
    "32": MANY | {"symbols": 32},
    "64": MANY | {"symbols": 64},
    "season": LEARNED | {"cn2": None, "screens": 600, "marks": False},
    **{name: LEARNED | change | {"marks": False, "screens": 700} for name, change in OTHER_PATHS.items()},
    **{f"{name}-saved": STRENGTHS | change | {"screens": 700} for name, change in OTHER_PATHS.items()},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--record")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for case in given.cases:
        options = CASES[case] | {"seed": given.seed}
        if case.endswith("-saved"):
            options["saved"] = given.out / "learned"
        if case == "season":
            options["record"] = given.record or parser.error("the case season needs --record")
        start = time.process_time()
        result = photelm.link(**options)
        print(f"{case}: {time.process_time() - start:.0f} s of processor time", result, sep="\n", flush=True)
        result.save(given.out / case, overwrite=True)
