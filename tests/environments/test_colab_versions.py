"""Every notebook through its Colab branch, with Colab's versions and a stand-in for google.colab."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import papermill
import pytest

from retinabook.workbook.profile import NOTEBOOKS

VERSIONS = Path(__file__).with_name("colab-versions.txt")
PREINSTALLED = [
    *("tensorflow", "keras", "numpy", "pandas", "scikit-learn"),
    *("ipykernel", "ipywidgets", "opencv-python", "pip"),
]
STAND_IN = """
import os


def mount(mountpoint):
    os.symlink(os.environ["STAND_IN_DRIVE"], mountpoint)
"""
TRAINS = "02_efficientnet_scaling"


@dataclass
class Colab:
    python: Path
    drive: Path
    project: Path
    folders: pytest.TempPathFactory
    preinstalled: dict[str, str]

    def run(self, name, **parameters):
        """The empty folder that a fresh kernel started in, and the executed cells."""
        folder = self.folders.mktemp("content")
        defaults = {"PROJECT": self.project.as_uri(), "DRIVE": str(folder / "drive/MyDrive/my runs: #1")}
        executed = papermill.execute_notebook(
            self.project / "notebooks" / f"{name}.ipynb",
            folder.with_suffix(".ipynb"),
            {"PROFILE": "smoke"} | defaults | parameters,
            kernel_name="colab",
            cwd=folder,
            progress_bar=False,
        )
        return folder, executed.cells


@pytest.fixture(scope="module")
def installed(call, uv):
    def versions(python):
        listed = json.loads(call(uv, "pip", "list", "--python", python, "--format", "json"))
        return {each["name"]: each["version"] for each in listed}

    return versions


@pytest.fixture(scope="module")
def colab(tmp_path_factory, snapshot, call, uv, installed):
    home, drive = tmp_path_factory.mktemp("colab"), tmp_path_factory.mktemp("google")
    python = home / "bin" / "python"
    call(uv, "venv", "--no-project", "--python", "3.13", home, PYENV_VERSION="3.13")
    call(uv, "pip", "install", "--python", python, "--constraint", VERSIONS, *PREINSTALLED)
    package = home / "lib/python3.13/site-packages/google/colab"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "drive.py").write_text(STAND_IN)
    shutil.copytree(snapshot, drive / "MyDrive" / "my project", ignore=shutil.ignore_patterns(".git"))
    start = ["-m", "ipykernel_launcher", "-f", "{connection_file}", "-c", "import google.colab, numpy"]
    kernel = {
        "argv": [str(python), *start],
        "display_name": "Colab",
        "language": "python",
        # What Colab has and this environment lacks arrives at Colab's version.
        "env": {"STAND_IN_DRIVE": str(drive), "PIP_CONSTRAINT": str(unheld(home)), "PYTHONPATH": ""},
    }
    (home / "kernels" / "colab").mkdir(parents=True)
    (home / "kernels" / "colab" / "kernel.json").write_text(json.dumps(kernel))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(home))
        yield Colab(python, drive / "MyDrive", snapshot, tmp_path_factory, installed(python))
    shutil.rmtree(home)


def unheld(folder):
    """Colab's versions, less those that the set-up cell has to protect without help."""
    lines = [line for line in VERSIONS.read_text().splitlines() if line.split("==")[0] not in PREINSTALLED]
    (folder / "constraints.txt").write_text("\n".join(lines))
    return folder / "constraints.txt"


def runs(folder):
    """Each finished run's history, which holds the seconds that each epoch took and so differs between trainings."""
    return {path.parent.name: path.read_bytes() for path in folder.rglob("history.csv")}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_each_notebook_runs_from_an_empty_folder(colab, name):
    folder, cells = colab.run(name)
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert [output for output in outputs if output.output_type in ("stream", "error")] == []
    assert any("image/png" in output.data for output in outputs)
    assert runs(folder / "outputs" / "smoke" / "runs").items() <= runs(colab.drive).items()
    assert not list(colab.drive.rglob("cache"))


def test_runs_come_back_from_drive_without_training(colab):
    if not runs(colab.drive):
        colab.run(TRAINS)
    kept = runs(colab.drive)
    folder, cells = colab.run(TRAINS)
    restored = runs(folder / "outputs" / "smoke" / "runs")
    assert restored
    assert restored.items() <= kept.items()
    assert runs(colab.drive) == kept
    assert next(cell for cell in cells if cell.id == "colab").metadata.papermill.duration < 10


def test_mixed_precision_trains_on_a_cpu(colab):
    folder, _ = colab.run("09_your_own_images", DRIVE="", SET=["precision=mixed_float16"])
    trained = list(folder.glob("outputs/smoke/runs/*/run.json"))
    assert {json.loads(path.read_bytes())["precision"] for path in trained} == {"mixed_float16"}
    losses = pd.concat(pd.read_csv(path.with_name("history.csv")) for path in trained)["loss"]
    assert len(losses) and np.isfinite(losses).all()
    assert not (folder / "drive").exists()


def test_a_drive_folder_installs_and_colabs_packages_stay(colab, call, uv, installed):
    call(uv, "pip", "uninstall", "--python", colab.python, "retinabook")
    colab.run("01_data_audit", PROJECT="drive/MyDrive/my project", DRIVE="")
    now = installed(colab.python)
    assert {name: now[name] for name in PREINSTALLED} == {n: colab.preinstalled[n] for n in PREINSTALLED}
    assert {"retinabook", "openvino"} <= now.keys()
    assert not {"jupyterlab", "opencv-python-headless", "distributed"} & now.keys()
