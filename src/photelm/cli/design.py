"""photelm design"""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from photelm.cli import options
from photelm.cli.display import show_notes, show_table
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError


def design(
    data: options.Data,
    minutes: Annotated[float, Option(help="For the search, earlier runs of it included.")] = 10,
    rigs: Annotated[
        list[str] | None, Option("--rig", metavar="RIG", help="A rig that you can build. Repeat it.")
    ] = None,
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=A,B|LOW:HIGH", help="Parts on hand, or a field's range.")
    ] = None,
    settings: options.Settings = None,
    features: options.Features = None,
    photons: Annotated[float | None, Option(help="The most photons per frame, at the laser.")] = None,
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    test: options.Test = None,
    group: options.Group = None,
    keep_samples: options.KeepSamples = False,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Search for the rig that suits a data set. The same command resumes."""
    from photelm.data import load_dataset
    from photelm.data.source import Source
    from photelm.evaluation.identifiers import without_identifiers
    from photelm.rig import Rig
    from photelm.rig.rig_file import parse_setting
    from photelm.studies.design.figures import DESIGN_OUTPUTS, design_lines, write_design
    from photelm.studies.design.spaces import DEFAULT_FAMILIES, Span, families, field_value
    from photelm.studies.design.study import design
    from photelm.studies.results.folder import rig_file_in
    from photelm.studies.results.written_files import unrecorded_summary

    names = rigs or DEFAULT_FAMILIES
    varied: dict[str, Any] = options.parse_grid(vary or [])
    for key, values in varied.items():
        owner = next((rig for rig in map(Rig.load, names) if field_value(rig, key) is not ...), None)
        if owner and len(values) == 1 and str(values[0]).count(":") == 1:
            ends = [
                field_value(owner.with_settings(dict([parse_setting(f"{key}={end}")])), key)
                for end in values[0].split(":")
            ]
            if not all(isinstance(end, float) for end in ends) or ends[0] >= ends[1]:
                raise PhotelmError(
                    f"{key}: a range runs from a low number to a high one. List whole numbers with commas."
                )
            varied[key] = Span(*ends)
    spaces = families(names, varied, dict(map(parse_setting, settings or [])), features)
    reading: dict[str, Any] = {"target": target, "task": task, "group": group, "ignore": ignore or ()}
    dataset = load_dataset(data, test=test, **reading)
    source = Source.of({"data": data, "test": test}, reading)
    dataset = without_identifiers(dataset, use or ())
    asked = repr(
        [data, names, vary, settings, features, photons, target, task, ignore, test, group, seed, *(use or [])]
    )
    out = out or Path("results") / f"design-{Path(dataset.name).stem}-{hashlib.sha256(asked.encode()).hexdigest()[:8]}"
    # The journal refuses any search but its own, so a design beside it is an earlier stage of this one.
    journal = out / "search.sqlite"
    resumes = journal.is_file() and journal.stat().st_size > 0
    replaces = overwrite or (resumes and "design" in unrecorded_summary(out))
    with writing(out, "design", DESIGN_OUTPUTS, replaces, resumes) as (folder, _, progress):
        found = design(
            dataset,
            spaces,
            60 * minutes,
            journal,
            features=features,
            photons=photons,
            seed=seed,
            keep_samples=keep_samples,
            overwrite=overwrite,
            progress=progress,
        )
        write_design(replace(found, result=replace(found.result, source=source.relative_to(out))), folder)
    show_notes(found.result.data["notes"])
    show_table([*design_lines(found), ("Rig", str(rig_file_in(out))), ("Report", str(out / "report.html"))])
