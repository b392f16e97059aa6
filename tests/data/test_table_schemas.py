"""Headers, labels, and files that are read by a training file's schema."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError
from photelm.data import load_dataset, load_samples
from photelm.encoding import fit_encoding

RNG = np.random.default_rng(0)
SPECTRA = pd.DataFrame(RNG.random((30, 4)).round(3), columns=[400, 450, 500, 550])
DYES = ["red", "blue"] * 15
PLANTS = "mass,color,kind\n1.5,red,a\n2.5,green,b\n3.5,red,a\n4.5,green,b\n"
WORDS = "e,x,s\np,b,y\ne,x,y\np,b,s\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="train.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def read_new(write):
    def read_new(training, target, new, suffix=""):
        encoding = fit_encoding(load_dataset(write(training), target).samples, 0)
        return load_samples(f"{write(new, 'new.csv')}{suffix}", encoding.schema())[0].to_numpy().tolist()

    return read_new


def labeled(labels):
    return "x;y\n" + "".join(f"{row}.5;{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "1.2"], ["007", "7", "07"], ["-1", "+1"], ["9007199254740992", "9007199254740993"]]
)
def test_labels_are_the_users_text(write, labels, task):
    assert load_dataset(write(labeled(labels * 3)), "y", task=task).targets.tolist() == labels * 3


@pytest.mark.parametrize("labels", [["1.1.10", "1.2.10"], ["1.1", "1.10", "2.0b"], ["1,234", "1.234"]])
def test_labels_of_a_classification_need_not_make_sense_as_numbers_or_dates(write, labels):
    assert load_dataset(write(labeled(labels)), "y", task="classification").targets.tolist() == labels


def test_one_whole_number_in_two_spellings_is_one_class(write):
    dataset = load_dataset(write(labeled(["0", "1", "0.0", "1.0", "0", "1"])), "y")
    assert dataset.targets.tolist() == [0, 1] * 3
    assert "one class" in dataset.notes[0]


def test_versions_are_never_quietly_a_regression(write):
    with pytest.raises(PhotelmError, match=r"1\.1, 1\.10.*--task"):
        load_dataset(write(labeled(["1.1", "1.10", "1.2", "1.3"] * 3)), "y")


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (["0", "1"], ["1.0", "0.0"], [1, 0]),
        (["0.0", "1.0"], ["1", "0"], ["1.0", "0.0"]),
        (["0.5", "1.25"], ["0.50", "1.25"], ["0.5", "1.25"]),
        (["0,5", "1,5"], ["1.5", "0.5"], ["1,5", "0,5"]),
        (["1.1", "1.2"], ["1.10", "1.2"], ["1.10", "1.2"]),
        (["1.1", "1.10"], ["1.10", "1.10"], ["1.10", "1.10"]),
        (["007", "12"], ["7", "12.0"], ["7", "12"]),
        (["True", "False"], ["FALSE", "TRUE"], ["False", "True"]),
    ],
)
def test_labels_meet_across_files(write, train, test, expected):
    dataset = load_dataset(write(labeled(train)), "y", write(labeled(test), "test.csv"))
    assert dataset.targets[2:].tolist() == expected


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz"])
def test_a_stored_number_meets_a_typed_one(write, tmp_path, suffix):
    stored, typed = tmp_path / f"stored{suffix}", write(labeled(["0.10", "2.00"]))
    table = pd.DataFrame({"x": [1.0, 2.0], "y": [0.1, 2]})
    if suffix == ".xlsx":
        table.to_excel(stored, index=False)
    elif suffix == ".parquet":
        table.astype("float32").to_parquet(stored)
    else:
        np.savez(stored, X=table[["x"]], y=table["y"].astype("float32"))
    for train, test in ((stored, typed), (typed, stored)):
        targets = load_dataset(train, "y", test).targets.tolist()
        assert targets[:2] == targets[2:] and targets[0] != targets[1]


def test_a_header_of_wavelengths(write):
    named = write(SPECTRA.assign(dye=DYES).to_csv(index=False))
    for target in ("dye", "5"):
        assert load_dataset(named, target).samples.to_numpy().tolist() == SPECTRA.to_numpy().tolist()
    for header in ([400, 450, 500, 550], [1550.2, 1549.7, 1549.1, 1548.8], range(4)):
        bare = write(SPECTRA.set_axis(header, axis=1).to_csv(index=False))
        assert len(load_dataset(bare, str(header[-1])).targets) == 30


def test_a_first_row_in_doubt_is_asked_about(write):
    for text in ((SPECTRA * 1000).astype(int).to_csv(index=False), "q,r,t\n" + WORDS):
        path, count = write(text), text.count("\n")
        with pytest.raises(PhotelmError, match="#no-header"):
            load_dataset(path, "1")
        assert len(load_dataset(f"{path}#no-header", "1").targets) == count
        assert len(load_dataset(f"{path}#header", "1").targets) == count - 1


@pytest.mark.parametrize("text", [WORDS, "e,x,x\np,b,b\ne,b,x\np,x,b\n", "y,x,?\np,b,s\ny,x,s\np,b,s\n"])
def test_words_without_a_header_lose_no_row(write, text):
    assert len(load_dataset(write(text), "1").targets) == 4


def test_a_first_row_that_comes_again_is_not_dropped_as_a_header(write):
    with pytest.raises(PhotelmError, match="#no-header"):
        load_dataset(write("y,x\np,b\ny,x\n"), "1")


def test_a_row_counter_is_left_in(write):
    assert load_dataset(write(",x,y\n0,5,a\n1,3,b\n2,4,a\n"), "y").samples["column 1"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("source", ["./book.xlsx#two", "a/../book.xlsx#two#header", "./book.xlsx#run #2"])
def test_a_sheet_after_any_spelling_of_the_path(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").mkdir()
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet, count in (("one", 30), ("two", 10), ("run #2", 10)):
            SPECTRA.assign(dye=DYES).head(count).to_excel(book, sheet_name=sheet, index=False)
    assert len(load_dataset(source, "dye").targets) == 10


@pytest.mark.parametrize(
    "new",
    [
        "mass,color\n2,red\n",
        "Note;COLOR;Mass\nhello;red;2,0\n",
        "New plants\n\nmass,color,kind\n2,red,\n",
        "2,red\n",
        "2,red,b\n",
        "2,red,\n",
    ],
)
@pytest.mark.parametrize("has_header", [True, False])
def test_one_new_row_in_any_form(read_new, new, has_header):
    if has_header:
        assert read_new(PLANTS, "kind", new) == [[2, "red"]]
    elif new.startswith("Note"):
        with pytest.raises(PhotelmError):
            read_new(PLANTS.partition("\n")[2], "3", new)
    else:
        assert read_new(PLANTS.partition("\n")[2], "3", new) == [[2, "red"]]


def test_new_words_with_and_without_a_header(read_new):
    for new in ("b,y\n", "p,b,y\n", "shape,surface\nb,y\n"):
        assert read_new(WORDS, "1", new, "#header" if "shape" in new else "") == [["b", "y"]]
    with pytest.raises(PhotelmError, match="#header"):
        read_new(WORDS, "1", "shape,surface\nb,y\n")


def test_new_spectra(read_new):
    training = SPECTRA.assign(dye=DYES).to_csv(index=False)
    for new in (SPECTRA, SPECTRA.iloc[:, ::-1], SPECTRA.rename(columns=float), SPECTRA.head(1)):
        assert read_new(training, "dye", new.to_csv(index=False)) == SPECTRA.head(len(new)).to_numpy().tolist()
    assert read_new(training, "dye", SPECTRA.to_csv(index=False, header=False)) == SPECTRA.to_numpy().tolist()
    for count in (1, 30):
        with pytest.raises(PhotelmError):
            read_new(training, "dye", SPECTRA.head(count).rename(columns=lambda nm: nm + 5).to_csv(index=False))


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (("1,5", "2,25"), "1,234", 1.234),
        (("1.000,5", "2,25"), "1.234", 1234),
        (("1,000.5", "2.25"), "1,234", 1234),
        (("5%", "10%"), "7%", 0.07),
        (("13/01/2024", "14/01/2024"), "01/02/2024", pd.Timestamp("2024-02-01")),
        (("01/13/2024", "01/14/2024"), "01/02/2024", pd.Timestamp("2024-01-02")),
        (("A1", "A1"), "01", "01"),
    ],
)
def test_cells_are_read_as_in_training(write, read_new, trained, new, expected):
    training, text = "x;y\n{};a\n{};b\n".format(*trained), f"x;y\n{new};a\n"
    assert read_new(training, "y", text) == [[expected]]
    assert load_dataset(write(training), "y", write(text, "test.csv")).samples["x"].iloc[-1] == expected


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        ("x,y\n5%,a\n6%,b\n", "x\n5\n", "percent"),
        ("x,y\n5,a\n6,b\n", "x\n5%\n", "percent"),
        ("x,y\n5,a\n6,b\n", "x\n2024-01-01\n", "held numbers"),
        ("x,y\n5.5,a\n6,b\n", "x;z\n1,234;a\n", "thousands"),
        (PLANTS.replace("kind", "y"), "weight,hue\n2,red\n", "no column 'mass'"),
        (PLANTS.replace("kind", "y"), "2,red,a,7\n", "4 columns"),
        ("y,a,b\n0,5,6\n1,7,8\n", "5,6,\n", "last column"),
    ],
)
def test_a_file_that_differs_from_training_is_refused(read_new, training, new, message):
    with pytest.raises(PhotelmError, match=message):
        read_new(training, "y", new)


def test_a_test_file_without_its_header(write):
    dataset = load_dataset(write(PLANTS), "kind", write("9,red,b\n", "test.csv"))
    assert (dataset.samples.iloc[-1].tolist(), dataset.targets[-1]) == ([9, "red"], "b")


def test_a_model_of_format_1_has_no_schema_and_reads_its_files(write):
    for text, target in ((PLANTS, "kind"), (PLANTS.partition("\n")[2], "3")):
        samples = load_dataset(write(text), target).samples
        schema = replace(fit_encoding(samples, 0), file_schema=None).schema()
        assert load_samples(write(text), schema)[0].equals(samples)


def test_only_parquet_needs_pyarrow(write, tmp_path):
    pd.read_csv(write(PLANTS)).to_excel(tmp_path / "t.xlsx", index=False)
    write("", "t.parquet")
    script = (
        "import sys; sys.modules['pyarrow'] = None; from photelm.data import load_dataset\n"
        "for name in 'train.csv', 't.xlsx', 't.parquet': print(load_dataset(name, 'kind').samples['mass'].sum())"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["12.0", "12.0"]
    assert ".[parquet]" in done.stderr
