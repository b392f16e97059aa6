"""A design's time: the search stops while there is still enough of it to judge the finalists and test the winner."""

import time
from dataclasses import dataclass, field

REPORT_SECONDS = 6.0
"""For the command's start, the baselines of a small data set, the importances and the page."""
_MARGIN = 1.2  # on every estimate, since a machine's speed varies


@dataclass
class Schedule:
    """The clock of one design, which starts when it is made.

    Attributes:
        seconds: The time for the whole design, in s.
        growth: How many times more samples the final test has than the largest trial.
        earlier: The time of the trials of earlier runs, in s.
        started: On the performance counter, in s.
    """

    seconds: float
    growth: float = 1.0
    earlier: float = 0.0
    started: float = field(default_factory=lambda: time.perf_counter())

    @property
    def spent(self) -> float:
        """In s."""
        return self.earlier + time.perf_counter() - self.started

    def has_time_for(self, trials: float, tests: float) -> bool:
        """Whether some more work, and then the report, will end in time.

        Args:
            trials: The time in s of work on a trial's share of the samples.
            tests: The time in s of the tests on all samples that are still to come.
        """
        return self.spent + _MARGIN * (trials + tests) + REPORT_SECONDS < self.seconds
