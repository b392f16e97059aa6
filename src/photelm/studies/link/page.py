"""The page of `photelm link`."""

from dataclasses import astuple
from functools import partial

import numpy as np

from photelm.report.page import Page, Table
from photelm.report.readout_charts import draw_weights
from photelm.report.rig_drawing import draw_rig
from photelm.studies.link import figures
from photelm.studies.link.coding import Decoding
from photelm.studies.link.light import Light
from photelm.studies.link.masks import ASSUMED
from photelm.studies.link.methods import BASELINES, METHODS, RECEIVERS
from photelm.studies.link.result import LinkResult


def link_page(result: LinkResult) -> Page:
    """What the report of a link shows.

    Args:
        result: The link.
    """
    mode_names = [f"l = {azimuthal}, p = {radial}" for azimuthal, radial in result.sent.channel.modes]
    tables = [_score_table(result), _receiver_table(result), _loss_table(result.light)]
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
            "for testing. The mean share and the brightest port are scored on all of them; all else is on the "
            "test screens. The sorters have no noise and no loss behind the aperture."
        ],
        tables=tables,
        charts=charts,
        appendix=[Table("The channel, in SI units", channel), Table("Assumed for all-optical inference", assumed)],
        listing=result.rig.to_toml(),
    )


def _score_table(result: LinkResult) -> Table:
    rows = [
        [f"{level.strehl:.3g}", *(f"{level.scores[method].mean:.1%}" for method in METHODS)] for level in result.levels
    ]
    caption = "; ".join(f"{name}: {title.lower()}" for name, title in METHODS.items()) + "."
    return Table("Scores", rows, ["Strehl", *METHODS], caption)


def _receiver_table(result: LinkResult) -> Table:
    light, masks = result.light, result.masks
    facts = {}
    for baseline in BASELINES:
        if margin := result.margin("receiver", baseline):
            facts[f"Lead over {baseline}, Strehl 0.5 to 0.1"] = f"{margin.in_points()} points"
    separate, pooled = (result.reliability(method)[1] for method in RECEIVERS)
    facts["Calibration error"] = f"{separate:.3f}; {pooled:.3f} with one readout"
    facts["Light"] = f"{light.photons_per_symbol:.2g} photons per symbol, {light.on_camera:.1%} of them on the camera"
    best, digital = max(masks.accuracies[8]), result.accuracy("receiver_pooled")
    facts["With masks and photodiodes"] = f"{best:.1%} right over all strengths, against {digital:.1%}"
    nanojoules, nanoseconds = 1e9 * masks.energy, 1e9 * masks.latency
    facts["Per decision, estimated"] = f"{masks.photons:.0e} photons, {nanojoules:.2g} nJ, {nanoseconds:.2g} ns"
    return Table("The receiver", list(facts.items()))


def _loss_table(light: Light) -> Table:
    causes = {
        "aperture": "The beam is wider than the receiver: see --aperture and --waist",
        "fiber": "Light outside its core or its NA is not guided",
        "polarizer": "It takes one of two polarizations",
        "camera": "The image is wider than the region that is read",
    }
    rows = [
        (part, f"{share:.1%}", f"{-10 * np.log10(share):.1f} dB", causes.get(part, ""))
        for part, share in light.passed.items()
        if share < 0.995
    ]
    caption = "Means over modes and strengths. Behind the aperture, they are taken on a few trial screens."
    return Table("Where light is lost", rows, ("Part", "Passes", "Loss", "Cause"), caption)


def _error_table(decoding: Decoding) -> Table:
    sides = ("receiver", "sorter")
    header = ["Strehl", *(f"{side} {stage}" for side in sides for stage in ("uncoded", "hard", "soft"))]
    rows = [
        [f"{strehl:.3g}", *(f"{rate:.2g}" for side in sides for rate in astuple(errors[side]))]
        for strehl, errors in decoding.by_strehl.items()
    ]
    caption = "The receiver with one readout for all strengths, and the sorter with a trained readout."
    return Table("Bit error rates", rows, header, caption)
