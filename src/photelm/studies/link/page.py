"""The page of `photelm link`."""

from dataclasses import astuple
from functools import partial

from photelm.report.page import Page, Table
from photelm.report.rig_drawing import draw_rig
from photelm.studies.charts.readout import draw_weights
from photelm.studies.link import figures
from photelm.studies.link.availability import Availability
from photelm.studies.link.coding import Decoding
from photelm.studies.link.fading import Fading
from photelm.studies.link.masks import ASSUMED, PHOTONS
from photelm.studies.link.methods import METHODS, RECEIVERS, lead
from photelm.studies.link.plates import DESIGNS, Training
from photelm.studies.link.result import LinkResult
from photelm.studies.link.single_mode import SINGLE_MODES

_TITLES = METHODS | SINGLE_MODES | {"receiver": "Receiver"}


def link_page(result: LinkResult) -> Page:
    """What the report of a link shows."""
    mode_names = [f"l = {azimuthal}, p = {radial}" for azimuthal, radial in result.sent.channel.modes]
    tables = [_answer_table(result), _score_table(result), _budget_table(result), _receiver_table(result)]
    charts = {
        "scores": partial(figures.draw_scores, result),
        "rig": partial(draw_rig, result.rig),
        "beams": partial(figures.draw_beams, result),
        "speckle": partial(figures.draw_speckle, result),
        "crosstalk": partial(figures.draw_crosstalk, result),
        "weights": partial(draw_weights, result.model, mode_names),
        "soft": partial(figures.draw_soft, result),
        "masks": partial(figures.draw_masks, result),
    }
    if result.availability is not None:
        tables.insert(1, _availability_table(result.availability))
    if result.training is not None:
        tables.append(_training_table(result.training))
    if result.curves is not None:
        charts["photons"] = partial(figures.draw_photons, result, result.curves)
    if result.fading is not None:
        tables.append(_fading_table(result.fading, result.sent.names))
        charts["fades"] = partial(figures.draw_fades, result, result.fading)
    if result.decoding is not None:
        tables.append(_error_table(result.decoding))
        charts["decoding"] = partial(figures.draw_decoding, result.decoding)
    channel = [(key, "unset" if value is None else str(value)) for key, value in result.sent.channel]
    assumed = [(key.replace("_", " "), f"{value:g}") for key, value in ASSUMED.items()]
    return Page(
        title=f"OAM modes through turbulence into {result.rig.name}",
        headline=result.headline,
        lead=[
            "Every figure on this page is simulated, from assumed values. Strehl ratios follow the convention "
            f"1 / (1 + 6.88 (w0/r0)^(5/3)). Each strength has {result.sent.screens} screens, a fifth of them "
            f"for testing. All receivers get the same aperture, photons, training screens and "
            f"detector ({result.detector}). No part is charged for reflections at its surfaces."
        ],
        notes=result.availability.notes if result.availability else [],
        tables=tables,
        charts=charts,
        appendix=[Table("The channel, in SI units", channel), Table("Assumed for all-optical inference", assumed)],
        listing=result.rig.to_toml(),
    )


def _answer_table(result: LinkResult) -> Table:
    rows = []
    for name, level in zip(result.sent.names, result.levels, strict=True):
        margin = lead([level], "receiver", "best_baseline")
        assert margin is not None
        scores = (f"{level.scores[method].mean:.1%}" for method in ("receiver", "best_baseline"))
        rows.append([name, *scores, margin.in_points(), METHODS[level.best_baseline]])
    caption = "Leads are in points, with 95% intervals over test screens. Validation screens choose the baseline."
    return Table("The answer", rows, ("Turbulence", "Receiver", "Best baseline", "Lead", "That baseline"), caption)


def _score_table(result: LinkResult) -> Table:
    rows = [
        [
            title,
            *(f"{100 * level.scores[method].mean:.1f}" for level in result.levels),
            f"{100 * result.accuracy(method):.1f}",
        ]
        for method, title in METHODS.items()
    ]
    kind = result.sent.names[0].split()[0]
    header = [kind, *(name.split()[1] for name in result.sent.names), "All"]
    return Table("Scores", rows, header, "Percent right, on the test screens.")


def _budget_table(result: LinkResult) -> Table:
    budgets, bits, photons = result.budget(), result.bits(), result.light.photons_per_symbol
    rows = []
    for part in dict.fromkeys(
        [*(part for own in budgets.values() for part in own if part != "quantum efficiency"), "quantum efficiency"]
    ):
        losses = [own.get(part, 0.0) for own in budgets.values()]
        if max(map(abs, losses)) >= 0.005:
            rows.append([part.capitalize(), *(f"{loss:.2f} dB" for loss in losses)])
    totals = [sum(own.values()) for own in budgets.values()]
    rows.append(["All losses", *(f"{total:.2f} dB" for total in totals)])
    rows.append(["Electrons per symbol", *(f"{photons * 10 ** (-total / 10):.3g}" for total in totals)])
    rows.append(["Bits per symbol", *(f"{bits[name]:.2f}" for name in budgets)])
    rows.append(["Bits per sent photon", *(f"{bits[name] / photons:.2g}" for name in budgets)])
    caption = (
        "Means over modes and strengths. A fiber loses what misses its modes, and a camera what misses its pixels. "
        f"The single-mode links key one Gaussian beam in its power; adaptive optics is of order {result.ao_order}."
    )
    return Table("Budget", rows, [f"{photons:.3g} photons sent", *(_TITLES[name] for name in budgets)], caption)


def _training_table(training: Training) -> Table:
    rows = [
        [DESIGNS[design], f"{score:.1%}", "built" if design == training.chosen else ""]
        for design, score in training.validation.items()
    ]
    title = "The fiber does not help" if training.chosen == "plates" else "The fiber helps"
    return Table(title, rows, ("Trained design", "Right on validation screens", ""))


def _fading_table(fading: Fading, strengths: list[str]) -> Table:
    rows = []
    for strength, courses in zip(strengths, fading.levels, strict=True):
        for name, course in courses.items():
            fades, outages = course.fades, course.outages
            run = f"over {_milliseconds(course.power.shape[1] * fading.time_step)}"
            cells = [f"{fades.depth_db:.1f} dB", _milliseconds(fades.mean_duration), f"{outages.probability:.1%}"]
            cells += [_milliseconds(outages.mean_burst), _milliseconds(outages.longest_burst)]
            cells.append(run if outages.interleaver is None else _milliseconds(outages.interleaver))
            rows.append([strength, _TITLES[name], *cells])
    header = ("Turbulence", "Link", "1% fade", "Mean fade", "Outage", "Mean burst", "Longest", "Interleaver")
    caption = (
        f"A fade is 3 dB below the mean power. In an outage the LDPC code of rate {fading.code_rate:g} fails. "
        "The interleaver gets 99% of its codewords through. Single-mode links use on-off keying here."
    )
    return Table(f"In a wind of {fading.wind:g} m/s", rows, header, caption)


def _milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.3g} ms" if seconds else "none"


def _availability_table(found: Availability) -> Table:
    rows = [
        [_TITLES[name], f"{mean:.1%}", f"{low:.1%} to {high:.1%}"] for name, (mean, low, high) in found.shares.items()
    ]
    caption = (
        f"Over {found.rows:,} measurements. The {found.beyond:.1%} of them that are stronger than any simulated "
        "turbulence count as unavailable. Single-mode links use on-off keying here."
    )
    if found.coherence_times:
        least, median, most = map(_milliseconds, found.coherence_times)
        caption += f" The air's coherence time is {median} at the median, and {least} to {most} for 98% of the time."
    title = f"Time with at most {100 * found.error_rate:g}% wrong symbols"
    return Table(title, rows, ("Receiver", "Available", "95% interval"), caption)


def _receiver_table(result: LinkResult) -> Table:
    light, masks = result.light, result.masks
    facts = {}
    for baseline in ("sorter_share", "sorter_argmax", "sorter_centroid"):
        if margin := result.margin("receiver", baseline):
            facts[f"Lead at Strehl 0.5 to 0.1 over: {METHODS[baseline].lower()}"] = f"{margin.in_points()} points"
    separate, pooled = (result.reliability(method)[1] for method in RECEIVERS)
    facts["Calibration error"] = f"{separate:.3f}; {pooled:.3f} with one readout"
    sent = f"{light.photons_per_symbol:.2g} photons per symbol"
    facts["Light"] = f"{sent}, {100 * light.on_camera:.3g}% of them on the camera"
    best, digital = max(masks.accuracies[8]), result.accuracy("receiver_pooled")
    facts["With masks and photodiodes"] = (
        f"At best {best:.1%} right over all strengths, with any light up to {PHOTONS[-1]:.0e} photons, "
        f"picked on the test frames. The camera gets {digital:.1%} right with {sent}"
    )
    nanojoules, nanoseconds = 1e9 * masks.energy, 1e9 * masks.latency
    facts["Per decision, estimated"] = f"{masks.photons:.0e} photons, {nanojoules:.2g} nJ, {nanoseconds:.2g} ns"
    return Table("The receiver", list(facts.items()))


def _error_table(decoding: Decoding) -> Table:
    sides = ("receiver", "sorter")
    header = ["Strehl", *(f"{side} {stage}" for side in sides for stage in ("uncoded", "hard", "soft"))]
    rows = [
        [f"{strehl:.3g}", *(f"{rate:.2g}" for side in sides for rate in astuple(errors[side]))]
        for strehl, errors in decoding.by_strehl.items()
    ]
    caption = "The receiver with one readout for all strengths, and the sorter with a trained readout."
    return Table("Bit error rates", rows, header, caption)
