import re
import shutil
import subprocess

import pandas as pd
import pytest

import retinabook
from retinabook.errors import RetinabookError
from retinabook.files import exclusive
from retinabook.workbook import Book
from retinabook.workbook.latex import latex_table
from retinabook.workbook.outputs import Page
from retinabook.workbook.own.training import _workplace

HOSTILE = ["[1]_a&b%.png", r"*\input{secret} #1 $x^2$ ~", "a--b <i> ≥ 5 × 2 − 1", "two\n\nlines"]


def test_labels_stay_text_in_latex():
    text = latex_table(pd.DataFrame({"50%": HOSTILE}), "R&D")
    assert r"{[1]\_a\&b\%.png} \\" in text
    assert r"\input" not in text
    assert r"\caption{R\&D}" in text
    assert "{two lines}" in text
    assert text.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(("columns", "repeats"), [(1, 1), (6, 1), (15, 1), (1, 600)])
def test_a_table_compiles_and_fits_the_page(tmp_path, columns, repeats):
    cells = [*HOSTILE, "scans/a_patient_with_a_long_name/2024-01-01.jpeg"] * repeats
    table = latex_table(pd.DataFrame({f"c_{n}": cells for n in range(columns)}), HOSTILE[1])
    packages = r"\usepackage{booktabs}\usepackage[T1]{fontenc}"
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{table}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode()
    assert b"Overfull" not in done.stdout
    assert b"too large" not in done.stdout


@pytest.mark.parametrize(("rows", "columns"), [(0, 3), (3, 30), (100, 2), (90, 25)])
def test_a_divided_table_holds_every_cell_once_beside_its_rows_name(rows, columns):
    cells = pd.DataFrame({f"c{c}": [f"r{r}c{c}" for r in range(rows)] for c in range(columns)})
    lines = [re.findall(r"r\d+c\d+", line) for line in latex_table(cells, "").splitlines()]
    found = [(line[0], cell) for line in lines for cell in line[1:]]
    assert sorted(found) == sorted((row[0], cell) for row in cells.to_numpy() for cell in row[1:])


def test_a_second_command_on_one_folder_is_refused_and_changes_nothing(tmp_path):
    with exclusive(tmp_path):
        with pytest.raises(RetinabookError, match="Another retinabook command"):
            retinabook.run("smoke", out=tmp_path, only="01")
        assert not (tmp_path / "records").exists()
    assert not list(tmp_path.iterdir())


def test_a_notebook_is_refused_while_a_command_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("retinabook.workbook.book.listen", lambda listener: None)
    with exclusive(tmp_path), pytest.raises(RetinabookError, match="Another retinabook command"):
        Book.open("01_data_audit", "smoke", out=tmp_path)


def test_a_second_training_leaves_the_firsts_work(tmp_path):
    with _workplace(tmp_path / "model") as work:
        (work / "cache").mkdir()
        with pytest.raises(RetinabookError, match="Another retinabook command"):
            retinabook.train(tmp_path / "scans", tmp_path / "model")
        assert (work / "cache").exists()


def test_two_sessions_never_mix_their_results(tmp_path):
    first, second = Page(tmp_path, "02_scaling"), Page(tmp_path, "02_scaling")
    first.clear("one")
    second.clear("other")
    with pytest.raises(RetinabookError, match="Another session"):
        first.add_table(pd.DataFrame({"a": [1]}), "scores", "", "", headline=False)
    assert not (tmp_path / "tables").exists()
