"""Each way to install the project, used from outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest

from retinabook.workbook.profile import NOTEBOOKS


@pytest.fixture
def environment(tmp_path):
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment", ignore_errors=True)


@pytest.fixture
def use(call, environment, tmp_path):
    """Runs a shipped notebook, then an edited copy, and returns the place that the package is imported from."""

    def run():
        command, audit = environment / "bin" / "retinabook", ("run", "--profile", "smoke", "--only", "01")
        work = tmp_path / "work"
        work.mkdir()
        call(command, *audit, cwd=work)
        assert list(work.glob("outputs/smoke/figures/*.png"))
        call(command, "init", "mine", cwd=work)
        assert sorted(path.stem for path in work.glob("mine/notebooks/*")) == list(NOTEBOOKS)
        profile = work / "mine" / "params" / "smoke.yaml"
        profile.write_text(profile.read_text().replace("A few phantoms", "My edited copy"))
        call(command, *audit, "--out", work / "outputs" / "smoke", cwd=work / "mine")
        assert "My edited copy" in (work / "outputs/smoke/notebooks/01_data_audit.html").read_text("utf-8")
        place = call(
            environment / "bin" / "python", "-c", "import retinabook; print(retinabook.__file__)", cwd=work
        )
        return Path(place.strip())

    return run


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs(source, call, uv, snapshot, environment, use, tmp_path):
    if source == "wheel":
        call(uv, "build", "--out-dir", tmp_path / "dist", snapshot)  # By way of the source archive.
        (package,) = tmp_path.glob("dist/*.whl")
    else:
        package = f"git+{snapshot.as_uri()}"
    call(uv, "venv", "--no-project", "--python", sys.executable, environment)
    call(
        uv, "pip", "install", "--python", environment, "--constraint", snapshot / "requirements.lock", package
    )
    assert use().is_relative_to(environment)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_the_conda_environment_runs(call, snapshot, environment, use):
    create = ("micromamba", "create", "--yes", "--file", "environment.yml", "--prefix", environment)
    call(*create, cwd=snapshot)
    assert use().is_relative_to(snapshot)
    call(environment / "bin" / "python", "-c", "import keras; assert keras.ops.sum([1, 2]) == 3")
