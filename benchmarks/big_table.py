"""Run a CSV file of a million rows and 20 columns, and print time and peak memory: python benchmarks/big_table.py"""

import multiprocessing
import tempfile
from pathlib import Path

from speed import seconds_and_gigabytes


def write_table(path):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1_000_000, 16)).round(6)).add_prefix("x")
    for name in "abc":
        table[name] = rng.choice(["north", "south", "east", "west"], len(table))
    table["label"] = np.where((table["x0"] * table["x1"] > 0) ^ (table["a"] == "north"), "yes", "no")
    table.to_csv(path, index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child inherits its parent's peak memory.
        writer = multiprocessing.Process(target=write_table, args=(Path(folder) / "big.csv",))
        writer.start()
        writer.join()
        print("{:.0f} s, {:.2f} GB".format(*seconds_and_gigabytes(f"run {folder}/big.csv --target label")))
