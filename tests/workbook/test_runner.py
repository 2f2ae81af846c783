"""The notebooks, run as users run them."""

import json
import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import retinabook
from retinabook.errors import RetinabookError
from retinabook.workbook import params
from retinabook.workbook.plan import plan
from retinabook.workbook.profile import NOTEBOOKS, load_profile


def command(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "retinabook", *arguments], cwd=cwd, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke")
    done = command("run", "--profile", "smoke", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.strip().endswith(str(folder / "outputs" / "smoke" / "index.html"))
    assert " left · 02_efficientnet_scaling" in done.stderr
    return folder / "outputs" / "smoke"


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_notebook_runs_without_noise(smoke, name):
    cells = nbformat.read(smoke / "notebooks" / f"{name}.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert [output for output in outputs if output.output_type in ("stream", "error")] == []
    assert any("image/png" in output.data for output in outputs)
    page = (smoke / "notebooks" / f"{name}.html").read_text(encoding="utf-8")
    assert str(smoke.parents[1]) not in page
    assert str(params.SHIPPED / "lib") not in page


def test_results_say_that_they_are_synthetic(smoke):
    results = pd.read_csv(smoke / "results.csv")
    assert list(results) == ["study", "dataset", "protocol", "model", "metric", "value", "low", "high", "n"]
    assert {"scaling", "cataract", "neonet", "tuning", "latency"} <= set(results.study.str.split(":").str[0])
    scored = results[results.metric == "accuracy"]
    assert scored.dataset.str.contains("synthetic").all()
    assert ((scored.low <= scored.value) & (scored.value <= scored.high)).all()
    for table in smoke.glob("tables/*_verdicts.csv"):
        assert pd.read_csv(table)["Verdict on the paper"].str.startswith("not testable").all()


def test_the_report_links_only_to_its_own_files(smoke):
    links = re.findall(r'(?:href|src)="([^"#]+)"', (smoke / "index.html").read_text(encoding="utf-8"))
    assert len(links) > 100
    assert [link for link in links if link != "data:," and not (smoke / link).is_file()] == []


def test_the_dry_run_lists_what_is_trained(smoke):
    profile = load_profile("smoke")
    planned = [each for name in NOTEBOOKS for each in plan(profile, name)]
    trained = [json.loads(path.read_bytes())["recipe"] for path in smoke.glob("runs/*/run.json")]
    assert {(r["backbone"], r["size"]) for r in trained} == {
        (p.recipe.backbone, p.recipe.size) for p in planned
    }
    assert 0.8 <= len(trained) / sum(each.runs for each in planned) <= 1


def test_a_second_call_trains_nothing(smoke):
    def stored():
        return {path: path.stat().st_mtime_ns for path in [smoke / "worker.log", *smoke.glob("runs/*/*")]}

    before, results = stored(), pd.read_csv(smoke / "results.csv")
    assert command("run", "--profile", "smoke", "--only", "5", cwd=smoke.parents[1]).returncode == 0
    assert stored() == before
    pd.testing.assert_frame_equal(pd.read_csv(smoke / "results.csv"), results)


def test_a_failing_notebook_is_named_and_keeps_its_output(tmp_path):
    source = retinabook.init(tmp_path) / "notebooks" / "01_data_audit.ipynb"
    notebook = nbformat.read(source, 4)
    cells = [nbformat.v4.new_code_cell(code) for code in ("'kept <b>' * 2", "1 / 0", "'never' * 2")]
    notebook.cells[2:] = cells
    nbformat.write(notebook, source)
    done = command("run", "--profile", "smoke", "--only", "01", "--out", "a {folder}", cwd=tmp_path)
    assert done.returncode == 1
    assert "01_data_audit failed in cell In [4] (1 / 0): ZeroDivisionError" in done.stderr
    assert "Traceback" not in done.stderr
    partial = (tmp_path / "a {folder}" / "notebooks" / source.name).read_text(encoding="utf-8")
    assert "kept <b>kept <b>" in partial
    assert "nevernever" not in partial
    assert "ZeroDivisionError" in (tmp_path / "a {folder}" / "index.html").read_text(encoding="utf-8")
    with pytest.raises(RetinabookError, match="exists already"):
        retinabook.init(tmp_path)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebooks_are_committed_clean(name):
    cells = nbformat.read(params.SHIPPED / "notebooks" / f"{name}.ipynb", 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert not any(re.search(r"^\s*def ", cell.source, re.MULTILINE) for cell in cells)


def test_help_imports_nothing_heavy(tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "retinabook", "--help"], capture_output=True, text=True
    )
    assert "audit" in done.stdout
    assert not re.search(r"\| +(numpy|pandas|keras|matplotlib)$", done.stderr, re.MULTILINE)
