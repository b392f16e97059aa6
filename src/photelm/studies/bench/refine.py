"""Go on training an SLM's mask with the bench in the loop (physics-aware training: Wright et al., Nature, 2022)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.samples import spread_rows
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Columns, Progress
from photelm.data.loading import load
from photelm.data.roles import Roles
from photelm.evaluation import Inputs, pose_problems
from photelm.lab import BenchFile, BenchSource
from photelm.rig import Rig
from photelm.simulation.panel import MASK
from photelm.studies.arguments import Data, RigSource, rig_of, takes_roles
from photelm.studies.options import BenchOptions, WorkOptions
from photelm.studies.results import Result
from photelm.training.curve import Check

if TYPE_CHECKING:
    from photelm.report.page import Page

_BATCH = 32
_GENTLE = 0.05  # of the step that trains a mask from nothing


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RefineResult(Result):
    """A mask that was trained on a bench. Saving it writes rig.toml, which carries that mask.

    Attributes:
        simulated: Whether the bench is virtual.
        rig: The twin with the mask that validated best.
        curve: The checks on the bench, starting with the mask as it was given.
        score_name: What the checks' scores are.
        frames: All that the camera took.
    """

    study = "refine"
    simulated: bool
    rig: Rig
    curve: list[Check]
    score_name: str
    frames: int

    @property
    def best(self) -> Check:
        """The check whose mask was kept."""
        return min(self.curve, key=lambda check: check.loss)

    def page(self) -> "Page":
        from photelm.report.page import Page, Table
        from photelm.studies.bench.pages import with_origin

        rows = [(f"{own.epoch:.2g}", f"{own.validation:.4f}", f"{own.loss:.4f}") for own in self.curve]
        caption = "These samples chose the mask, so they flatter it. `fit` tests on others."
        table = Table("Checks on the bench", rows, ("Epoch", f"Validation {self.score_name}", "Loss"), caption)
        kept = f"The mask of epoch {self.best.epoch:.2g} is kept" if self.best.epoch else "The mask stays as it was"
        headline = f"{kept}, after {self.frames:,} frames. Give rig.toml to `record`, and `fit` a readout to that."
        return with_origin(Page("Training on the bench", headline, [table], listing=self.rig.to_toml()), self.simulated)

    def findings(self) -> dict[str, Any]:
        first, best = self.curve[0], self.best
        metrics = {"validation_before": first.validation, "validation": best.validation}
        metrics |= {"loss_before": first.loss, "loss": best.loss, "frames": self.frames}
        return {"simulated": self.simulated, "metrics": metrics, "score": self.score_name}

    def columns(self) -> dict[str, Columns]:
        return {"curve": {key: [vars(own)[key] for own in self.curve] for key in vars(self.curve[0])}}

    def write_extras(self, folder: Path) -> None:
        self.rig.save(folder / "rig.toml")


@takes_roles()
@shares_options(BenchOptions, WorkOptions)
def refine(
    data: Data,
    *,
    rig: RigSource,
    bench: BenchSource,
    seed: int = 0,
    samples: int = 1000,
    epochs: int = 3,
    progress: Progress | None = None,
    **roles: Any,
) -> RefineResult:
    """Go on training a mask with the bench in the loop: features are measured, and the twin gives their gradient.

    Args:
        data: As for `run`. In Python also a data frame, an array (samples, ...), or a pair (samples, targets).
        rig: The twin, usually the rig.toml of `run --train-optics` on it. In Python also a `Rig`.
        seed: Fixes the split and the batches. Give that of the run, so that its test samples stay unseen.
        samples: The most training samples that are used. Each is shown about three times in an epoch.
        epochs: The passes over those samples.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The rig with its new mask, and how the score on the bench went.
    """
    from photelm.nn import OpticalLayer
    from photelm.training.descent import Learner, descend

    progress, devices, twin = progress or ProgressBar(), BenchFile.load(bench), rig_of(rig)
    if epochs < 1 or samples < 20:
        raise PhotelmError(f"give at least 1 epoch and 20 samples, not {epochs} and {samples}.")
    dataset = load(data, Roles(**roles))
    problem = pose_problems(dataset, seed, rigs=[twin])[0]
    inputs = Inputs.fit(problem, seed, twin.slm.most_cells, Device(), progress, twin.slm.color)
    train, cells = problem.split.train, inputs.encoding.cells
    problem = problem.on_rows(train[spread_rows(len(train), samples)], problem.split.test)
    some = inputs.encoding.patterns(inputs.values(train[spread_rows(len(train), 32)]))
    layer = OpticalLayer(twin, cells, seed, examples=some, bench=devices)
    if MASK not in layer.trainables or some.ndim != 3:
        raise PhotelmError(
            "a bench can only change the SLM's mask, for data in one color. "
            "Give the rig an embedding that is on no plate."
        )
    mask, device = layer.trainables[MASK], Device("cpu")

    def features(rows: Array, values: Any, rng: np.random.Generator | None) -> tuple[Any, Any]:
        counts = layer.measure(device.put(inputs.encoding.patterns(inputs.values(rows))), values)
        return (counts + 1).sqrt(), 0.0

    learner = Learner({MASK: replace(mask, step=_GENTLE * mask.step)}, features, layer.n_features, _BATCH, device)
    with layer:
        descent = descend(learner, problem, epochs, seed, progress=progress, stage="Training on the bench")
        frames = layer.frames_taken
    layer.set_values(descent.values)
    return RefineResult(
        simulated=devices.is_virtual,
        rig=layer.to_rig(),
        curve=descent.curve,
        score_name=problem.score(dataset.targets[train], train).metric,
        frames=frames,
    )
