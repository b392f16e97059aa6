"""The page and the files of `photelm link`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from photelm.common.files import write_columns, write_json
from photelm.common.types import Progress, no_progress
from photelm.common.versions import versions
from photelm.model.model import FILE_NAME
from photelm.report.page import Chart, Table, chart_files, write_page
from photelm.report.readout_charts import draw_weights
from photelm.report.rig_drawing import draw_rig
from photelm.studies.link import figures as link_charts
from photelm.studies.link.coding import Decoding
from photelm.studies.link.masks import ASSUMED, Masks
from photelm.studies.link.study import BASELINES, METHODS, Link
from photelm.studies.papers import oam_paper

_CHARTS: dict[str, Callable[[Link], Chart]] = {
    "scores": link_charts.draw_scores,
    "rig": lambda found: draw_rig(found.frames.optics.rig),
    "beams": link_charts.draw_beams,
    "speckle": link_charts.draw_speckle,
    "crosstalk": link_charts.draw_crosstalk,
    "weights": lambda found: draw_weights(found.model, [f"l = {a}, p = {p}" for a, p in found.weather.channel.modes]),
    "soft": link_charts.draw_soft,
}
_FILES = (FILE_NAME, "masks.npz", "likelihoods.csv", "result.json", "report.html")
LINK_OUTPUTS = (*_FILES, *chart_files([*_CHARTS, "masks", "decoding"]))


def link_tables(
    found: Link, masks: Masks, decoding: Decoding | None, variations: Sequence[oam_paper.Variation] = ()
) -> list[Table]:
    """The tables of the summary and the page.

    Args:
        found: The link.
        masks: Its all-optical readout.
        decoding: Its bit error rates, if a message was sent.
        variations: Given these, the paper's claims come first.
    """
    rows = [
        [f"{strehl:.3g}", *(f"{found.score(method, level)[0]:.1%}" for method in METHODS)]
        for level, strehl in enumerate(found.strehls)
    ]
    caption = "; ".join(f"{name}: {title.lower()}" for name, title in METHODS.items()) + "."
    facts = [
        (f"Lead over {baseline}, Strehl 0.5 to 0.1", f"{lead.describe()} points")
        for baseline in BASELINES
        if (lead := found.margin("receiver", baseline))
    ]
    caught = found.frames.test_light.sum(axis=(1, 2)).mean()
    facts += [
        (
            "Calibration error",
            f"{found.reliability('receiver')[1]:.3f}; {found.reliability('receiver_pooled')[1]:.3f} with one readout",
        ),
        ("Light", f"{found.frames.photons_per_symbol:.2g} photons per symbol, {caught:.1%} of them on the camera"),
        (
            "With masks and photodiodes",
            f"{max(masks.accuracies[8]):.1%} right over all strengths, against {masks.digital_accuracy:.1%}",
        ),
        (
            "Per decision, estimated",
            f"{masks.photons:.0e} photons, {1e9 * masks.energy:.2g} nJ, {1e9 * masks.latency:.2g} ns",
        ),
    ]
    tables = [Table("Scores", rows, ["Strehl", *METHODS], caption), Table("The receiver", facts), _loss_table(found)]
    if decoding is not None:
        tables.append(_error_table(decoding))
    if not variations:
        return tables
    claims = Table("The paper's claims", oam_paper.oam_claims(found), oam_paper.HEADER, oam_paper.RULE)
    return [claims, _reversal_table(variations), *tables]


def _loss_table(found: Link) -> Table:
    causes = {
        "aperture": "The beam is wider than the receiver: see --aperture and --waist",
        "fiber": "Light outside its core or its NA is not guided",
        "polarizer": "It takes one of two polarizations",
        "camera": "The image is wider than the region that is read",
    }
    rows = [
        (part, f"{share:.1%}", f"{-10 * np.log10(share):.1f} dB", causes.get(part, ""))
        for part, share in found.frames.passed.items()
        if share < 0.995
    ]
    caption = "Means over modes and strengths. Behind the aperture, they are taken on a few trial screens."
    return Table("Where light is lost", rows, ("Part", "Passes", "Loss", "Cause"), caption)


def _reversal_table(variations: Sequence[oam_paper.Variation]) -> Table:
    rows = []
    for variation in variations:
        rows.append([variation.change, "Over the centroid, Strehl 0.5 to 0.1", variation.over_centroid, ""])
        for number, claim in enumerate(oam_paper.CLAIMS):
            verdict = variation.verdicts[number]
            if variation is variations[0] or verdict != variations[0].verdicts[number]:
                rows.append(["", claim.text, variation.leads[number], verdict])
    caption = "Smaller runs that each change one assumed value. A claim is listed again only if its verdict changes."
    return Table("What would change the verdicts", rows, ("Change", "Claim", "Lead", "Verdict"), caption)


def _error_table(decoding: Decoding) -> Table:
    columns = [(side, stage) for side in ("receiver", "sorter") for stage in ("uncoded", "hard", "soft")]
    rows = [
        [f"{strehl:.3g}", *(f"{rates[side][stage]:.2g}" for side, stage in columns)]
        for strehl, rates in decoding.by_strehl.items()
    ]
    caption = "The receiver with one readout for all strengths, and the sorter with a trained readout."
    return Table("Bit error rates", rows, ["Strehl", *map(" ".join, columns)], caption)


def write_link(
    found: Link,
    masks: Masks,
    decoding: Decoding | None,
    folder: Path,
    variations: Sequence[oam_paper.Variation] = (),
    progress: Progress = no_progress,
) -> None:
    """Write the link's model, tables and page.

    Args:
        found: The link.
        masks: Its all-optical readout.
        decoding: Its bit error rates, if a message was sent.
        folder: Where to write.
        variations: Given these, the paper's claims are judged too.
        progress: Told of each figure.
    """
    found.model.save(folder / FILE_NAME)
    np.savez(folder / "masks.npz", format=1, masks=masks.levels, biases=masks.biases, modes=found.weather.channel.modes)
    _write_likelihoods(found, folder / "likelihoods.csv")
    extras = {"all_optical": masks.summary(), "decoding": decoding and decoding.summary(), "versions": versions()}
    if variations:
        extras["claims"] = {"verdicts": oam_paper.oam_claims(found), "variations": list(map(asdict, variations))}
    write_json(folder / "result.json", found.summary() | extras)
    charts = {name: partial(draw, found) for name, draw in _CHARTS.items()} | {
        "masks": partial(link_charts.draw_masks, masks)
    }
    if decoding is not None:
        charts["decoding"] = partial(link_charts.draw_decoding, decoding)
    channel = [(key, "unset" if value is None else str(value)) for key, value in found.weather.channel]
    write_page(
        folder / "report.html",
        title=f"OAM modes through turbulence into {found.frames.optics.rig.name}",
        lead=[
            found.headline(),
            "Every figure on this page is simulated, from assumed values. Strehl ratios follow the convention "
            f"1 / (1 + 6.88 (w0/r0)^(5/3)). Each strength has {found.weather.screens} screens, a fifth of them "
            "for testing. The mean share and the brightest port are scored on all of them; all else is on the "
            "test screens. The sorters have no noise and no loss behind the aperture.",
        ],
        tables=link_tables(found, masks, decoding, variations),
        charts=charts,
        progress=progress,
        appendix=[
            Table("The channel, in SI units", channel),
            Table(
                "Assumed for all-optical inference", [(key.replace("_", " "), f"{v:g}") for key, v in ASSUMED.items()]
            ),
        ],
        listing=found.frames.optics.rig.to_toml(),
    )


def _write_likelihoods(found: Link, path: Path) -> None:
    """For each test frame: the one readout's probabilities and, among the alphabet's modes, its bit LLRs."""
    levels, screens, modes = found.tested
    chances = found.chances["receiver_pooled"]
    llrs = found.bit_llrs(chances, np.full(len(modes), found.alphabet[0]))[0]
    names = np.array([f"l{azimuthal} p{radial}" for azimuthal, radial in found.weather.channel.modes])
    table = {"strehl": np.array(found.strehls)[levels], "screen": screens, "sent": names[modes]}
    table |= {f"p({name})": column for name, column in zip(names, chances.round(6).T, strict=True)}
    write_columns(path, table | {f"llr{bit}": column for bit, column in enumerate(llrs.round(3).T, 1)})
