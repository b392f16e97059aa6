"""The fiber paper's claims on OAM modes (Rawlings and Cox, arXiv:2509.20818)."""

import math
from dataclasses import dataclass, replace

from photelm.common.types import Progress, no_progress
from photelm.studies.link.study import Link, link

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
        text: The claim in words.
        strehls: The least and the greatest Strehl ratio that it covers.
        sign: 1 if the receiver is said to lead, -1 if the sorter is, and 0 if neither.
        size: The claimed range of the lead in points, if the paper gives one.
    """

    text: str
    strehls: tuple[float, float]
    sign: int
    size: tuple[float, float] | None = None

    def verdict(self, low: float, high: float) -> str:
        """What a measured lead says of the claim.

        Args:
            low: The lower end of the lead's interval, in points.
            high: Its upper end.
        """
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


def _judged(found: Link, claim: Claim, sorter: str, strehls: list[float]) -> tuple[str, str]:
    """The lead and the verdict, where the link's levels go by the names `strehls`."""
    least, most = claim.strehls
    levels = [level for level, strehl in enumerate(strehls) if least <= strehl <= most]
    lead = found.lead("receiver", sorter, levels)
    if lead is None:
        return "", "not run"
    return lead.describe(), claim.verdict(100 * lead.interval[0], 100 * lead.interval[1])


def oam_claims(found: Link) -> list[list[str]]:
    """A row under `HEADER` for each claim.

    Args:
        found: The paper's experiment.
    """
    rows = []
    for claim in CLAIMS:
        share, brightest, centroid = (
            _judged(found, claim, sorter, found.strehls)
            for sorter in ("sorter_share", "sorter_argmax", "sorter_centroid")
        )
        rows.append([claim.text, *share, brightest[0], *centroid])
    return rows


@dataclass(frozen=True)
class Variation:
    """The claims judged again with one assumed value changed.

    Args:
        change: What differs.
        leads: For each claim, the lead over the mean share.
        verdicts: For each claim, its verdict.
        over_centroid: The lead over the centroid sorter from Strehl 0.5 to 0.1.
    """

    change: str
    leads: list[str]
    verdicts: list[str]
    over_centroid: str


def vary_assumptions(found: Link, progress: Progress = no_progress) -> list[Variation]:
    """Run a smaller experiment as it is, and then once for each value that the paper leaves open.

    Args:
        found: The paper's experiment, on the preset `link`.
        progress: Told of each run.
    """
    optics, channel = found.frames.optics, found.weather.channel
    rig = optics.rig.with_features(min(_FEATURES, optics.rig.camera.n_features))
    r0s = [r0 for r0, strehl in zip(found.weather.r0s, found.strehls, strict=True) if strehl in _STREHLS]
    strehls = [strehl for strehl in found.strehls if strehl in _STREHLS]
    weather = replace(found.weather, r0s=r0s, screens=min(_SCREENS, found.weather.screens))

    runs = {f"None: {weather.screens} screens, {rig.camera.n_features:,} features": (weather, rig)}
    for name, waists in (("2 w0", 2), ("4.9 w0, the widest mode", 2 * math.sqrt(6))):
        other_r0s = [waists * channel.waist / (strehl ** (-5 / 6) - 1) ** 0.6 for strehl in strehls]
        runs[f"Strehl = (1 + (D/r0)^(5/3))^(-6/5), D = {name}"] = replace(weather, r0s=other_r0s), rig
    runs["64 features"] = weather, rig.with_features(64)
    assert optics.exposure is not None
    for photons in (100_000, 30_000):
        exposure = optics.exposure * photons / found.frames.photons_per_symbol
        dim = {"camera.exposure": exposure, "camera.full_well": rig.camera.max_count}
        runs[f"{photons:,} photons a symbol; the sorters stay free of noise"] = weather, rig.with_settings(dim)
    runs["A fiber without mixing"] = weather, rig.with_settings({"fiber.mixing": "none"})
    runs["A launch 15 um off axis"] = weather, rig.with_settings({"fiber.launch_offset": (0, 15e-6)})

    variations: list[Variation] = []
    for change, setup in runs.items():
        progress("Changing assumptions", len(variations), len(runs))
        again = link(*setup)
        leads, verdicts = zip(*(_judged(again, claim, "sorter_share", strehls) for claim in CLAIMS), strict=True)
        over_centroid = _judged(again, CLAIMS[0], "sorter_centroid", strehls)[0]
        variations.append(Variation(change, list(leads), list(verdicts), over_centroid))
    return variations
