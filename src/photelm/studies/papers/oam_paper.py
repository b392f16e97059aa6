"""The fiber paper's claims on OAM modes (Rawlings and Cox, arXiv:2509.20818)."""

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress, no_progress
from photelm.studies.link.frames import record_frames
from photelm.studies.link.methods import Level, compare_methods, lead
from photelm.studies.link.result import LinkResult
from photelm.studies.link.study import link
from photelm.studies.options import WorkOptions

if TYPE_CHECKING:
    from photelm.report.page import Page

RULE = (
    "Leads are the receiver's, in points, with 95% intervals over test screens. The paper scores a sorter "
    "of 11 ports by its mean share of power, which is no decision. The direction agrees if the interval lies on "
    "the claimed side of zero, and the size agrees if the interval also meets the paper's. The last two "
    "columns put the same claim to the sorter of all radial orders, read by its centroid."
)
HEADER = ("Claim", "Over the mean share", "Verdict", "Over the brightest port", "Over the centroid", "Verdict")
_STREHLS = (0.9, 0.7, 0.5, 0.3, 0.1)
_SCREENS, _FEATURES = 100, 1024  # at most, in the runs that change an assumption


@dataclass(frozen=True)
class Claim:
    """A claimed lead of the receiver over the sorter.

    Args:
        strehls: The least and the greatest Strehl ratio that it covers.
        sign: 1 if the receiver is said to lead, -1 if the sorter is, and 0 if neither.
        size: The claimed range of the lead in points, if the paper gives one.
    """

    text: str
    strehls: tuple[float, float]
    sign: int
    size: tuple[float, float] | None = None

    def verdict(self, low: float, high: float) -> str:
        """What a measured lead says of the claim."""
        meets = self.size is not None and low <= self.size[1] and high >= self.size[0]
        if self.size and not self.sign:
            if self.size[0] <= low and high <= self.size[1]:
                return "agrees"
            return "inconclusive" if meets else "disagrees"
        least, most = sorted((self.sign * low, self.sign * high))
        if most <= 0:
            return "disagrees"
        if least <= 0:
            return "disagrees" if self.size and not meets else "inconclusive"
        if self.size is None:
            return "direction agrees"
        return "direction and size agree" if meets else "direction agrees, size does not"


CLAIMS = (
    Claim("Leads by 20.32 ± 3.00, Strehl 0.5 to 0.1", (0.1, 0.5), 1, (17.32, 23.32)),
    Claim("Leads by 22.3 ± 1.78, Strehl 0.5 to 0.3", (0.3, 0.5), 1, (20.52, 24.08)),
    Claim("Comparable (taken as within 5) at Strehl 0.7", (0.7, 0.7), 0, (-5, 5)),
    Claim("The sorter is better above Strehl 0.8", (0.9, 1.0), -1),
)


@dataclass(frozen=True)
class Variation:
    """The claims judged again with one assumed value changed.

    Args:
        leads: For each claim, the lead over the mean share.
        verdicts: For each claim, its verdict.
        over_centroid: The lead over the centroid sorter from Strehl 0.5 to 0.1.
    """

    change: str
    leads: list[str]
    verdicts: list[str]
    over_centroid: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OamResult(LinkResult):
    """The paper's link, with a verdict on each of its claims.

    Attributes:
        variations: Smaller runs: one as it is, and then one for each changed assumption.
    """

    study = "reproduce_oam"
    variations: list[Variation]

    @property
    def folder_name(self) -> str:
        return "oam"

    def claims(self) -> list[list[str]]:
        """A row under `HEADER` for each claim."""
        rows = []
        for claim in CLAIMS:
            share = _judged(self.levels, claim, "sorter_share")
            brightest, _ = _judged(self.levels, claim, "sorter_argmax")
            centroid = _judged(self.levels, claim, "sorter_centroid")
            rows.append([claim.text, *share, brightest, *centroid])
        return rows

    def findings(self) -> dict[str, Any]:
        claims = {"verdicts": self.claims(), "variations": list(map(asdict, self.variations))}
        return super().findings() | {"claims": claims}

    def page(self) -> "Page":
        from photelm.report.page import Table

        rows, first = [], self.variations[0]
        for variation in self.variations:
            rows.append([variation.change, "Over the centroid, Strehl 0.5 to 0.1", variation.over_centroid, ""])
            for number, claim in enumerate(CLAIMS):
                verdict = variation.verdicts[number]
                if variation is first or verdict != first.verdicts[number]:
                    rows.append(["", claim.text, variation.leads[number], verdict])
        caption = (
            "Smaller runs that each change one assumed value. A claim is listed again only if its verdict changes."
        )
        changes = Table("What would change the verdicts", rows, ("Change", "Claim", "Lead", "Verdict"), caption)
        page = super().page()
        return replace(page, tables=[Table("The paper's claims", self.claims(), HEADER, RULE), changes, *page.tables])


@shares_options(WorkOptions)
def reproduce_oam(
    *, quick: bool = False, fec: bool = False, seed: int = 0, progress: Progress | None = None
) -> OamResult:
    """Send the fiber paper's eleven OAM modes through turbulence, and judge its claims against ideal sorters.

    Args:
        quick: Run a small version, with 50 screens at each strength and 1,024 features.
        fec: Send a message through the 5G LDPC code. It needs the extra `fec`.
        seed: Fixes the screens, the rig's random parts and the noise.

    Returns:
        The link's result, with the verdicts and the assumptions that would change them.
    """
    progress = progress or ProgressBar()
    screens, n_features = (50, 1024) if quick else (200, None)
    result = link(screens=screens, n_features=n_features, fec=fec, seed=seed, progress=progress)
    return OamResult(**vars(result), variations=vary_assumptions(result, progress))


def vary_assumptions(result: LinkResult, progress: Progress = no_progress) -> list[Variation]:
    """Run a smaller experiment as it is, and then once for each value that the paper leaves open.

    Args:
        result: The paper's experiment, on the preset `link`.
    """
    rig = result.rig.with_features(min(_FEATURES, result.rig.camera.n_features))
    chosen = [level for level in result.levels if level.strehl in _STREHLS]
    strehls = [level.strehl for level in chosen]
    sent = replace(result.sent, r0s=tuple(level.r0 for level in chosen), screens=min(_SCREENS, result.sent.screens))

    runs = {f"None: {sent.screens} screens, {rig.camera.n_features:,} features": (sent, rig)}
    for name, waists in (("2 w0", 2), ("4.9 w0, the widest mode", 2 * math.sqrt(6))):
        r0s = tuple(waists * sent.channel.waist / (strehl ** (-5 / 6) - 1) ** 0.6 for strehl in strehls)
        runs[f"Strehl = (1 + (D/r0)^(5/3))^(-6/5), D = {name}"] = replace(sent, r0s=r0s), rig
    runs["64 features"] = sent, rig.with_features(64)
    exposure = result.model.feature_map.exposure
    assert exposure is not None
    for photons in (100_000, 30_000):
        shorter = exposure * photons / result.light.photons_per_symbol
        dim = rig.with_settings({"camera.exposure": shorter, "camera.full_well": rig.camera.max_count})
        runs[f"{photons:,} photons a symbol"] = sent, dim
    runs["A fiber without mixing"] = sent, rig.with_settings({"fiber.mixing": "none"})
    runs["A launch 15 um off axis"] = sent, rig.with_settings({"fiber.launch_offset": (0, 15e-6)})

    variations: list[Variation] = []
    for change, (changed, receiver) in runs.items():
        progress("Changing assumptions", len(variations), len(runs))
        frames = record_frames(changed, receiver, no_progress)
        found = compare_methods(changed, frames, no_progress, train_rivals=False).levels
        # Under another convention, the strengths go by the Strehl ratios that it gives them.
        levels = [replace(level, strehl=strehl) for level, strehl in zip(found, strehls, strict=True)]
        leads, verdicts = zip(*(_judged(levels, claim, "sorter_share") for claim in CLAIMS), strict=True)
        over_centroid, _ = _judged(levels, CLAIMS[0], "sorter_centroid")
        variations.append(Variation(change, list(leads), list(verdicts), over_centroid))
    progress("Changing assumptions", len(runs), len(runs))
    return variations


def _judged(levels: list[Level], claim: Claim, sorter: str) -> tuple[str, str]:
    """The receiver's lead over a sorter at the strengths that a claim covers, and the verdict."""
    least, most = claim.strehls
    found = lead([level for level in levels if least <= level.strehl <= most], "receiver", sorter)
    if found is None:
        return "", "not run"
    return found.in_points(), claim.verdict(100 * found.interval[0], 100 * found.interval[1])
