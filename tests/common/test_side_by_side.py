import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from photelm.common.resources import side_by_side
from photelm.common.types import no_progress


def test_jobs_meet_and_their_outcomes_keep_their_order():
    meeting, told = threading.Barrier(2, timeout=30), []
    jobs = [lambda progress, name=name: (meeting.wait(), name)[1] for name in "abcd"]
    with threadpool_limits(2):
        assert side_by_side(jobs, lambda *state: told.append(state), "Work") == list("abcd")
        assert {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"} == {2}
    assert told[-1] == ("Work", 400, 400)


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_stops_the_other_jobs(order):
    steps = []

    def long(progress):
        for step in range(2000):
            progress("", step, 2000)
            steps.append(time.sleep(0.005))

    with threadpool_limits(2), pytest.raises(ZeroDivisionError):
        side_by_side([lambda progress: 1 / 0, long][::order], no_progress, "")
    assert len(steps) < 2000
