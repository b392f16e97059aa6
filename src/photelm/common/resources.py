"""Memory and threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from threading import Event, Lock
from typing import Any, TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from photelm.common.errors import PhotelmError
from photelm.common.types import Progress

BLOCK_VALUES = 8_000_000
"""Values per streamed block. In float32 that is just under 32 MiB, past which the allocator reuses no memory."""
_MOST_REPEATS = 1000
_Outcome = TypeVar("_Outcome")


def check_repeats(repeats: int) -> None:
    """Refuse a number of seeds for which the work would never end."""
    if not 1 <= repeats <= _MOST_REPEATS:
        raise PhotelmError(f"the number of repeats must be at least 1 and at most {_MOST_REPEATS:,}, not {repeats:,}.")


def check_seed(seed: int) -> None:
    """Refuse a seed that the random streams cannot take."""
    if not 0 <= seed < 2**63:
        raise PhotelmError(f"the seed must be a whole number of at least 0, not {seed}.")


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse work that needs more memory than is free.

    Args:
        n_bytes: What the work will need, in bytes.
    """
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise PhotelmError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def single_threaded() -> AbstractContextManager[None]:
    """Keep BLAS to one thread. Its others would go on spinning after a short call, and hold up the next work."""
    limit: AbstractContextManager[None] = _blas().limit(limits=1)
    return limit


def scipy_threads_only() -> AbstractContextManager[None]:
    """For work that goes back and forth between SciPy's LAPACK and NumPy's products.

    Each of their wheels brings a BLAS of its own. The idle threads of one would spin on the cores that the other
    needs, which makes such work several times slower than with no threads at all.
    """
    paths = [library["filepath"] for library in _blas().info()]
    numpys = [path for path in paths if {"numpy", "numpy.libs"} & set(Path(path).parts[-3:])]
    limit: AbstractContextManager[None] = _blas().select(filepath=numpys).limit(limits=1)
    return limit


def for_each_batch(work: Callable[[slice], None], count: int, batch_size: int, threaded: bool = True) -> None:
    """Call `work` on consecutive slices of `range(count)`, on as many threads as BLAS may use.

    Each thread gets a single-threaded BLAS: small products and elementwise work scale only that way.
    PyTorch has threads of its own, and its work is not `threaded` here.

    Args:
        work: Handles the items of one slice. Calls may overlap in time.
    """
    batches = [slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]
    workers = _threads()
    with single_threaded():
        if not threaded or len(batches) == 1 or workers == 1:
            for batch in batches:
                work(batch)
            return
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(work, batches))
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(jobs: Sequence[Callable[[Progress], _Outcome]], progress: Progress, stage: str) -> list[_Outcome]:
    """The outcomes of independent jobs, each on one thread, for work whose own steps are too small to share.

    Args:
        jobs: Each tells its progress to what it is given. If one fails, the others stop when they next do so.
    """
    shares, lock, has_ended = [0.0] * len(jobs), Lock(), Event()

    def carry_out(number: int) -> _Outcome:
        def tell(own_stage: str, done: int, total: int) -> None:
            if has_ended.is_set():
                raise CancelledError
            with lock:
                shares[number] = done / total
                progress(stage, round(100 * sum(shares)), 100 * len(jobs))

        tell(stage, 0, 1)
        outcome = jobs[number](tell)
        tell(stage, 1, 1)
        return outcome

    workers = _threads()
    if workers == 1 or 2 * len(jobs) <= workers:  # few jobs do better with all threads on each in turn
        return list(map(carry_out, range(len(jobs))))
    with single_threaded(), ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(carry_out, number) for number in range(len(jobs))]
            for future in as_completed(futures):
                future.result()  # the first failure ends it all
            return [future.result() for future in futures]
        finally:
            has_ended.set()


def _threads() -> int:
    """As many as BLAS may use now. Within a thread of ours, that is one."""
    return int(max((library["num_threads"] for library in _blas().info()), default=psutil.cpu_count() or 1))
