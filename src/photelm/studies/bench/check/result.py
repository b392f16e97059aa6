"""The result of `check`."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from photelm.common.types import Array, Columns
from photelm.rig import Rig
from photelm.studies.results import Result

Verdict = Literal["good", "poor", "bad"]


@dataclass(frozen=True)
class Finding:
    """One thing that was measured on the bench.

    Attributes:
        value: Its number, in SI units or as a share; None if the measurement failed.
        verdict: "good", "poor" (it costs accuracy or time) or "bad" (do not record).
        remedy: What to do about it, unless it is good.
    """

    what: str
    value: float | None
    text: str
    verdict: Verdict
    remedy: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CheckResult(Result):
    """What a bench is like, and whether it is fit to record on.

    Attributes:
        simulated: Whether the bench is virtual.
        checks: The findings, in the order of measuring.
        sensor_frame: (height, width) counts of the whole sensor for a random pattern.
        max_count: At which the camera saturates.
        region: The first row and column, the height and the width of what the rig reads, in pixels.
        settling: (waits, 2) each wait in s, and the share of the change that is still to come after it.
        transfer: (groups of pixels, 2) the mean in counts, and the variance in counts squared.
        history: (frames, 3) the time in s, the relative power, and the correlation with the first frame.
        rig: The given one with the faults that were measured, which is saved as rig.toml. None if the check broke off.
    """

    study = "check"
    drawn_by = "photelm.studies.bench.check.page:check_page"
    simulated: bool
    checks: list[Finding]
    sensor_frame: Array
    max_count: int
    region: tuple[int, int, int, int]
    settling: Array
    transfer: Array
    history: Array
    rig: Rig | None = None

    def with_verdict(self, verdict: Verdict) -> list[Finding]:
        """Some of the findings."""
        return [finding for finding in self.checks if finding.verdict == verdict]

    @property
    def failure(self) -> str | None:
        bad = self.with_verdict("bad")
        return f"do not record yet. {bad[0].what}: {bad[0].text}. {bad[0].remedy}" if bad else None

    def findings(self) -> dict[str, Any]:
        counts = {"bad_findings": len(self.with_verdict("bad")), "poor_findings": len(self.with_verdict("poor"))}
        measured = [finding for finding in self.checks if finding.value is not None]
        values = {finding.what.lower().replace(" ", "_"): finding.value for finding in measured}
        return {"simulated": self.simulated, "metrics": counts | values, "findings": list(map(asdict, self.checks))}

    def columns(self) -> dict[str, Columns]:
        names = [field.name for field in fields(Finding)]
        return {"findings": {name: [getattr(finding, name) for finding in self.checks] for name in names}}

    def write_extras(self, folder: Path) -> None:
        if self.rig is not None:
            self.rig.save(folder / "rig.toml")
