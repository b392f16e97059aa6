"""The sentences of which a result's methods.md is made, and its references.bib. Citations are Pandoc's, as [@key]."""

import re
from importlib.resources import files
from typing import TYPE_CHECKING

from photelm.evaluation import DataFacts
from photelm.optics.drawing import rounded
from photelm.rig import Rig

if TYPE_CHECKING:
    from photelm.report.page import Page

_MOST_FACTS = 20
_DATA_KEYS = {"mnist": "lecun1998", "fashion-mnist": "xiao2017"}
READOUTS = {
    "ridge": "ridge regression [@hoerl1970]",
    "logistic": "multinomial logistic regression [@hastie2009]",
    "lasso": "the lasso [@tibshirani1996]",
}
SIMULATION = (
    "All optical figures are simulated, and the rig's values are assumed. Diffraction is scalar and paraxial "
    "[@collins1970], and the detector's noise follows EMVA 1288 [@emva1288]."
)


def as_text(text: str) -> str:
    """A user's words, so that Markdown shows them as they are."""
    return re.sub(r"([\\`*_\[\]<>@$|~^&])", r"\\\1", " ".join(text.split()))


def data_sentences(facts: DataFacts) -> str:
    """The data's name, its split and its credit."""
    cited = f" [@{_DATA_KEYS[facts.name]}]" if facts.public and facts.name in _DATA_KEYS else ""
    split = f" (split: {as_text(facts.split)})" if facts.split else ""
    return f"The data was {as_text(facts.name)}{cited}{split}." + (
        f" Its credit: {as_text(facts.credit)}" if facts.credit else ""
    )


def rig_sentences(rig: Rig, exposure: float | None = None) -> str:
    """A rig's parts with their values, in the order of the beam. `exposure` is in s."""
    slm, camera, embedding = rig.slm, rig.camera, rig.embedding
    sentences = [
        f"The light came from {'a laser' if rig.laser.title == 'laser' else 'an LED'} ({', '.join(rig.laser.facts())})."
    ]
    if slm.is_scene:
        height, width = (rounded(count * slm.pixel_pitch) for count in slm.active_area)
        sentences.append(f"Each sample was the intensity of a scene of {height} by {width}.")
    elif slm.encoding != "field":
        panel = "A mirror array" if slm.has_mirrors else f"A phase SLM with {slm.gray_levels} gray levels to 2π"
        panel += f" ({as_text(slm.device)})" if slm.device else ""
        depth = (
            f" as phases of up to {slm.phase_depth:.3g} rad"
            if slm.encoding == "phase"
            else f" (encoding: {slm.encoding})"
        )
        area = "{} by {} pixels".format(*slm.active_area)
        sentences.append(f"{panel} showed each sample{depth}, on {area} of {rounded(slm.pixel_pitch)}.")
        if slm.shows_phase:
            sentences.append(
                f"It had a fill factor of {slm.fill_factor:g}, a crosstalk of {slm.crosstalk:g} pixels, and "
                f"{100 * slm.unmodulated:g}% of unmodulated light."
            )
    if embedding.kind != "none":
        where = "A fixed plate" if embedding.on_plate else "The SLM"
        kind = "trained" if embedding.kind == "trained" else "random"
        grain = (
            f"in squares of {embedding.block} by {embedding.block} pixels" if embedding.block > 1 else "pixel by pixel"
        )
        sentences.append(f"{where} added a {kind} mask of up to {embedding.depth:.3g} rad, {grain}.")
    parts = [as_text(f"{own.kind} ({', '.join(own.facts())})".removesuffix(" ()")) for own in rig.elements]
    sentences += [f"The light then passed, in order: {'; '.join(parts)}."] if parts else []
    sensor = "{} by {} pixels".format(*camera.pixels) + f" of {rounded(camera.pixel_pitch)}"
    noise = f"{'shot noise and ' * camera.shot_noise}a read noise of {camera.read_noise:g} electrons"
    counts = f"a full well of {camera.full_well:,.0f} electrons and {camera.bit_depth} bits"
    sentences.append(
        f"The detector{f' ({as_text(camera.device)})' if camera.device else ''} had {sensor}, a quantum efficiency of "
        f"{camera.quantum_efficiency:g}, {noise}, and "
        f"{counts if camera.max_count > 1 else 'told only no photon from some'}."
    )
    sentences += [f"Each sample was averaged over {camera.frames} frames."] if camera.frames > 1 else []
    swing = rig.laser.intensity_noise
    faults = {
        f"the laser's power varied by {100 * swing:g}% rms from frame to frame": swing,
        f"the SLM's phase flickered by {100 * slm.flicker:g}% rms": slm.flicker,
        f"the camera had a gamma of {camera.gamma:g}": camera.gamma != 1,
        f"the speckle's correlation fell to 1/e in {rig.drift.time or 0:.3g} s, while a sample took "
        f"{rig.drift.sample_time:.3g} s, in the order {rig.drift.order}": rig.drift.time,
    }
    if present := [words for words, is_present in faults.items() if is_present]:
        sentences.append(f"As faults of the bench, {'; '.join(present)}.")
    summed = f", each a sum of {camera.binning} by {camera.binning} pixels" if camera.binning > 1 else ""
    exposed = f", at an exposure of {rounded(exposure, 's')}" if exposure else ""
    return " ".join([*sentences, f"It gave {camera.n_features:,} features{summed}{exposed}."])


def from_page(page: "Page", rig: object) -> list[str]:
    """For a study without sentences of its own: what its page says of its data, its rig and its finding."""
    sentences = [as_text(own) for own in (f"{page.title}.", *page.understood, *page.lead, *page.notes)]
    if isinstance(rig, Rig):
        sentences.append(rig_sentences(rig, rig.camera.exposure))
    sentences += [SIMULATION] if page.mark == "Simulated" else []
    for table in (*page.tables[:1], *page.appendix):
        if not table.header and 0 < len(table.rows) <= _MOST_FACTS:
            facts = "; ".join(": ".join(filter(None, row)) for row in table.rows)
            sentences.append(as_text(f"{table.title}. {facts.rstrip('.')}."))
    return sentences + ([] if page.headline.endswith(":") else [as_text(page.headline)])


def bibliography(text: str, version: str) -> str:
    """The BibTeX entries that a text cites."""
    cited = set(re.findall(r"(?<!\\)@(\w+)", text))
    entries = (
        files("photelm.studies.results").joinpath("references.bib").read_text(encoding="utf-8").strip().split("\n\n")
    )
    kept = (entry for entry in entries if entry.partition("{")[2].partition(",")[0] in cited)
    return "\n\n".join(kept).replace("VERSION", version) + "\n"
