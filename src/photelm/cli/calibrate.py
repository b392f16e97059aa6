"""photelm calibrate"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from photelm.cli import options
from photelm.cli.display import show_table
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError

app = typer.Typer(
    help="Measure an SLM's phase response, or a whole bench's twin.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def phase(
    bench: Annotated[str | None, Option("--bench", metavar="FILE", help="A bench file, or virtual.")] = None,
    powers: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Or a grating's power at each gray level.")
    ] = None,
    rig: options.RigName = "free-space",
    settings: options.Settings = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure phase against gray level, and write the table that makes it linear."""
    import numpy as np

    from photelm.lab import BenchFile, open_station
    from photelm.lab.calibration import phase_response
    from photelm.lab.station import random_patterns
    from photelm.lab.timing import measure_timing
    from photelm.lab.writer import read_number_table
    from photelm.studies.bench.figures import PHASE_OUTPUTS, write_phase

    if (bench is None) == (powers is None):
        raise PhotelmError("give either --bench, to measure now, or --from, for a measurement that you have.")
    with writing(out, "phase", PHASE_OUTPUTS, overwrite) as (folder, out, _):
        if powers is not None:
            phases, simulated = phase_response.phases_from_power(read_number_table(powers)), False
            values = np.arange(len(phases))
        else:
            with open_station(BenchFile.load(str(bench)), options.build_rig(rig, None, settings)) as station:
                measure_timing(station, random_patterns(station, 12))
                values = np.unique(np.linspace(0, station.writer.top, 128).astype(station.writer.table.dtype))
                phases, simulated = (
                    phase_response.measure_phases(station, values),
                    station.bench.slm.driver == "virtual",
                )
        table = write_phase(values, phases, phase_response.linearizing_table(values, phases), simulated, folder)
    show_table([*table.rows, ("For the bench file", f"lut = '{(out / 'phase.lut').resolve()}'")])


@app.command()
def twin(
    bench: options.Bench,
    rig: options.RigName = "free-space",
    cells: Annotated[int, Option(metavar="N", min=2, help="Cells per side, as the data will have.")] = 28,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure the bench's transmission matrix by phase stepping, and write it as a rig."""
    from photelm.lab import BenchFile, open_station
    from photelm.lab.calibration.twin import measure_twin
    from photelm.lab.station import random_patterns
    from photelm.lab.timing import apply_settings, measure_timing
    from photelm.studies.bench.figures import TWIN_OUTPUTS, write_twin

    devices, described = BenchFile.load(bench), options.build_rig(rig, None, settings)
    with (
        writing(out, "twin", TWIN_OUTPUTS, overwrite) as (folder, out, progress),
        open_station(devices, described, seed) as station,
    ):
        apply_settings(station, measure_timing(station, random_patterns(station, 12)))
        assert station.exposure is not None
        station.exposure *= 0.7 if described.camera.saturation < 0.02 else 0.3  # a saturated pixel tells little
        found = measure_twin(station, (cells, cells), seed, progress)
        found.save(station, folder)
        table = write_twin(found, devices.slm.driver == "virtual", folder)
    show_table([*table.rows, ("Rig", str(out / "twin.toml"))])
