"""What is refused before any training, and what the dry run says."""

import subprocess

import pytest

import retinabook
from retinabook.data.phantoms import write_phantoms
from retinabook.errors import RetinabookError
from retinabook.workbook import params
from retinabook.workbook.plan import plan
from retinabook.workbook.profile import NOTEBOOKS, load_profile
from retinabook.workbook.recipes import is_reduced, scaled_recipe
from retinabook.workbook.setup import Setup


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"profile": "smok"}, "Did you mean 'smoke'"),
        ({"changes": ["scaling.seed=[1]"]}, "no setting 'scaling.seed'. Did you mean 'seeds'"),
        ({"changes": ["cataract.split.fold=3"]}, "Did you mean 'folds'"),
        (
            {"changes": ["scaling.variants=[efficientnet-b9]"]},
            "no backbone named 'efficientnet-b9'. Did you mean",
        ),
        ({"changes": ["recipes.scratch.epoch=3"]}, "Did you mean 'epochs'"),
        ({"changes": ["recipes.scrach.epochs=3"]}, "matches no recipe"),
        ({"changes": ["recipes.scratch.size=64"]}, "at least 94 px"),
        ({"changes": ["neonet.untuned=[scratch-lenett]"]}, "Did you mean 'scratch-lenet'"),
        ({"changes": ["resamples=many"]}, "resamples: Input should be a valid integer"),
        ({"changes": ["resamples"]}, "KEY=VALUE"),
        ({"changes": ["scaling.seeds=[1,"]}, "not valid YAML"),
        ({"changes": ["max_images.kermanny=5"]}, "Did you mean 'kermany'"),
        ({"changes": ["weight_files.efficientnet-b0=absent.safetensors"]}, "not an existing"),
        ({"only": "02,12"}, "no notebook '12'"),
        ({"data": "."}, "would ignore DATA"),
        ({"profile": "local"}, "retinabook fetch kermany"),
        ({"profile": "local", "data": "."}, "retinabook fetch odir5k"),
    ],
)
def test_a_fault_is_refused_before_anything_runs(options, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RetinabookError, match=remedy):
        retinabook.run(**{"profile": "smoke"} | options)
    assert not list(tmp_path.iterdir())


def test_a_profile_file_extends_another(tmp_path):
    (tmp_path / "mine.yaml").write_bytes(
        b"\xef\xbb\xbfextends: local\r\nrecipes: {cataract: {learning_rate: 1e-4}}\r\n"
    )
    profile = load_profile(tmp_path / "mine.yaml", ["scaling.seeds=[1, 2]"])
    assert (profile.name, profile.scaling.seeds, profile.tuning.external) == ("mine", [1, 2], "mexico-dme")
    assert scaled_recipe("cataract-final-frozen", profile).stages[0].learning_rate == 1e-4
    assert scaled_recipe("scratch-neonet", profile).weights == "none"


@pytest.mark.parametrize(("name", "reduced"), [("paper", False), ("colab-t4", True), ("local", True)])
def test_only_the_paper_profile_trains_as_the_papers_did(name, reduced):
    profile = load_profile(name)
    assert {
        is_reduced(p.source, profile) for notebook in list(NOTEBOOKS)[1:5] for p in plan(profile, notebook)
    } == {reduced}


def test_the_dry_run_needs_no_data_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    retinabook.run("paper", dry_run=True)
    text = capsys.readouterr().out
    for words in (
        "EfficientNet-B7",
        "CustomCNN",
        "InceptionResNetV2",
        "Final Frozen",
        " days",
        "GB of memory",
    ):
        assert words in text
    assert not list(tmp_path.iterdir())


def test_downloads_fetches_only_a_missing_set(tmp_path, monkeypatch):
    fetched = []

    def fetch(name, data, say):
        fetched.append(write_phantoms(data, name, patients=4))

    monkeypatch.setattr("retinabook.data.fetching.fetch", fetch)
    sources = Setup.load("local", tmp_path / "data", tmp_path / "out", ["downloads=true"]).sources
    assert len(sources.open("csdi")) == len(sources.open("csdi")) > 0
    assert fetched == [tmp_path / "data" / "csdi"]


def test_make_clean_removes_caches_and_keeps_runs(tmp_path):
    for name in ("cache", "runs", "models"):
        (tmp_path / "outputs" / "demo" / name).mkdir(parents=True)
    subprocess.run(["make", "-f", params.SHIPPED / "Makefile", "clean"], cwd=tmp_path, check=True)
    assert {path.name for path in tmp_path.glob("outputs/demo/*")} == {"runs", "models"}
