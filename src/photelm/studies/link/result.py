"""The result of `link`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.types import Array, Columns
from photelm.model import Model
from photelm.readout import soft
from photelm.rig import Rig
from photelm.studies.link.coding import INTERLEAVING, Decoding
from photelm.studies.link.light import Light
from photelm.studies.link.masks import ASSUMED, PHOTONS, Masks
from photelm.studies.link.methods import BASELINES, METHODS, RECEIVERS, Estimate, Level, lead
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.results import Result

if TYPE_CHECKING:
    from photelm.report.page import Page


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinkResult(Result):
    """A receiver and its baselines after the same turbulence.

    Attributes:
        sent: The channel, its strengths and its screens.
        rig: The receiver, with the objective that was used.
        model: The built receiver with its one readout for all strengths.
        levels: The scores of all methods, for each strength.
        light: How much is sent, and where it goes.
        masks: The readout as masks and photodiodes.
        decoding: The bit error rates, if a message was sent.
    """

    study = "link"
    sent: Transmissions
    rig: Rig
    model: Model
    levels: list[Level]
    light: Light
    masks: Masks
    decoding: Decoding | None

    def accuracy(self, method: str) -> float:
        """A method's score on the test screens of all strengths.

        Args:
            method: Such as "receiver" or "best_baseline".
        """
        return float(np.mean([level.right[method] for level in self.levels])) / len(self.sent.channel.modes)

    def probabilities(self, method: str) -> Array:
        """(test frames, modes) from a trained method, over all strengths.

        Args:
            method: Such as "receiver_pooled", which is the model.
        """
        return np.concatenate([level.probabilities[method] for level in self.levels])

    def reliability(self, method: str) -> tuple[Array, float]:
        """A trained method's reliability curve and its calibration error, as `soft.reliability` gives them.

        Args:
            method: Such as "receiver".
        """
        return soft.reliability(self.probabilities(method), self.sent.test_labels.mode)

    def margin(self, method: str, baseline: str) -> Estimate | None:
        """The lead over the Strehl ratios from 0.5 to 0.1, as the paper takes it; None if none was run.

        Args:
            method: Such as "receiver".
            baseline: Such as "sorter_centroid".
        """
        return lead([level for level in self.levels if 0.1 <= level.strehl <= 0.5], method, baseline)

    @property
    def headline(self) -> str:
        """One sentence that says who wins, over all strengths."""
        overall = lead(self.levels, "receiver", "best_baseline")
        assert overall is not None
        receiver, baseline = self.accuracy("receiver"), self.accuracy("best_baseline")
        names = dict.fromkeys(METHODS[level.best_baseline].lower() for level in self.levels)
        rival = f"best baseline ({'; '.join(names)})"
        if overall.interval[0] > 0:
            outcome = f"The receiver beats the {rival}: {receiver:.1%} against {baseline:.1%}"
        elif overall.interval[1] < 0:
            outcome = f"The {rival} beats the receiver: {baseline:.1%} against {receiver:.1%}"
        else:
            outcome = f"Neither the receiver nor the {rival} wins beyond chance: {receiver:.1%} against {baseline:.1%}"
        return f"{outcome} of the simulated test frames are right."

    def page(self) -> "Page":
        from photelm.studies.link.page import link_page

        return link_page(self)

    def findings(self) -> dict[str, Any]:
        margins: dict[str, dict[str, Any]] = {method: {} for method in RECEIVERS}
        for method in RECEIVERS:
            for baseline in BASELINES:
                margin = self.margin(method, baseline)
                margins[method][baseline] = margin and asdict(margin)
        optical = {key: value for key, value in vars(self.masks).items() if key not in ("levels", "biases")}
        optical["digital_accuracy"] = self.accuracy("receiver_pooled")
        return {
            "simulated": True,
            "headline": self.headline,
            "metrics": {method: self.accuracy(method) for method in METHODS},
            "levels": [_level_findings(level) for level in self.levels],
            "margins": margins,
            "calibration_error": {method: self.reliability(method)[1] for method in RECEIVERS},
            "alphabet": [self.sent.channel.modes[mode] for mode in self.sent.bit_modes],
            "screens": self.sent.screens,
            "photons_per_symbol": self.light.photons_per_symbol,
            "light_on_camera": self.light.on_camera,
            "light_passed": self.light.passed,
            "all_optical": optical | {"photons_tried": PHOTONS.tolist(), "assumed": ASSUMED},
            "decoding": self.decoding and asdict(self.decoding) | {"interleaving": INTERLEAVING},
            "channel": self.sent.channel.model_dump(),
            "rig": self.rig.to_dict(),
            "seed": self.sent.seed,
        }

    def columns(self) -> dict[str, Columns]:
        scores: Columns = {"strehl": self.sent.strehls, "r0": list(self.sent.r0s)}
        for method in METHODS:
            scores[method] = [level.scores[method].mean for level in self.levels]

        levels, screens, modes = self.sent.test_labels
        names = np.array([f"l{azimuthal} p{radial}" for azimuthal, radial in self.sent.channel.modes])
        chances = self.probabilities("receiver_pooled")
        llrs = soft.bit_llrs(chances[:, self.sent.bit_modes])
        likelihoods: Columns = {"strehl": np.array(self.sent.strehls)[levels], "screen": screens, "sent": names[modes]}
        likelihoods |= {f"p({name})": column for name, column in zip(names, chances.round(6).T, strict=True)}
        likelihoods |= {f"llr{bit}": column for bit, column in enumerate(llrs.round(3).T, 1)}
        return {"scores": scores, "likelihoods": likelihoods}

    def write_extras(self, folder: Path) -> None:
        self.rig.save(folder / "rig.toml")
        modes = self.sent.channel.modes
        np.savez(folder / "masks.npz", format=1, masks=self.masks.levels, biases=self.masks.biases, modes=modes)


def _level_findings(level: Level) -> dict[str, Any]:
    return {
        "strehl": level.strehl,
        "r0": None if level.r0 == math.inf else level.r0,
        **{method: score.mean for method, score in level.scores.items()},
        "best_baseline_method": level.best_baseline,
        "confidence_intervals": {method: score.interval for method, score in level.scores.items()},
        "bits_per_symbol": {method: asdict(rates) for method, rates in level.bits_per_symbol.items()},
    }
