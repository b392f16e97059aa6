"""The data of a text file is found by its shape. The layouts are those of instruments, with made-up values."""

import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError
from photelm.data import load_dataset, load_samples, read_frames
from photelm.data.series import load_series
from photelm.encoding import fit_encoding

N = 300
STEPS = np.arange(N)
WAVE = (np.sin(0.21 * STEPS) + np.random.default_rng(0).normal(0, 0.01, N)).round(4)
TIMES = -1e-3 + 4e-6 * STEPS
SETTINGS = "Model,X100\nFirmware,1.24\nPoints,300\nCoupling,DC\nFilter,Off\nInvert,Off\nScale,0.5\n"
BESIDE = ["Record Length,300,Points", "Sample Interval,4e-6,s", "Source,CH1,", ",,", "Yzero,0.0,", "Note,made up,"]


def rows(form="{t:.6e},{v}"):
    return "".join(form.format(k=k, t=t, v=v) + "\n" for k, t, v in zip(STEPS, TIMES, WAVE, strict=True))


TRACES = {
    "units": "x-axis,PD1\nsecond,Volt\n" + rows("{t:+.6E},{v:+.6E}"),
    "a channel named by its number": "x-axis,1\nsecond,Volt\n" + rows(),
    "empty first values": "x-axis,1\nsecond,Volt\n-1.008e-3,\n-1.004e-3,\n" + rows(),
    "start and increment": "X,CH1,Start,Increment,\nSequence,Volt,-1.0e-03,4.0e-06,\n" + rows("{k},{v},"),
    "settings above": SETTINGS + "\nLabel,\nTIME,CH1\n" + rows(),
    "settings and no header": SETTINGS + rows(),
    "settings and one column": SETTINGS + "Waveform Data,\n" + rows("{v},"),
    "settings beside": "".join(
        f"{left},{row},\n"
        for left, row in zip([*BESIDE, *[",,"] * N], rows("{t:18.12f},{v:10}").splitlines(), strict=False)
    ),
    "segments": "SCOPE7,4711,Waveform\nSegments,1,SegmentSize,300\n#1,01-Jan-2024 10:00:00,0\nTime,Ampl\n" + rows(),
    "units in brackets and a gap": "Time\tChannel A\n(ms)\t(V)\n\n" + rows("{t:.6f}\t{v}").replace(".", ","),
    "comments": "#Device: Discovery\n#Rate: 250000Hz, Samples: 300\n\nTime (s),Channel 1 (V)\n" + rows(),
    "numpy": "# saved on Monday, by a script\n# t v\n" + rows("{t:.6e} {v}"),
    "spaced names": "Time (s)   Signal (V)\n" + rows("  {t:.6e}   {v}"),
    "marks around": "Data from a spectrometer\nIntegration Time (sec): 0.1\n>>>Begin<<<\n"
    + rows("{t:.6e}\t{v}")
    + ">>>End<<<\n",
    "a long head": "".join(f"setting {n},{n}.5\n" for n in range(90)) + "t;v\n" + rows("{t:.6e};{v}"),
    "a footer": "t,v\n" + rows() + "\nChecksum,4711\nOperator,someone\n",
    "rounded time": "".join(f"{9.997 + 2e-5 * k:.6g}, {v}\n" for k, v in enumerate(WAVE)),
    "a clock of whole seconds": "Time,v\n" + "".join(f"{k // 4},{v}\n" for k, v in enumerate(WAVE)),
    "a counter that wraps": "".join(f"{(65000 + 20 * k) % 65536},{v}\n" for k, v in enumerate(WAVE)),
    "an empty first column": '"Size",300\n"Rate",2.5e5\n"Unit","V"\n"Time",10:11:12.5\n\n' + rows(",{v}"),
    "a header above an empty first column": "Samples\t300\nDate\t2024/01/31\nX\tv\n" + rows("\t{v}"),
    "segments with their own heads": "".join(
        ("\nSamples,100\nDate,2024/01/31\nt,v\n" if k % 100 == 0 else "") + f"{k / 8},{v}\n" for k, v in enumerate(WAVE)
    ),
    "a copy of the clock": "X,v,X\n" + rows("{t:.6e},{v},{t:.6e}"),
    "a stamp in front": "".join(f"10:00:{k / 10:06.3f} -> {v},7\n" for k, v in enumerate(WAVE)),
    "quoted names": "'time' 'v'\n" + rows("{t:.6e} {v}"),
}


@pytest.mark.parametrize("ending", [".csv", ".trc1", ""])
@pytest.mark.parametrize("name", TRACES)
def test_a_trace_is_one_channel(tmp_path, name, ending):
    (tmp_path / f"trace{ending}").write_text(TRACES[name], newline="\r\n")
    assert load_series(tmp_path / f"trace{ending}").values.tolist() == WAVE[:, None].tolist()


def test_the_summary_says_what_was_understood(tmp_path):
    (tmp_path / "a.csv").write_text(SETTINGS + "TIME,CH1\ns,V\n" + rows() + "End\n")
    assert load_series(tmp_path / "a.csv").understood == (
        "Read 300 steps of a.csv, with the input CH1; all are forecast; the time is TIME.",
        "Set aside: 8 lines above the data; 1 line below the data.",
    )


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ('logger,7,v2\nX,bat,air\nTS,Volts,C\n"","",Smp\n', ["bat", "air"]),
        ("X,wind,air\nRN,knots,mbar\n,Avg,Avg\n", ["wind", "air"]),
        ("#X,DIR,SPEED\n#no,degT,m/s\n", ["DIR", "SPEED"]),
        ("Model,X100,\nSource,CH1,CH2\nSecond,Volt,Ampere\n", ["Volt", "Ampere"]),
        ("Station,Berlin,Germany\ntime,count,flow\n", ["count", "flow"]),
        ("Operator,Anna,Monday\nX,flow,T\n", ["flow", "T"]),
    ],
)
def test_the_header_is_the_line_that_names_the_columns(tmp_path, head, names):
    (tmp_path / "a.csv").write_text(head + rows("{k},{v},{v}"))
    assert load_series(tmp_path / "a.csv").columns == names


def test_a_rare_remark_does_not_make_the_other_lines_end_early(tmp_path):
    (tmp_path / "a.csv").write_text("t,v,Comment\n" + rows().replace("\n", ",first run\n", 1))
    assert load_series(tmp_path / "a.csv").notes == []


@pytest.mark.parametrize("text", ["x\n1\nbroken\n" + "3\n2\n1\n" * 30, "t,x\n-2e-3,0.1\n-1.5e-3,inf\n" + rows()])
def test_text_in_the_only_channel_is_named_with_its_line(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(PhotelmError, match=r"in line 3\. Correct or empty such cells\.$"):
        load_series(tmp_path / "a.csv")


def test_a_named_clock_that_starts_again_is_asked_about_and_never_a_channel(tmp_path):
    (tmp_path / "a.csv").write_text(
        "v,millis\n" + "".join(f"{v},{(65000 + 20 * k) % 65536}\n" for k, v in enumerate(WAVE))
    )
    with pytest.raises(PhotelmError, match="--in-order"):
        load_series(tmp_path / "a.csv")
    assert load_series(tmp_path / "a.csv", in_order=True).values.tolist() == WAVE[:, None].tolist()


@pytest.mark.parametrize("place", [0, 2, 150, N - 1])
@pytest.mark.parametrize("slip", ["1e-3,n.d.", "<0.1,0.5"])
def test_a_line_that_looks_like_data_is_never_set_aside(tmp_path, place, slip):
    lines = rows().splitlines()
    lines[place] = slip
    (tmp_path / "a.csv").write_text(SETTINGS + "a,b\n" + "\n".join(lines))
    with pytest.raises(PhotelmError, match=f"line {place + 9}"):
        load_series(tmp_path / "a.csv", in_order=True)


def test_labels_that_are_words_after_numbers_are_no_footer(tmp_path):
    labels = ["1"] * 40 + ["2"] * 40 + ["other"] * 5
    pd.DataFrame({"label": labels, "x": WAVE[:85]}).to_csv(tmp_path / "a.csv", index=False)
    assert load_dataset(tmp_path / "a.csv").targets.tolist() == labels


def test_no_row_goes_without_a_prediction(tmp_path):
    (tmp_path / "a.csv").write_text("t,y\n" + rows())
    schema = fit_encoding(load_dataset(tmp_path / "a.csv").samples, 0).schema()
    (tmp_path / "b.csv").write_text("t,y\n" + rows() + "failed,0.5\n")
    with pytest.raises(PhotelmError, match="line 302"):
        load_samples(tmp_path / "b.csv", schema)


def test_names_in_single_quotes_and_twice(tmp_path):
    (tmp_path / "a.csv").write_text("'volt'\t'volt'\t'vote'\n" + rows("{t}\t{v}\t{k}"))
    assert list(load_dataset(tmp_path / "a.csv", "vote").samples) == ["volt", "volt (2)"]


FRAMES = np.random.default_rng(0).poisson(300, (4, 12, 15))
GRIDS = {
    "a footer": lambda lines: [*lines, "", "", "Date and Time:    Mon Jan 1 10:00:00 2024", "Exposure (secs):  0.05"],
    "settings above": lambda lines: ["Camera: one, or another", "15,12", *lines],
    "line numbers": lambda lines: [f"{number},{line}," for number, line in enumerate(lines, 1)],
    "wavelengths": lambda lines: [f"{500 + 0.137 * n:.3f},{line}," for n, line in enumerate(lines)],
    "labels": lambda lines: [
        " ," + ",".join(f"X{n}" for n in range(15)),
        *(f"Y{n},{line}" for n, line in enumerate(lines)),
    ],
    "one label": lambda lines: ["File:,a.jpg", "", f"Frame 1,{lines[0]}", *(f",{line}" for line in lines[1:])],
    "positions": lambda lines: [
        "Pos [um]," + ",".join(f"{6.45 * n:.2f}" for n in range(15)),
        *(f"{6.45 * n:.2f},{line}" for n, line in enumerate(lines)),
    ],
    "line numbers and tabs": lambda lines: [
        "Gain\t4",
        *(f"{n},{line}".replace(",", "\t") for n, line in enumerate(lines)),
    ],
}


@pytest.mark.parametrize("ending", ["asc", "bgdata"])
@pytest.mark.parametrize("name", GRIDS)
def test_frames_in_text(tmp_path, name, ending):
    for number, frame in enumerate(FRAMES):
        lines = GRIDS[name]([",".join(map(str, row)) for row in frame])
        (tmp_path / f"shot{number}.{ending}").write_text("\n".join(lines) + "\n")
    assert np.array_equal(read_frames(tmp_path), FRAMES)


def test_the_wavelengths_of_spectra_are_no_measurement(tmp_path):
    spectra = FRAMES.reshape(4, -1)
    for number, spectrum in enumerate(spectra):
        np.savetxt(tmp_path / f"s{number}.txt", np.column_stack([np.geomspace(600, 700, 180), spectrum]), "%.2f")
    assert np.array_equal(read_frames(tmp_path), spectra)


def test_a_smooth_frame_keeps_its_edges(tmp_path):
    frame = np.outer(np.linspace(1, 2, 12), np.linspace(3, 5, 15))
    np.savetxt(tmp_path / "a.txt", frame)
    assert np.array_equal(read_frames(tmp_path / "a.txt")[0], frame)


def test_empty_cells_of_a_series_are_filled_and_its_ragged_ends_cut(tmp_path):
    table = pd.DataFrame({"a": WAVE, "b": np.where((STEPS < 20) | (STEPS == 100), np.nan, WAVE)})
    table.to_csv(tmp_path / "a.csv", index=False)
    for source in (tmp_path / "a.csv", table, table.to_numpy()):
        series = load_series(source)
        assert series.filled == [80] and "20 rows" in series.understood[1]
        assert series.values[:, 1] == pytest.approx(WAVE[20:], abs=0.05)


def test_an_array_is_chosen_by_its_key_and_axis(tmp_path):
    np.savez(tmp_path / "a.npz", one=np.array([WAVE, -WAVE]), other=np.array([2 * WAVE, WAVE]))
    with pytest.raises(PhotelmError, match="--key"):
        load_series(tmp_path / "a.npz")
    assert load_series(tmp_path / "a.npz", key="other", axis="last").values.T.tolist() == [list(2 * WAVE), list(WAVE)]


def test_a_matlab_datetime_is_never_passed_over(tmp_path):
    import h5py

    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["X"], file["t"] = WAVE[None, ::-1], np.zeros((1, 6), np.uint32)
        file["t"].attrs.update(MATLAB_class=np.bytes_("datetime"), MATLAB_object_decode=3)
    with pytest.raises(PhotelmError, match="posixtime"):
        load_series(tmp_path / "a.mat")
    assert load_series(tmp_path / "a.mat", newest_first=True).values[:, 0].tolist() == WAVE.tolist()


@pytest.mark.parametrize(
    ("counts", "task"),
    [([37, 9, 8, 6, 4, 3, 3, 2, 2, *[1] * 8], "regression"), ([0] * 70 + [1] * 20 + [2] * 10, "classification")],
)
def test_a_few_counts_are_no_classes(counts, task):
    assert load_dataset(np.zeros((len(counts), 2)), counts).resolve_task()[0] == task
    with pytest.raises(PhotelmError, match="--task"):
        load_dataset(np.zeros((17, 2)), [0] * 12 + [1] * 4 + [2]).resolve_task()
