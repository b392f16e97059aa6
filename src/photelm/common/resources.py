"""Memory and threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

from photelm.common.errors import PhotelmError


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse work that needs more memory than is free."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise PhotelmError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def for_each_batch(work: Callable[[slice], None], count: int, batch_size: int) -> None:
    """Call `work` on consecutive slices of `range(count)`, on as many threads as BLAS may use.

    Each thread gets a single-threaded BLAS: small products and elementwise work scale only that way.
    """
    batches = [slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]
    workers = min((library["num_threads"] for library in _blas().info()), default=psutil.cpu_count() or 1)
    with _blas().limit(limits=1):
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(work, batches))
        finally:
            pool.shutdown(cancel_futures=True)
