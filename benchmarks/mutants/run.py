"""Check that the tests notice small, deliberate faults. It needs Linux or macOS, since it forks.

    python benchmarks/mutants/run.py [LIST.toml ...] [--only TEXT] [--tests PATH ...]

By default it reads every TOML file beside it. Such a file lists faults like this one:

    [[mutant]]
    file = "src/photelm/readout/ridge.py"
    old = "values + penalty"  # must occur exactly once in that file
    new = "values - penalty"
    tests = ["tests/readout"]  # pytest's arguments; a `tests` at the top of the file is the default

Each fault is made in a temporary copy of the project. The exit status is 1 unless the tests catch them all.
"""

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
import tomllib
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
SLOW_IMPORTS = ("hypothesis", "pandas", "pint", "scipy.signal", "scipy.stats", "sklearn.linear_model")
LONGEST_RUN = 120  # seconds, since a fault may loop forever


@dataclass(frozen=True)
class Mutant:
    file: str
    old: str
    new: str
    tests: tuple[str, ...]

    def __str__(self):
        return f"{self.file}: {self.old!r} -> {self.new!r}"


def read_mutants(path):
    listed = tomllib.loads(path.read_text(encoding="utf-8"))
    for entry in listed["mutant"]:
        tests = entry.get("tests") or listed["tests"]
        arguments = shlex.split(tests) if isinstance(tests, str) else tests
        yield Mutant(entry["file"], entry["old"], entry["new"], tuple(arguments))


def run_tests(copy, tests):
    """pytest's exit status. It runs in a fork, which has the libraries loaded but imports photelm afresh."""
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = pytest.ExitCode.INTERNAL_ERROR
    try:
        signal.alarm(LONGEST_RUN)
        os.chdir(copy)
        sys.path.insert(0, str(copy / "src"))
        os.environ["PYTHONPATH"] = str(copy / "src")
        with (copy / "pytest.log").open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        status = pytest.main(["-xq", "--tb=line", "--assert=plain", f"--basetemp={copy / 'scratch'}", *tests])
        sys.stdout.flush()
    finally:
        os._exit(int(status))


def rewrite(path, text):
    path.write_text(text, encoding="utf-8")
    # Python would trust the old bytecode of a file that keeps its size within one second.
    Path(cache_from_source(path)).unlink(missing_ok=True)


def verdict(copy, mutant):
    path = copy / mutant.file
    original = path.read_text(encoding="utf-8")
    if original.count(mutant.old) != 1:
        return f"STALE ({original.count(mutant.old)} matches)"
    rewrite(path, original.replace(mutant.old, mutant.new))
    status = run_tests(copy, mutant.tests)
    rewrite(path, original)
    if status == pytest.ExitCode.OK:
        return "SURVIVED"
    if status in (pytest.ExitCode.TESTS_FAILED, -signal.SIGALRM):
        return "caught"
    return f"BROKEN (the tests did not run, status {status})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lists", nargs="*", type=Path, default=sorted(HERE.glob("*.toml")))
    parser.add_argument("--only", action="append", help="Keep the mutants whose file or change holds this text.")
    parser.add_argument("--tests", nargs="+", help="Run these tests in place of the listed ones.")
    options = parser.parse_args()
    mutants = [mutant for path in options.lists for mutant in read_mutants(path)]
    if options.only:
        mutants = [mutant for mutant in mutants if any(text in str(mutant) for text in options.only)]
    if options.tests:
        mutants = [replace(mutant, tests=tuple(options.tests)) for mutant in mutants]
    for name in SLOW_IMPORTS:
        import_module(name)

    missed = []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("src", "tests", "benchmarks", "examples"):
            shutil.copytree(PROJECT / name, copy / name)
        shutil.copy(PROJECT / "pyproject.toml", copy)
        for tests in dict.fromkeys(mutant.tests for mutant in mutants):
            if run_tests(copy, tests) != pytest.ExitCode.OK:
                sys.exit(f"{shlex.join(tests)} fails without any mutant:\n{(copy / 'pytest.log').read_text()}")
        for mutant in mutants:
            outcome = verdict(copy, mutant)
            print(f"{outcome:9} {mutant}", flush=True)
            if outcome != "caught":
                missed.append(f"{outcome:9} {mutant}")
    print(f"\nThe tests caught {len(mutants) - len(missed)} of {len(mutants)} mutants.", *missed, sep="\n")
    sys.exit(1 if missed or not mutants else 0)


if __name__ == "__main__":
    main()
