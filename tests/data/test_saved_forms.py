"""Tables as other programs save them: with an index, units, row names, or values in another form."""

import numpy as np
import pandas as pd
import pytest

import photelm
from photelm import PhotelmError
from photelm.data import load_dataset, load_samples
from photelm.encoding import fit_encoding

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 3)).round(3), columns=list("abc"))
COUNTS = (X * 3 + 20).round().astype(int)
TARGETS = {"words": ["hi", "lo"] * 20, "codes": [0, 1] * 20, "numbers": RNG.normal(size=40).round(3)}


@pytest.fixture
def write(tmp_path):
    def write(table, name="train.csv"):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return write


@pytest.fixture
def read_new(write):
    def read_new(training, new):
        encoding = fit_encoding(load_dataset(write(training), "y").samples, 0)
        return load_samples(write(new, "new.csv"), encoding.schema())[0].to_numpy().tolist()

    return read_new


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("new", [X, X.sample(9, random_state=0), X.head(1), COUNTS])
def test_a_row_index_never_shifts_the_columns(read_new, target, new):
    training = (COUNTS if new is COUNTS else X).assign(y=TARGETS[target])
    with pytest.raises(PhotelmError, match="row index"):
        read_new(training, new.to_csv(header=False))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("inputs", [X, COUNTS, X.assign(a=range(40))])
@pytest.mark.parametrize("count", [2, 40])
def test_whole_numbers_in_front_need_be_no_index(read_new, target, inputs, count):
    training = inputs.assign(y=TARGETS[target])
    new = training.head(count).to_csv(header=False, index=False)
    assert read_new(training, new) == inputs.head(count).to_numpy().tolist()


def categories(values):
    return pd.DataFrame({"lot": values * 4, "x": 0.5, "y": ["p", "n"] * 2 * len(values)})


@pytest.mark.parametrize(
    ("known", "new", "expected"),
    [
        (["01", "02", "A3"], ["1", "2.0", "4"], ["01", "02", "4"]),
        (["1", "2", "A3"], ["01"], ["1"]),
        (["01", "A3"], ["01", "1"], ["01", "1"]),
        (["True", "False"], ["1", "0"], ["True", "False"]),
        (["yes", "no"], ["FALSE", "TRUE"], ["no", "yes"]),
        (["lot a", "lot b"], ["lot_b", "lot c"], ["lot b", "lot c"]),
    ],
)
def test_categories_in_another_form(read_new, known, new, expected):
    assert [row[0] for row in read_new(categories(known), pd.DataFrame({"lot": new, "x": 0.5}))] == expected


@pytest.mark.parametrize(
    ("known", "new"),
    [(["01", "001", "A"], [1]), (["1.10", "A", "B"], [1.1]), (["True", "False"], [1, 2]), (["M", "F"], [0, 1])],
)
def test_categories_in_doubt_are_refused(read_new, known, new):
    with pytest.raises(PhotelmError, match=r"'lot'.*as in training"):
        read_new(categories(known), pd.DataFrame({"lot": new, "x": 0.5}))


def test_a_data_frame_whose_lots_became_numbers(write):
    table = X.assign(lot=["01", "02", "02", "A3"] * 10, y=["p", "n", "n", "n"] * 10)
    result = photelm.run(write(table), target="y", n_features=64)
    text = table[table["lot"] != "A3"]
    numbers = text.astype({"lot": int})
    assert photelm.predict(result, numbers).equals(photelm.predict(result, text))
    assert numbers["lot"].dtype == int


def test_fortran_numbers(write):
    table = X.assign(a=[f"{value:.4E}".replace("E", "D") for value in X["a"]], y=TARGETS["words"])
    assert load_dataset(write(table), "y").samples["a"].tolist() == X["a"].tolist()


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("{} ± 0.01", "uncertainty"),
        ("{}+/-0.01", "uncertainty"),
        ("({}-0.6j)", "complex"),
        ("{} + 2i", "complex"),
        ("{}(5)", "other text"),
        ("{}x10^3", "other text"),
        ("tensor({})", "other text"),
        ("{} mW/cm2", "other text"),
    ],
)
def test_measurements_are_never_taken_for_text(write, form, cause):
    with pytest.raises(PhotelmError, match=cause):
        load_dataset(write(X.assign(a=X["a"].map(form.format), y=TARGETS["words"])), "y")


@pytest.mark.parametrize("form", ["3D-{:02}", "v1.2.{}", "10.0.0.{}", "2021.{:03}-A"])
def test_names_with_digits_stay_text(write, form):
    names = [form.format(number) for number in range(40)]
    assert load_dataset(write(X.assign(a=names, y=TARGETS["words"])), "y").samples["a"].tolist() == names


@pytest.mark.parametrize(("separator", "quoting"), [(" ", 2), (",", 2), ("\t", 0)])
@pytest.mark.parametrize("count", [2, 40])
def test_row_names_of_r(write, read_new, separator, quoting, count):
    table = X.assign(y=TARGETS["words"]).rename(index=lambda row: str(row + 1))
    text = table.head(count).to_csv(sep=separator, quoting=quoting, index_label=False)
    assert load_dataset(write(text), "y").samples[list("abc")].equals(X.head(count).set_axis(range(2, count + 2)))
    assert read_new(table, text) == X.head(count).to_numpy().tolist()


def test_decimal_commas_are_no_row_names(write):
    with pytest.raises(PhotelmError, match="more cells"):
        load_dataset(write("x,y\n1,5,a\n2,5,b\n3,5,a\n"), "y")


@pytest.mark.parametrize("units", ["mV,mV,K", "[a.u.],,(nm)", "mW/cm^2,°C,-"])
def test_a_row_of_units(write, read_new, units):
    table = X.assign(y=TARGETS["numbers"])
    assert read_new(table, f"a,b,c\n{units}\n1,2,3\n") == [[1, 2, 3]]
    text = f"a,b,c,y\n{units},dB\n" + table.to_csv(index=False, header=False)
    assert load_dataset(write(text), "y").targets.tolist() == table["y"].tolist()


def test_a_slightly_shifted_axis_is_not_rounded(read_new):
    training = X.set_axis([1550, 1551, 1552], axis=1).assign(y=TARGETS["words"])
    with pytest.raises(PhotelmError):
        read_new(training, X.set_axis([1550.4, 1551.4, 1552.4], axis=1))


def test_a_failed_first_sample_is_no_row_of_units(read_new):
    with pytest.raises(PhotelmError, match="line 2"):
        read_new(X.assign(y=TARGETS["words"]), "a,b,c\nerror,error,error\n1,2,3\n")


@pytest.mark.parametrize(("trained", "new"), [(2, 4), (4, 1), (0, 12)])
def test_wavelengths_with_other_decimals(read_new, trained, new):
    axis = np.array([500, 502.564103, 505.128205])
    training = X.set_axis(axis.round(trained), axis=1).assign(y=TARGETS["words"])
    assert read_new(training, X.set_axis(axis.round(new), axis=1).iloc[:, ::-1]) == X.to_numpy().tolist()
    with pytest.raises(PhotelmError):
        read_new(training, X.set_axis((axis + 0.7).round(new), axis=1))


def test_a_question_mark_is_no_class_but_sodium_is(write):
    labels = ["Na", "NA", "None", "-", "?", "n/a", "#N/A", "K"] * 5
    assert load_dataset(write(X.assign(label=labels))).targets.tolist() == ["Na", "NA", "None", "-", "K"] * 5
