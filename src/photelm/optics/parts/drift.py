"""How the speckle changes while a data set is recorded."""

from typing import Annotated, Literal

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.spec import Spec
from photelm.common.types import Array
from photelm.common.units import Quantity


class Drift(Spec):
    """Patches of the beam run out of phase, each at its own steady rate, as warm air or a creeping fiber makes them."""

    time: Annotated[float | None, Quantity("s", 1e-6, 1e12, "2 h")] = None
    """After which the speckle's correlation has fallen to 1/e, along a Gaussian curve; unset, nothing drifts."""
    sample_time: Annotated[float, Quantity("s", 1e-9, 1e4, "0.2 s")] = 0.2
    """That the bench takes for one sample. With the number of samples, it gives the length of a recording."""
    order: Literal["shuffled", "test-last"] = "shuffled"
    """'shuffled' mixes the test samples in, as `record` does. 'test-last' shows them after all training samples."""

    def times(self, train: Array, test: Array, seed: int) -> Array:
        """When each row of the data is shown, in s. The recording ends at 0, where the rig is as it was built.

        Args:
            train: The rows to train on.
            test: The other rows that are recorded.
            seed: Shuffles them.
        """
        rng = np.random.default_rng(seed)
        parts = (np.union1d(train, test),) if self.order == "shuffled" else (train, test)
        order = np.concatenate([rng.permutation(part) for part in parts]).astype(int)
        times = np.zeros(order.max() + 1)
        times[order] = self.sample_time * np.arange(1 - len(order), 1)
        return times

    def require_none(self, purpose: str) -> None:
        """Refuse drift where there is no recording for it to act on.

        Args:
            purpose: The subject of the error's sentence.
        """
        if self.time is not None:
            raise PhotelmError(f"{purpose} does not simulate drift. Set drift.time=none, or use `run` or `sweep`.")
