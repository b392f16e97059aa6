"""The result of `link`."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Columns
from photelm.model import Model
from photelm.optics import Element
from photelm.readout import soft
from photelm.rig import Rig
from photelm.rig.exports import write_exports
from photelm.studies.link.availability import Availability
from photelm.studies.link.coding import INTERLEAVING, Decoding
from photelm.studies.link.fading import Fading
from photelm.studies.link.frames import TRACKED
from photelm.studies.link.holograms import transmitter_files
from photelm.studies.link.light import Light
from photelm.studies.link.masks import ASSUMED, PHOTONS, Masks
from photelm.studies.link.methods import BASELINES, METHODS, RECEIVERS, Estimate, Level, PhotonCurves, lead
from photelm.studies.link.prepared import Training
from photelm.studies.link.readers import KIND_OF
from photelm.studies.link.rivals import Rival
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.results import Result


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
        detector: The kind that all receivers have.
        tip_tilt: Whether the receiver stands behind a tip-tilt mirror, so that `model` takes tracked fields.
        ao_order: The highest radial order that the single-mode link's adaptive optics corrects.
        training: How the designs did, if optics was trained.
        curves: The errors against the light, if a number of photons was given.
        fading: Fades and outages, if there was a wind.
        availability: Over a measured record, if one was given.
        rivals: By kind, their own alphabets and cameras, if the receiver's alphabet was learned.
        transmitter: The diameter in m within which it was learned.
    """

    study = "link"
    drawn_by = "photelm.studies.link.page:link_page"
    told_by = "photelm.studies.link.paragraph:link_methods"
    sent: Transmissions
    rig: Rig
    model: Model
    levels: list[Level]
    light: Light
    masks: Masks
    decoding: Decoding | None
    detector: str
    tip_tilt: bool
    ao_order: int
    training: Training | None
    curves: PhotonCurves | None
    fading: Fading | None
    availability: Availability | None
    rivals: dict[str, Rival] = field(default_factory=dict)
    transmitter: float | None = None

    def accuracy(self, method: str) -> float:
        """A method's score on the test screens of all strengths.

        Args:
            method: Such as "receiver" or "best_baseline".
        """
        return float(np.mean([level.right[method] for level in self.levels])) / self.sent.n_symbols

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

    def bits(self) -> dict[str, float]:
        """Achievable bits per symbol over all strengths: of the "receiver", the "best_baseline" and one mode."""
        rates = {
            name: [level.bits_per_symbol[name].soft for level in self.levels] for name in ("receiver", "best_baseline")
        }
        for name in self.levels[0].single_mode:
            rates[name] = [level.single_mode[name].bits_per_symbol for level in self.levels]
        return {name: float(np.mean(values)) for name, values in rates.items()}

    def budget(self) -> dict[str, dict[str, float]]:
        """For the "receiver" and each single-mode link, the loss in dB at each step, as a mean over the strengths."""
        links = {"receiver": {"still air": self.light.still_aperture} | self.light.passed} | self.light.single_mode
        budgets = {}
        for name, passed in links.items():
            shares = {"beam wider than the aperture": passed["still air"]}
            shares["turbulence and pointing"] = passed["aperture"] / passed["still air"]
            shares |= {part: share for part, share in passed.items() if part not in ("still air", "aperture")}
            shares["quantum efficiency"] = self.rig.camera.quantum_efficiency
            budgets[name] = {part: -10 * math.log10(max(share, 1e-30)) for part, share in shares.items()}
        return budgets

    def title_of(self, method: str) -> str:
        """A method in words, with its alphabet if it has one of its own.

        Args:
            method: Such as "camera_only_tip_tilt".
        """
        rival = self.rival_of(method)
        return METHODS[method] if rival is None else f"{METHODS[method]}; {rival.alphabet.title}"

    def rival_of(self, method: str) -> Rival | None:
        """A method's own alphabet and camera, if it has them.

        Args:
            method: Such as "camera_only_tip_tilt".
        """
        return self.rivals.get(KIND_OF.get(method.removesuffix(TRACKED), ""))

    @property
    def plates(self) -> list[Element]:
        """The parts of the receiver that have to be made for it."""
        return [element for element in self.rig.elements if element.made_to_order]

    @property
    def best_rival(self) -> str:
        """The best baseline where it matters. Where all are right it is only the simplest, so errors count."""
        weights: Counter[str] = Counter()
        for level in sorted(self.levels, key=lambda level: level.r0):
            weights[level.best_baseline] += 1 + round(1e6 * (1 - level.scores["best_baseline"].mean))
        return weights.most_common(1)[0][0]

    @property
    def headline(self) -> str:
        """Which receiver to build, and by what margin, over all strengths."""
        overall = lead(self.levels, "receiver", "best_baseline")
        assert overall is not None
        receiver, baseline = self.accuracy("receiver"), self.accuracy("best_baseline")
        winners = [level.best_baseline for level in self.levels]
        title = self.title_of(self.best_rival)
        rival = f"best baseline ({'mostly ' if len(set(winners)) > 1 else ''}{title[0].lower()}{title[1:]})"
        if overall.interval[0] > 0:
            outcome = f"Build the receiver, which beats the {rival}: {receiver:.1%} against {baseline:.1%}"
        elif overall.interval[1] < 0:
            outcome = f"Build the {rival}, which beats the receiver: {baseline:.1%} against {receiver:.1%}"
        else:
            outcome = f"Neither the receiver nor the {rival} wins beyond chance: {receiver:.1%} against {baseline:.1%}"
        bits, most = self.bits(), len(self.sent.alphabet.carriers).bit_length() - 1
        advice = ""
        if bits["single_mode_tip_tilt"] > max(bits["receiver"], bits["best_baseline"]):
            advice = " So for bits, that single mode is the better link."
            advice += " More --symbols may pass it." if bits["receiver"] > 0.9 * most else ""
        return (
            f"{outcome} of the simulated test frames are right. The receiver's lead is {overall.in_points()} points. "
            f"Of at most {most} bits a symbol, the receiver carries {bits['receiver']:.2f} and the baseline "
            f"{bits['best_baseline']:.2f}. One Gaussian beam into a single-mode fiber, with tip-tilt and levels of "
            f"power, carries {bits['single_mode_tip_tilt']:.2f}.{advice}"
        )

    def findings(self) -> dict[str, Any]:
        margins: dict[str, dict[str, Any]] = {method: {} for method in RECEIVERS}
        for method in RECEIVERS:
            for baseline in BASELINES:
                margin = self.margin(method, baseline)
                margins[method][baseline] = margin and asdict(margin)
        optical = {key: value for key, value in vars(self.masks).items() if key not in ("levels", "biases")}
        alphabet = self.sent.alphabet
        optical["digital_accuracy"] = self.accuracy("receiver_pooled")
        return {
            "simulated": True,
            "headline": self.headline,
            "metrics": {method: self.accuracy(method) for method in self.levels[0].scores},
            "levels": [
                _level_findings(level) | {"cn2": cn2} for level, cn2 in zip(self.levels, self.sent.cn2s, strict=True)
            ],
            "margins": margins,
            "calibration_error": {method: self.reliability(method)[1] for method in RECEIVERS},
            "alphabet": [(self.sent.channel.modes or alphabet.names)[symbol] for symbol in alphabet.carriers],
            "symbols": {"kind": alphabet.title, "names": list(alphabet.names), "bits": alphabet.bit_labels},
            "rival_alphabets": {kind: rival.alphabet.title for kind, rival in self.rivals.items()},
            "transmitter": self.transmitter,
            "detectors": self.rig.camera.n_features,
            "readout": self.model.readout.kind,
            "test_screens": self.sent.n_tested,
            "screens": self.sent.screens,
            "photons_per_symbol": self.light.photons_per_symbol,
            "light_on_camera": self.light.on_camera,
            "light_passed": self.light.passed,
            "detector": self.detector,
            "tip_tilt": self.tip_tilt,
            "ao_order": self.ao_order,
            "budget_db": self.budget(),
            "bits_per_symbol": self.bits(),
            "bits_per_photon": {name: bits / self.light.photons_per_symbol for name, bits in self.bits().items()},
            "training": self.training and asdict(self.training),
            "photon_curves": self.curves and asdict(self.curves),
            "fading": self.fading and _fading_findings(self.fading),
            "availability": self.availability and asdict(self.availability),
            "all_optical": optical | {"photons_tried": PHOTONS.tolist(), "assumed": ASSUMED},
            "decoding": self.decoding and asdict(self.decoding) | {"interleaving": INTERLEAVING},
            "channel": self.sent.channel.model_dump(),
            "rig": self.rig.to_dict(),
            "seed": self.sent.seed,
        }

    def columns(self) -> dict[str, Columns]:
        scores: Columns = {"strehl": self.sent.strehls, "r0": list(self.sent.r0s)}
        for method in self.levels[0].scores:
            scores[method] = [level.scores[method].mean for level in self.levels]

        levels, screens, modes = self.sent.test_labels
        names = np.array(self.sent.alphabet.names)
        chances = self.probabilities("receiver_pooled")
        llrs = soft.bit_llrs(chances[:, self.sent.alphabet.carriers])
        likelihoods: Columns = {"strehl": np.array(self.sent.strehls)[levels], "screen": screens, "sent": names[modes]}
        likelihoods |= {f"p({name})": column for name, column in zip(names, chances.round(6).T, strict=True)}
        likelihoods |= {f"llr{bit}": column for bit, column in enumerate(llrs.round(3).T, 1)}
        return {"scores": scores, "likelihoods": likelihoods}

    def write_extras(self, folder: Path) -> None:
        self.rig.save(folder / "rig.toml")
        masks = {"format": 1, "masks": self.masks.levels, "biases": self.masks.biases, "modes": self.sent.channel.modes}
        write_exports(folder, {"masks.npz": masks} | self.rig_files())

    def rig_files(self) -> dict[str, Any]:
        """What a lab needs for both ends, by file name: the symbols' fields and holograms, and the plates."""
        files = transmitter_files(self.sent, self.sent.alphabet) | self.model.feature_map.rig.exports()
        if (rival := self.rival_of(self.best_rival)) is not None:
            files |= {f"rival/{name}": own for name, own in transmitter_files(self.sent, rival.alphabet).items()}
        return files


def link_of(given: "str | Path | Result") -> LinkResult:
    """The result of a link, from its folder or as it is."""
    result = given if isinstance(given, Result) else Result.load(given)
    if not isinstance(result, LinkResult):
        raise PhotelmError("that is no result of `link`, or one of release 0.1, which did not keep its link.")
    return result


def _fading_findings(fading: Fading) -> dict[str, Any]:
    levels = [
        {name: {"fades": asdict(own.fades), "outages": asdict(own.outages)} for name, own in courses.items()}
        for courses in fading.levels
    ]
    return vars(fading) | {"levels": levels}


def _level_findings(level: Level) -> dict[str, Any]:
    return {
        "strehl": level.strehl,
        "r0": None if level.r0 == math.inf else level.r0,
        **{method: score.mean for method, score in level.scores.items()},
        "best_baseline_method": level.best_baseline,
        "single_mode": {name: asdict(own) for name, own in level.single_mode.items()},
        "confidence_intervals": {method: score.interval for method, score in level.scores.items()},
        "bits_per_symbol": {method: asdict(rates) for method, rates in level.bits_per_symbol.items()},
    }
