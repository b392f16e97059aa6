"""The user's own thread settings come back, however the work was nested."""

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the limit is set)
from threadpoolctl import threadpool_info, threadpool_limits

from photelm.common.resources import for_each_batch, scipy_threads_only


def threads():
    """Of NumPy's and SciPy's BLAS. Other tests load OpenCV, which brings a third that photelm never calls."""
    libraries = (own for own in threadpool_info() if own["user_api"] == "blas" and "opencv" not in own["filepath"])
    return [library["num_threads"] for library in libraries]


def test_nested_work_has_one_thread_each_and_leaves_blas_as_it_was():
    seen = []

    def work(_):
        with scipy_threads_only():
            for_each_batch(lambda batch: seen.extend(threads()), 2, 1)

    with threadpool_limits(2, "blas"):
        before = threads()
        with scipy_threads_only():
            assert max(threads()) == max(before)
            for_each_batch(work, 20, 1)
        assert threads() == before
    assert set(seen) == {1}
