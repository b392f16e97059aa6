"""Time the mode solver on the fiber paper's three fibers at 633 nm: python benchmarks/modes.py"""

import time

from photelm.optics import Fiber

for fiber in (
    Fiber(core_diameter=25e-6, na=0.10, profile="step", n_core=1.457),
    Fiber(core_diameter=50e-6, na=0.22, profile="step", n_core=1.457),
    Fiber(core_diameter=62.5e-6, na=0.275, profile="graded", n_core=1.48),
):
    start = time.perf_counter()
    modes = fiber.modes(633e-9)
    solved = time.perf_counter() - start
    count = len(modes.profiles)
    print(
        f"{fiber.core_diameter * 1e6:4g} um {fiber.profile:<6} {count:4} modes: "
        f"{solved:.2f} s, {time.perf_counter() - start:.2f} s with profiles"
    )
