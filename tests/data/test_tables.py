import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError
from photelm.data import load_dataset

CLEAN = "mass,color,Kind\n1.5,grün,007\n2.25,red,12\n,red,007\n1000.5,grün,12\n"
FRAME = pd.DataFrame({"mass": [1.5, 2.25, None, 1000.5], "color": ["grün", "red", "red", "grün"]})
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": SEMICOLONS.encode(),
    "thousands": SEMICOLONS.replace("1000", "1.000").encode(),
    "byte-order mark, Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Western": SEMICOLONS.encode("cp1252"),
    "title and empty rows": ("Weights, 2024\n,,\n" + CLEAN.replace("12\n", "12\n\n,,\n")).encode(),
    "spaces": CLEAN.replace(",", " ,  ").encode(),
    "word for missing": CLEAN.replace("\n,", "\nN/A,").encode(),
}


def check(dataset):
    assert dataset.samples["mass"].tolist() == pytest.approx([1.5, 2.25, np.nan, 1000.5], nan_ok=True)
    assert dataset.samples.drop(columns="mass").to_dict("list") == {"color": FRAME["color"].tolist()}
    assert dataset.targets.tolist() == ["007", "12", "007", "12"]


def read(tmp_path, text, target="y", **options):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return load_dataset(tmp_path / "t.csv", target, **options)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    check(load_dataset(tmp_path / "t.csv", "kind"))


def test_excel_and_parquet(tmp_path):
    table = FRAME.assign(Kind=["007", "12", "007", "12"])
    table.to_parquet(tmp_path / "t.parquet")
    check(load_dataset(tmp_path / "t.parquet", "kind"))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        table.head(2).to_excel(book, sheet_name="Old")
    check(load_dataset(f"{tmp_path / 't.xlsx'}#data", "kind"))
    with pytest.raises(PhotelmError, match="sheets Data, Old"):
        load_dataset(tmp_path / "t.xlsx", "kind")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1,234;a\n5,678;b\n", "'1,234' in line 2 may have"),
        ("x;y\n1,5;a\n2.5;b\n", "mixes decimal commas"),
        ("x,y\n" + "".join(f"{n}.5,a\n" for n in range(30)) + "<0.1,b\n", "'<0.1' in line 32"),
        ("x,y\n1,a\n2,5,b\n", "line 3: there are more cells"),
        ("x,y,y\n1,2,a\n", "two columns named 'y'"),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", "order of day and month"),
        ('x,y\n1,"a\n2,b\n3,c\n4,d\n', "quotation mark"),
        ("x,why\n1,a\n", "no column 'y'"),
        ("x,y\n", "no rows"),
        ("", "empty"),
    ],
)
def test_doubt_gets_a_message(tmp_path, text, message):
    with pytest.raises(PhotelmError, match=message):
        read(tmp_path, text)


def test_dropped_rows_and_numbers_taken_as_text_are_told(tmp_path):
    dataset = read(tmp_path, "doors,y\n2,a\n4,\n5more,b\n4,a\n")
    assert len(dataset.targets) == 3
    assert "(line 3) without a target" in dataset.set_aside[0] and "5more" in dataset.notes[0]


def test_short_utf_8_is_never_taken_for_another_encoding(tmp_path):
    assert read(tmp_path, "x,y\n\u221217,a\n2,b\n").samples["x"].tolist() == [-17, 2]


def test_a_table_without_a_header_loses_no_row(tmp_path):
    assert read(tmp_path, "M,0.5,3.5\nF,0.7,4.5\n", "3", task="regression").targets.tolist() == [3.5, 4.5]


def test_a_test_file_takes_the_training_files_types(tmp_path):
    (tmp_path / "test.csv").write_text("Y;code\n1;01\n")
    dataset = read(tmp_path, "code,y\n01,1\nA2,b\n", test=tmp_path / "test.csv")
    assert (dataset.samples["code"].tolist(), dataset.targets.tolist()) == (["01", "A2", "01"], ["1", "b", "1"])


@pytest.mark.parametrize(
    "dates", ["2024-01-03,2024-02-14", "03.01.2024,14.02.2024", "1/3/2024,2/14/2024", "3 Jan 2024,14 Feb 2024"]
)
def test_dates_whose_order_is_certain(tmp_path, dates):
    dataset = read(tmp_path, "when,y\n{},a\n{},b\n".format(*dates.split(",")))
    assert dataset.samples["when"].dt.day_of_year.tolist() == [3, 45]


def test_a_point_before_an_exponent_is_no_thousands_separator(tmp_path):
    assert read(tmp_path, "a;b;y\n1.058e-14;2,1;p\n2.117e-15;6,7;q\n").samples["a"].tolist() == [1.058e-14, 2.117e-15]


def test_a_row_of_totals_and_a_sheet_of_remarks_are_no_data(tmp_path):
    table = pd.DataFrame({"n": range(30), "a": np.arange(30) % 7, "y": np.arange(30) / 4})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Made on Monday", "Ask the lab"]}).to_excel(book, sheet_name="Remarks", index=False)
        pd.concat([table, table.sum().to_frame().T.assign(n="Total")]).to_excel(book, sheet_name="Data", index=False)
    assert load_dataset(tmp_path / "t.xlsx").targets.tolist() == table["y"].tolist()
