"""The notebooks, run as users run them."""

import json
import os
import re
import shutil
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
from retinabook.workbook.publishing import publish

# Every Python that a command starts notes each address that it looks up or connects to.
WATCH_NETWORK = """
import os, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        with open(os.environ["CONNECTIONS"], "a") as file:
            print(event, arguments, file=file)

open(os.environ["CONNECTIONS"], "a").close()
sys.addaudithook(watch)
"""


def command(*arguments, cwd, env=None):
    return subprocess.run(
        [sys.executable, "-m", "retinabook", *arguments], cwd=cwd, env=env, capture_output=True, text=True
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


def test_the_report_opens_with_each_papers_accuracy(smoke):
    opening = (smoke / "index.html").read_text(encoding="utf-8").partition("What was run")[0]
    results = pd.read_csv(smoke / "results.csv")
    b0 = results.query("study == 'scaling' and model == 'EfficientNet-B0' and metric == 'accuracy'")
    assert f"<td>EfficientNet-B0</td><td>0.9593</td><td>{b0.value.iloc[0]:.3f} (" in opening
    assert opening.count("<table>") == 4
    assert "exact copies" in opening


def test_every_table_and_figure_has_both_forms(smoke):
    for folder, first, second in (("tables", "csv", "tex"), ("figures", "png", "pdf")):
        names = [{path.stem for path in smoke.glob(f"{folder}/*.{kind}")} for kind in (first, second)]
        assert names[0] == names[1] != set()


def test_a_publication_takes_every_scan_from_the_phantom_run(smoke, tmp_path):
    real, target = tmp_path / "real", tmp_path / "published"
    shutil.copytree(smoke, real, ignore=shutil.ignore_patterns("cache", "runs", "models"))
    for path in real.glob("figures/*"):
        path.write_bytes(b"real")
    publish(load_profile("local"), real, smoke, target)
    kept = {path.stem for path in target.glob("figures/*") if path.read_bytes() == b"real"}
    assert {"02_confusion", "01_leaks"} <= kept
    assert not kept & {"01_copies", "06_grad_cam_correct"}
    links = re.findall(r'(?:href|src)="([^"#]+)"', (target / "index.html").read_text(encoding="utf-8"))
    assert "figures/01_copies.jpg" in links
    assert [link for link in links if link != "data:," and not (target / link).is_file()] == []
    record = real / "records" / "06_explanations.json"
    record.write_text(record.read_text().replace('"synthetic": true', '"synthetic": false'))
    with pytest.raises(RetinabookError, match="must come from a run on phantoms"):
        publish(load_profile("local"), smoke, real, target)
    with pytest.raises(RetinabookError, match="left as it is"):
        publish(load_profile("local"), smoke, smoke, real)


def test_the_dry_run_lists_what_is_trained(smoke):
    profile = load_profile("smoke")
    planned = [each for name in NOTEBOOKS for each in plan(profile, name)]
    trained = [json.loads(path.read_bytes())["recipe"] for path in smoke.glob("runs/*/run.json")]
    assert {(r["backbone"], r["size"]) for r in trained} == {
        (p.recipe.backbone, p.recipe.size) for p in planned
    }
    assert 0.8 <= len(trained) / sum(each.runs for each in planned) <= 1


def test_a_second_call_trains_nothing_and_connects_to_nothing(smoke, tmp_path):
    def stored():
        return {path: path.stat().st_mtime_ns for path in [smoke / "worker.log", *smoke.glob("runs/*/*")]}

    before, results = stored(), pd.read_csv(smoke / "results.csv")
    (tmp_path / "sitecustomize.py").write_text(WATCH_NETWORK)
    watched = {"PYTHONPATH": str(tmp_path), "CONNECTIONS": str(tmp_path / "connections")}
    env = {name: value for name, value in os.environ.items() if name != "CI"} | watched
    assert command("run", "--profile", "smoke", "--only", "5", cwd=smoke.parents[1], env=env).returncode == 0
    assert (tmp_path / "connections").read_text() == ""
    assert stored() == before
    pd.testing.assert_frame_equal(pd.read_csv(smoke / "results.csv"), results)


def test_a_failed_run_fails_the_command_though_its_notebook_finishes(tmp_path):
    source = retinabook.init(tmp_path) / "notebooks" / "01_data_audit.ipynb"
    notebook = nbformat.read(source, 4)
    opening = next(at for at, cell in enumerate(notebook.cells) if "Book.open" in cell.source)
    code = "from retinabook.notices import notice\nnotice('<B7> was not run: no memory.', failure=True)"
    notebook.cells[opening + 1 :] = [nbformat.v4.new_code_cell(code)]
    nbformat.write(notebook, source)
    done = command("run", "--profile", "smoke", "--only", "01", cwd=tmp_path)
    assert done.returncode == 1
    assert "In 01_data_audit, <B7> was not run" in done.stderr
    assert "&lt;B7&gt; was not run" in (tmp_path / "outputs/smoke/index.html").read_text(encoding="utf-8")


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
