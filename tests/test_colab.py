"""The set-up cell, retinabook.colab and the address script, with stand-ins for pip and google.colab."""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from retinabook import colab
from retinabook.errors import RetinabookError
from retinabook.workbook.execution import check_parameters
from retinabook.workbook.profile import NOTEBOOKS, load_profile

ROOT = Path(__file__).resolve().parents[1]


def cells(name="01_data_audit", root=ROOT):
    return nbformat.read(root / "notebooks" / f"{name}.ipynb", 4).cells


def set_up(**parameters):
    _, defaults, cell, *_ = cells()
    names = {}
    exec(defaults.source, names)
    names |= parameters
    exec(cell.source, names)
    return names


@pytest.fixture
def session(monkeypatch, tmp_path):
    """Colab in an empty folder. It records what is mounted and what pip is asked."""
    seen = SimpleNamespace(mounts=[], pip=[], pins=[], status=0)

    def mount(place):
        seen.mounts.append(place)
        Path(place, "MyDrive", "project").mkdir(parents=True)
        Path(place, "MyDrive", "project", "pyproject.toml").touch()

    def run(command, **options):
        assert command[:4] == [sys.executable, "-m", "pip", "install"] and not options.get("shell")
        seen.pip.append([str(word) for word in command[4:]])
        if command[4] == "--constraint":
            seen.pins = Path(command[5]).read_text().split()
        return SimpleNamespace(returncode=seen.status, stdout="the cause", stderr=b"the cause")

    stand_in = SimpleNamespace(drive=SimpleNamespace(mount=mount))
    monkeypatch.setitem(sys.modules, "google.colab", stand_in)
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.chdir(tmp_path)
    return seen


@pytest.fixture
def uninstalled(monkeypatch):
    found = metadata.distributions
    monkeypatch.setattr(
        metadata, "distributions", lambda **by: iter(()) if by.get("name") == "retinabook" else found(**by)
    )


def test_every_notebook_has_the_same_set_up():
    assert len({cells(name)[2].source for name in NOTEBOOKS}) == 1
    for name in NOTEBOOKS:
        check_parameters(ROOT / "notebooks" / f"{name}.ipynb", {"PROJECT": "", "DRIVE": ""})
        assert len({cell.id for cell in cells(name)}) == len(cells(name))


def test_outside_colab_the_cell_does_nothing(session, monkeypatch):
    monkeypatch.delitem(sys.modules, "google.colab")
    names = set_up(PROFILE="local", PROJECT="retinabook", DRIVE="drive/MyDrive/runs")
    assert (names["DATA"], names["OUT"], names["SET"], session.mounts, session.pip) == (
        None,
        None,
        [],
        [],
        [],
    )


def test_the_module_needs_only_the_standard_library():
    bare = [sys.executable, "-S", "-E", "-c", "import retinabook.colab"]
    assert subprocess.run(bare, cwd=ROOT / "lib").returncode == 0


@pytest.mark.parametrize(
    "project", ["", "retinabook", "--upgrade", "drive/MyDrive/absent", "me@host:a/b.git"]
)
def test_a_name_never_reaches_pip(session, uninstalled, project):
    with pytest.raises(ValueError, match="Set PROJECT"):
        set_up(PROJECT=project)
    assert session.pip == []


@pytest.mark.parametrize("prefix", ["", "git+"])
def test_an_address_is_installed_through_git(session, uninstalled, prefix):
    set_up(PROJECT=f"{prefix}https://example.org/a/b@v1")
    assert (session.pip, session.mounts) == ([["--no-deps", "git+https://example.org/a/b@v1"]], [])


def test_a_folder_is_installed_by_its_whole_path(session, uninstalled, tmp_path):
    set_up(PROJECT="drive/MyDrive/project", DRIVE="drive/MyDrive/runs")
    assert session.pip == [["--no-deps", str(tmp_path / "drive/MyDrive/project")]]
    assert session.mounts == ["drive"]


def test_failures_of_pip_give_its_reason(session, uninstalled):
    session.status = 1
    with pytest.raises(RuntimeError, match="the cause"):
        set_up(PROJECT="https://example.org/a/b")
    with pytest.raises(RetinabookError, match=r"(?s)Restart the session.*the cause"):
        colab.install(["absent"])


def test_running_the_cell_again_changes_nothing(session, tmp_path):
    drive = tmp_path / "drive" / "MyDrive" / 'runs: #1 "é"'
    first = set_up(PROFILE="colab-t4", DRIVE=str(drive), SET=["resamples=7"])
    profile = load_profile("colab-t4", first["SET"])
    assert (Path(profile.mirror), profile.downloads, profile.resamples) == (drive, True, 7)
    assert (first["DATA"], first["OUT"]) == (str(tmp_path / "data"), None)
    kept = {name: first[name] for name in ("PROFILE", "DATA", "OUT", "SET", "DRIVE")}
    again = set_up(**kept)
    assert {name: again[name] for name in kept} == kept
    assert (len(session.mounts), session.pip) == (1, [])


def test_phantoms_and_the_users_own_choices_are_left_alone(session):
    assert colab.arrange("demo", None, None, [], "") == (None, None, [])
    assert colab.arrange("local", "scans", "out", "resamples=7", "") == ("scans", "out", ["resamples=7"])
    assert not load_profile("local", colab.arrange("local", None, None, ["downloads=false"], "")[2]).downloads


def test_only_runs_go_to_drive(session, tmp_path, monkeypatch):
    with pytest.raises(RetinabookError, match="not on Drive"):
        set_up(DRIVE="MyDrive/runs")
    with pytest.raises(RetinabookError, match="Give that folder as DRIVE"):
        set_up(DRIVE="drive/MyDrive/runs", OUT="drive/MyDrive/out")
    monkeypatch.chdir("drive/MyDrive/project")
    data, out, _ = colab.arrange("local", None, None, [], "")
    assert (data, out) == (str(Path.home() / "data"), str(Path.home() / "outputs" / "local"))


def test_only_what_is_missing_is_asked_for(monkeypatch):
    wanted = ["numpy>=2", "pandas>=999", "absent", "jupyterlab>=999", "absent-too; extra == 'dev'"]
    assert colab.missing(wanted) == ["pandas>=999", "absent"]
    monkeypatch.setattr(colab, "EQUIVALENTS", {"absent": ("numpy",)})
    assert colab.missing(["absent>=2", "absent>=999"]) == ["absent>=999"]


def test_colabs_libraries_and_imported_ones_are_held(session):
    colab.install(["absent"])
    assert session.pip[0][2:] == ["absent"]
    for name in ("tensorflow", "keras", "numpy", "pandas", "scikit-learn", "nbformat"):
        assert f"{name}=={metadata.version(name)}" in session.pins
    assert not any(pin.startswith("jupyterlab==") for pin in session.pins)


@pytest.fixture
def address(tmp_path):
    """Runs the script in a copy of the project, and returns its result and every file's text."""
    for part in ("notebooks", "scripts"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(ROOT / "README.md", tmp_path)

    def run(url):
        script = tmp_path / "scripts" / "address.py"
        done = subprocess.run([sys.executable, script, url], capture_output=True, text=True)
        files = [tmp_path / "README.md", *tmp_path.glob("notebooks/*")]
        return done, {path.name: path.read_text(encoding="utf-8") for path in files}

    return run


def test_an_address_is_written_once_and_can_be_changed(address, tmp_path):
    done, first = address("https://github.com/some-one/eyes.git")
    assert done.returncode == 0, done.stderr
    for name in NOTEBOOKS:
        opening, parameters, *rest = cells(name, tmp_path)
        link = f"(https://colab.research.google.com/github/some-one/eyes/blob/main/notebooks/{name}.ipynb)"
        assert opening.source.count(link) == first["README.md"].count(link) == 1
        assert re.search(r'^PROJECT = "https://github.com/some-one/eyes"$', parameters.source, re.MULTILINE)
        assert rest == cells(name)[2:]
    _, moved = address("https://github.com/other/place@v1.0")
    assert all("some-one" not in text and "/other/place/blob/v1.0/" in text for text in moved.values())
    assert address("https://github.com/some-one/eyes/")[1] == first


@pytest.mark.parametrize(
    "url", ["", "https://example.org/a/b", "https://github.com/a/b/tree/main", 'https://github.com/a/b"']
)
def test_a_bad_address_changes_nothing(address, url):
    done, texts = address(url)
    assert done.returncode == 1
    assert "https://github.com/OWNER/REPOSITORY" in done.stderr
    assert texts["README.md"] == (ROOT / "README.md").read_text(encoding="utf-8")


def test_a_readme_without_markers_changes_nothing(address, tmp_path):
    (tmp_path / "README.md").write_text("# No markers")
    done, texts = address("https://github.com/some-one/eyes")
    assert done.returncode == 1
    assert "<!-- colab -->" in done.stderr
    assert not any("some-one" in text for text in texts.values())
