"""What a run's page says of its cost, and of the digital networks beside it."""

from typing import Any

from matplotlib.figure import Figure

from photelm.model.ledger import Ledger
from photelm.optics.drawing import rounded
from photelm.report.page import BLUE, GRAY, Chart, Table
from photelm.studies.run.result import RunResult


def cost_table(cost: Ledger) -> Table:
    """The ledger. A star marks what rests on assumed values."""
    rows = []
    if cost.sent_photons is not None:
        detected = "" if cost.detected_photons is None else f", {_count(cost.detected_photons)} detected"
        rows.append(("Photons", f"{_count(cost.sent_photons)} sent{detected}"))
    rows.append(("Conversions", f"{cost.conversions:,}"))
    shown = "" if cost.operations_to_show is None else f"{cost.operations_to_show:,} to show it, "
    rows.append(("Digital operations", f"{shown}{cost.operations_to_read:,} to read the answer"))
    for title, parts, unit in (("Time*", cost.times, "s"), ("Energy*", cost.energies, "J")):
        if total := sum(parts.values()):
            most = max(parts, key=parts.__getitem__)
            rows.append((title, f"{rounded(total, unit)}, {parts[most] / total:.0%} of it for the {most}"))
    assumed = ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in cost.assumed.items())
    return Table("The cost of one sample", rows, caption=f"* With assumed values: {assumed}." if assumed else "")


def pair_table(result: RunResult) -> Table:
    """The optics against each other method."""
    factor, unit = (100, "Lead in points") if result.task == "classification" else (1, "Normalized squared error saved")
    pairs = (pair for pair in result.pairs if pair.first == "optical")
    rows = [(result.title_of(pair.second), f"{factor * pair.lead:+.3g}", f"{pair.p:.2g}") for pair in pairs]
    caption = "A two-sided permutation test on the same samples, not corrected for the number of pairs."
    return Table("The optics against each baseline", rows, ("Baseline", unit, "p"), caption)


def draw_networks(result: RunResult) -> Chart:
    """The score against the digital operations, for the networks and for the optics."""
    metric, cost = result.score.metric, result.cost
    factor, unit = (100, " (%)") if result.task == "classification" else (1, "")
    name = metric.replace("_", " ") if factor > 1 else metric.upper()
    figure = Figure(figsize=(5.5, 3.2))
    axes = figure.add_subplot(xscale="log", xlabel="Digital operations for one sample", ylabel=f"Test {name}{unit}")
    ladder = sorted(result.networks.items(), key=lambda pair: pair[1].operations)
    series = {"Digital networks": ([(own.operations, result.baselines[key]) for key, own in ladder], "o-", GRAY, GRAY)}
    series["Optics, to read the answer"] = [(cost.operations_to_read, result.score)], "D", BLUE, BLUE
    if cost.operations_to_show:
        series["Optics, to show and to read"] = [(cost.digital_operations, result.score)], "o", BLUE, "none"
    rows: list[list[Any]] = []
    for label, (points, style, color, face) in series.items():
        table = [(size, *(factor * own for own in (score.value, *score.intervals[metric]))) for size, score in points]
        sizes, values = [row[0] for row in table], [row[1] for row in table]
        bars = [[abs(row[1] - row[end]) for row in table] for end in (2, 3)]
        axes.errorbar(
            sizes,
            values,
            bars,
            fmt=style,
            color=color,
            mfc=face,
            markersize=9 if face == "none" else 5,
            capsize=2,
            lw=1,
            label=label,
        )
        rows += [[label, *row] for row in table]
    axes.axhline(factor * result.score.value, color=BLUE, lw=0.5, ls=":")
    if factor > 1:  # the smallest networks would squeeze all that matters into the top
        best = max(row[4] for row in rows)
        axes.set_ylim(
            max(axes.get_ylim()[0], 100 - 6 * (100 - factor * result.score.value) - 2), min(best + 0.5, 100.2)
        )
    axes.legend()
    caption = "Each network's shape and training were chosen on validation samples. Bars are 95% intervals."
    return Chart(
        "Optics against digital networks", caption, figure, ["method", "operations", metric, "low", "high"], rows
    )


def _count(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}" if number < 1e6 else f"{number:.2g}"
