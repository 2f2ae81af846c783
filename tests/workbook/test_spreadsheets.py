import csv

import pandas as pd

from retinabook.workbook.spreadsheets import write_csv


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    text = ["=1+1", " @SUM(A1)", "-x", "a\r=b", 'é,"q"', None]
    write_csv(pd.DataFrame({"+name": text, "n": -1.5}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert names == ("'+name", "'=1+1", "' @SUM(A1)", "'-x", "a\r=b", 'é,"q"', "")
    assert set(numbers[1:]) == {"-1.5"}
