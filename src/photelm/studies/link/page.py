"""The page of `photelm link`."""

from dataclasses import astuple
from functools import partial

from photelm.optics.drawing import rounded
from photelm.report.page import Page, Table
from photelm.report.rig_drawing import draw_rig
from photelm.studies.charts.readout import draw_weights
from photelm.studies.link import beam_figures, figures
from photelm.studies.link.availability import Availability
from photelm.studies.link.coding import Decoding
from photelm.studies.link.fading import Fading
from photelm.studies.link.masks import ASSUMED, PHOTONS
from photelm.studies.link.methods import METHODS, RECEIVERS, lead
from photelm.studies.link.prepared import Training
from photelm.studies.link.result import LinkResult
from photelm.studies.link.single_mode import SINGLE_MODES
from photelm.studies.link.transmissions import TRACKER_PASSES

_TITLES = METHODS | SINGLE_MODES | {"receiver": "Receiver"}


def link_page(result: LinkResult) -> Page:
    """What the report of a link shows."""
    tables = [_answer_table(result)]
    appendix = [_score_table(result), _receiver_table(result)]
    charts = {
        "errors": partial(figures.draw_errors, result),
        "alphabet": partial(beam_figures.draw_alphabet, result),
        "scores": partial(figures.draw_scores, result),
        "rig": partial(draw_rig, result.rig),
        "beams": partial(beam_figures.draw_beams, result),
        "speckle": partial(beam_figures.draw_speckle, result),
        "crosstalk": partial(beam_figures.draw_crosstalk, result),
        "weights": partial(draw_weights, result.model, list(result.sent.alphabet.names)),
        "soft": partial(figures.draw_soft, result),
        "masks": partial(figures.draw_masks, result),
    }
    if result.model.readout.hidden is not None:  # a network's weights belong to no one detector
        del charts["weights"]
    if result.plates or result.rivals:
        tables.append(_parts_table(result))
    if (rival := result.rival_of(result.best_rival)) is not None:
        (tables if result.accuracy("best_baseline") >= result.accuracy("receiver") else appendix).append(
            _rival_table(result)
        )
        charts["rival"] = partial(beam_figures.draw_alphabet, result, rival.alphabet)
    if result.plates:
        charts["plates"] = partial(beam_figures.draw_plates, result)
    if "fiber" in result.levels[0].scores and result.training is not None:
        tables.append(_fiber_table(result, result.training))
    if result.availability is not None:
        tables.append(_availability_table(result.availability))
    tables.append(_budget_table(result))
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
        title=f"{result.sent.alphabet.title} through turbulence",
        headline=result.headline,
        lead=[
            "Every figure on this page is simulated, from assumed values. Strehl ratios follow the convention "
            f"1 / (1 + 6.88 (w0/r0)^(5/3)). Each strength has {result.sent.screens:,} screens, "
            f"{result.sent.n_tested:,} of them for testing. All receivers get the same aperture, photons, training "
            f"screens and detector ({result.detector}). No part is charged for reflections at its surfaces. A "
            f"tip-tilt mirror follows a Gaussian beacon, which takes {1 - TRACKER_PASSES:.0%} of the sent light from "
            "every receiver that uses one."
        ],
        notes=result.availability.notes if result.availability else [],
        tables=tables,
        charts=charts,
        opening=("errors", "alphabet"),
        appendix=[
            *appendix,
            Table("The channel, in SI units", channel),
            Table("Assumed for all-optical inference", assumed),
        ],
        listing=result.rig.to_toml(),
    )


def _answer_table(result: LinkResult) -> Table:
    titles = {"unitary": "Ideal unitary", "receiver": "Receiver", "receiver_saved": "With its saved readout"}
    shown = {method: title for method, title in titles.items() if method in result.levels[0].scores}
    shown["best_baseline"], rows = "Best baseline", []
    for name, level in zip(result.sent.names, result.levels, strict=True):
        margin = lead([level], "receiver", "best_baseline")
        assert margin is not None
        scores = (f"{level.scores[method].mean:.2%}" for method in shown)
        rows.append([name, *scores, margin.in_points(), result.title_of(level.best_baseline)])
    caption = "Leads are in points, with 95% intervals over test screens. Validation screens choose the baseline."
    return Table("The answer", rows, ("Turbulence", *shown.values(), "Receiver's lead", "That baseline"), caption)


def _score_table(result: LinkResult) -> Table:
    rows = [
        [
            result.title_of(method),
            *(f"{100 * level.scores[method].mean:.1f}" for level in result.levels),
            f"{100 * result.accuracy(method):.1f}",
        ]
        for method in result.levels[0].scores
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
            rows.append([part.capitalize(), *(f"{loss:.2f} dB" if abs(loss) >= 0.005 else "" for loss in losses)])
    totals = [sum(own.values()) for own in budgets.values()]
    rows.append(["All losses", *(f"{total:.2f} dB" for total in totals)])
    rows.append(["Electrons per symbol", *(f"{photons * 10 ** (-total / 10):.3g}" for total in totals)])
    rows.append(["Bits per symbol", *(f"{bits[name]:.2f}" for name in budgets)])
    rows.append(["Bits per sent photon", *(f"{bits[name] / photons:.2g}" for name in budgets)])
    caption = (
        "Means over symbols and strengths. A fiber loses what misses its modes, and a camera what misses its pixels. "
        f"The single-mode links key one Gaussian beam in its power; adaptive optics is of order {result.ao_order}."
    )
    return Table(
        "Budget",
        rows,
        [
            f"{photons:,.0f} photons sent" if 100 <= photons < 1e6 else f"{photons:.3g} photons sent",
            *(_TITLES[name] for name in budgets),
        ],
        caption,
    )


def _parts_table(result: LinkResult) -> Table:
    rig, sent, facts = result.rig, result.sent, {}
    symbols = f"{sent.alphabet.title}, {sent.n_symbols} of them"
    facts["Transmitter"] = symbols + (f", within {rounded(result.transmitter)}" if result.transmitter else "")
    narrowed = rounded(rig.slm.active_area[1] * rig.slm.pixel_pitch)
    facts["Telescope"] = (
        f"From {rounded(2 * sent.path.window.reach)} to {narrowed}" + ", with tip-tilt" * result.tip_tilt
    )
    if plates := result.plates:
        gap = sum(element.path_length for element in rig.elements) / len(plates)
        facts["Plates"] = f"{len(plates)}, {rounded(gap)} apart, each {' of '.join(plates[0].facts())}"
    else:
        facts["Optics"] = ", ".join(element.name for element in rig.elements)
    facts["Holograms"] = f"Each is to be magnified to a width of {rounded(2 * sent.path.beams.grid.reach)}"
    facts["Detectors"] = f"{rig.camera.n_features}, on a grid with a pitch of {rounded(rig.camera.pixel_pitch)}"
    facts["Readout"] = result.model.readout.kind.capitalize()
    return Table(
        "The receiver's parts", list(facts.items()), caption="The folders holograms and masks hold their files."
    )


def _rival_table(result: LinkResult) -> Table:
    rows, width = [], 2 * result.sent.path.window.reach
    for method in ("sorter_spectrum", "sorter_trained", "camera_only", "camera_astigmatic"):
        rival = result.rival_of(method)
        assert rival is not None
        camera = ""
        if rival.band:
            foci = (f"{own * result.sent.wavelength / width**2:.2g}" for own in dict.fromkeys(rival.defocus))
            field = f"{2e6 * rival.band * result.sent.wavelength / width:.3g} µrad"
            camera = f"{rival.side} by {rival.side} over {field}, defocused by {' and '.join(foci)} per m"
        rows.append([METHODS[method].partition(",")[0], f"{rival.alphabet.title}: {rival.alphabet.recipe}", camera])
    caption = "Angles and wavefront curvatures are those at the aperture. The folder rival holds the best one's files."
    return Table("How the rivals are built", rows, ("Rival", "Alphabet", "Detectors"), caption)


def _fiber_table(result: LinkResult, training: Training) -> Table:
    rows = []
    for name, level in zip(result.sent.names, result.levels, strict=True):
        leads = (lead([level], "fiber", other) for other in ("receiver", "best_baseline"))
        rows.append([name, f"{level.scores['fiber'].mean:.2%}", *(own.in_points() for own in leads if own)])
    chosen = training.choices["fiber"]
    core = f"a core of {rounded(chosen['core_diameter'])}, " if "core_diameter" in chosen else ""
    core += "glass that keeps the polarization, " if chosen.get("keeps_polarization") else ""
    alphabet = ", with an alphabet learned for it" if result.rivals else ""
    full = chosen.get("saturation_over_mean")
    saturation = f"saturation at {full:g} times their mean light" if full else "no saturation"
    caption = (
        f"The rig's own optics behind the same tip-tilt mirror{alphabet}. "
        f"It has no polarizer, and validation chose {core}{chosen['detectors']:g} detectors and {saturation}."
    )
    overall = [lead(result.levels, "fiber", other) for other in ("receiver", "best_baseline")]
    earns = all(own is not None and own.interval[1] >= 0 for own in overall)
    title = "The fiber holds its own" if earns else "The fiber does not earn its place"
    return Table(title, rows, ("Turbulence", "Fiber", "Over the plates", "Over the best baseline"), caption)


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
    sides = list(next(iter(decoding.by_strehl.values())))
    header = [
        "Strehl",
        *(f"{side.removeprefix('best_')} {stage}" for side in sides for stage in ("uncoded", "hard", "soft")),
    ]
    rows = [
        [f"{strehl:.3g}", *(f"{rate:.2g}" for side in sides for rate in astuple(errors[side]))]
        for strehl, errors in decoding.by_strehl.items()
    ]
    caption = (
        "The receiver with one readout for all strengths, the sorter with a trained readout, and the best baseline."
    )
    return Table("Bit error rates", rows, header, caption)
