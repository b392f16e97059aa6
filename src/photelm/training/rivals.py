"""The best small digital network that we can find for a number of multiply-adds: the referee's baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from photelm.common.pytorch import torch
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress
from photelm.encoding import Encoding
from photelm.evaluation import Inputs, Problem
from photelm.readout.class_weights import are_uneven
from photelm.training.descent import held_out_rows
from photelm.training.rival_shapes import Shape, shapes_within

_EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _TRIAL_STEPS = 40, 600, 7000, 600
_RECIPES = ((0.01, 0.05), (0.03, 0.05), (0.01, 1.0))  # the peak learning rate, and the weight decay
_SMALLEST_PICTURE = 6  # values per side


@dataclass(frozen=True, eq=False)
class Rivals:
    """Trains networks on just the values that the SLM shows, with AdamW and a one-cycle schedule.

    Attributes:
        shown_by: The encoding that says whether the values are a picture.
    """

    problem: Problem
    inputs: Inputs
    shown_by: Encoding
    seed: int
    progress: Progress

    def best_within(self, budget: int) -> tuple[Shape, Array]:
        """The network that validates best, and its predictions for the test samples after it has met all the others."""
        split, stage = self.problem.split, f"Digital network of {budget:,} multiply-adds"
        held_out = held_out_rows(self.problem)
        rows, picture = np.setdiff1d(split.train, held_out), self._picture.shape if self._picture is not None else ()
        steps = int(np.clip(_EPOCHS * len(split.train) / self._batch_size, _FEWEST_STEPS, _MOST_STEPS))

        def loss(shape: Shape, recipe: tuple[float, float]) -> float:
            network = self._trained(shape, rows, min(steps, _TRIAL_STEPS), recipe, stage)
            return float(self._loss(self._outputs(network, shape, held_out), held_out))

        losses = {
            own: loss(own, _RECIPES[0]) for own in shapes_within(budget, self.inputs.width, self._n_outputs, picture)
        }
        shape = min(losses, key=losses.__getitem__)
        recipe = min(_RECIPES, key=lambda own: losses[shape] if own == _RECIPES[0] else loss(shape, own))
        outputs = (
            self._outputs(self._trained(shape, split.train, steps, recipe, stage), shape, split.test).cpu().numpy()
        )
        if self.problem.classes is not None:
            return shape, self.problem.classes[outputs.argmax(axis=1)]
        targets = self.problem.dataset.targets
        center, spread = self._target_scale
        return shape, (outputs * spread + center).reshape(-1, *targets.shape[1:])

    def _trained(self, shape: Shape, rows: Array, steps: int, recipe: tuple[float, float], stage: str) -> Any:
        rng = np.random.default_rng(self.seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            network = _network(shape).to(self._values.device, memory_format=torch.channels_last)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=recipe[1], fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe[0], total_steps=steps, pct_start=0.15)
        size = min(self._batch_size, len(rows))
        for step in range(steps):
            if not (number := step % (len(rows) // size)):
                order = rng.permutation(rows)
            batch = order[number * size : (number + 1) * size]
            optimizer.zero_grad()
            self._loss(network(self._shown(shape, batch)), batch).backward()
            optimizer.step()
            schedule.step()
            self.progress(stage, step + 1, steps)
        return network.eval()

    def _outputs(self, network: Any, shape: Shape, rows: Array) -> Any:
        with torch.no_grad():
            return torch.cat([network(self._shown(shape, own)) for own in np.array_split(rows, 1 + len(rows) // 1024)])

    def _shown(self, shape: Shape, rows: Array) -> Any:
        values = self._values[rows]
        if not shape.depth:
            return values if shape.inputs[0] == values.shape[1] else values[:, self._ranking[: shape.inputs[0]]]
        assert self._picture is not None
        return values[:, self._picture.ravel()].reshape(-1, *shape.inputs).contiguous(memory_format=torch.channels_last)

    def _loss(self, outputs: Any, rows: Array) -> Any:
        if self.problem.classes is None:
            return (outputs - self._targets[rows]).square().mean()
        return torch.nn.functional.cross_entropy(outputs, self._targets[rows], self._class_weights)

    @property
    def _batch_size(self) -> int:
        return 128 if len(self.problem.split.train) > 5000 else 64

    @property
    def _n_outputs(self) -> int:
        return self.problem.dataset.targets[0].size if self.problem.classes is None else len(self.problem.classes)

    def _put(self, array: Array) -> Any:
        return torch.from_numpy(array).to("cpu" if self.inputs.device.is_numpy else self.inputs.device.torch_name)

    @cached_property
    def _values(self) -> Any:
        """(samples, values) centered, and a picture's in one unit. A first layer can take both in at no cost."""
        count, train = len(self.problem.dataset.targets), self.problem.split.train
        require_memory(12 * count * self.inputs.width, "holding the samples for the rivals", "Use fewer samples.")
        values = np.concatenate([own.view(np.float32) for own in self.inputs.blocks(np.arange(count))])
        some, axis = values[train[spread_rows(len(train), 5000)]], 0 if self._picture is None else None
        spread = some.std(axis=axis)
        return self._put((values - some.mean(axis=axis)) / np.maximum(spread, np.float32(0.05 * spread.max() + 1e-12)))

    @cached_property
    def _picture(self) -> Array | None:
        """(colors, rows, columns) the number of each pixel's value; None if the values are no picture."""
        if self.inputs.width != self.shown_by.n_values:
            return None
        numbers = np.atleast_3d(self.shown_by.picture(np.arange(self.inputs.width, dtype=np.float32)))
        return numbers.transpose(2, 0, 1).astype(int) if min(numbers.shape[:2]) >= _SMALLEST_PICTURE else None

    @cached_property
    def _ranking(self) -> Array:
        """(values,) their numbers, such that the first few tell much of the targets and little of each other."""
        from scipy.linalg import qr

        rows = self.problem.split.train[spread_rows(len(self.problem.split.train), 2000)]
        x, y = self._values[rows].cpu().numpy(), self._targets[rows].cpu().numpy()
        y = y if self.problem.classes is None else np.eye(self._n_outputs, dtype=np.float32)[y]
        x = x - x.mean(axis=0)
        relevance = np.linalg.norm(x.T @ y, axis=1) / (np.linalg.norm(x, axis=0) + 1e-6)
        return np.asarray(qr(x * relevance, mode="r", pivoting=True)[1], int)  # each pivot adds the most that is new

    @cached_property
    def _target_scale(self) -> tuple[Array, Array]:
        known = self.problem.dataset.targets[self.problem.split.train].reshape(-1, self._n_outputs).astype(float)
        return known.mean(axis=0), np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)

    @cached_property
    def _targets(self) -> Any:
        targets, classes = self.problem.dataset.targets, self.problem.classes
        if classes is not None:
            return self._put(np.searchsorted(classes, targets).clip(max=len(classes) - 1))
        center, spread = self._target_scale
        return self._put(((targets.reshape(len(targets), -1) - center) / spread).astype(np.float32))

    @cached_property
    def _class_weights(self) -> Any:
        counts = np.unique(self.problem.dataset.targets[self.problem.split.train], return_counts=True)[1]
        weighs = self.problem.class_weights and are_uneven(counts)
        return self._put((counts.mean() / counts).astype(np.float32)) if weighs else None


def _network(shape: Shape) -> Any:
    nn, layers, size = torch.nn, [], shape.inputs[0]
    for before, after, taps, stride, places in shape.convolutions:
        layers += [nn.Conv2d(before, after, taps, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
        size = after * places
    if shape.width and not shape.depth:
        layers, size = [nn.Linear(size, shape.width), nn.ReLU()], shape.width
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(size, shape.outputs))
