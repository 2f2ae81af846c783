import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinabook.data.phantoms import FAULTS, MARKER, MASKS, NAMES, fundus_sets, write_phantoms
from retinabook.data.reading import open_set
from retinabook.errors import RetinabookError
from retinabook.files import checksum


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantoms")
    for name in NAMES:
        write_phantoms(folder, name, patients=40)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def images(folder):
    return {name: hash_ for name, hash_ in contents(folder).items() if name.endswith(("jpg", "jpeg", "png"))}


def faults(folder, *kinds):
    return [fault for fault in json.loads((folder / FAULTS).read_text()) if fault["kind"] in kinds]


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [
        ("kermany", {"CNV", "DME", "DRUSEN", "NORMAL"}, 88),
        ("oct-c8", {"AMD", "CNV", "DR", "NORMAL"}, 88),
        ("mexico-dme", {"DME", "NORMAL"}, 81),
        ("odir5k", {"Normal", "Cataract"}, 72),
        ("csdi", {"Normal", "Mild", "Moderate", "Severe"}, 59),
    ],
)
def test_the_real_readers_read_them(data, tmp_path, name, classes, count):
    dataset = open_set(name, data, cache=tmp_path)
    assert dataset.synthetic
    assert set(dataset.manifest["label"]) == classes
    assert len(dataset) == count
    assert dataset.has_patients == (name not in ("oct-c8", "csdi"))
    assert set(dataset.manifest["image"]) <= set(np.load(data / name / MASKS).files)


@pytest.mark.parametrize(
    ("name", "table"),
    [("odir5k", "full_df.csv"), ("csdi", "CSDI_annotations.csv"), ("mexico-dme", "OCT.csv")],
)
def test_tables_have_the_real_columns_and_types(data, samples, name, table):
    ours, real = pd.read_csv(data / name / table), pd.read_csv(samples / name / table)
    assert list(ours.dtypes.items()) == list(real.dtypes.items())


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_decides_every_byte(tmp_path, name):
    first, again, other = (
        write_phantoms(tmp_path / folder, name, patients=3, seed=seed)
        for folder, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert contents(first) == contents(again)
    assert not set(images(first).values()) & set(images(other).values())


@pytest.mark.parametrize("name", NAMES)
def test_every_image_has_a_mask_of_its_size(data, name):
    masks = np.load(data / name / MASKS)
    assert set(masks.files) == set(images(data / name))
    for image in masks.files:
        with Image.open(data / name / image) as file:
            assert masks[image].shape == file.size[::-1]
        assert masks[image].dtype == bool


@pytest.mark.parametrize("name", NAMES)
def test_the_only_identical_files_are_the_planted_ones(data, name):
    hashes, planted = images(data / name), faults(data / name, "exact_duplicate", "label_conflict")
    assert all(hashes[fault["image"]] == hashes[fault["other"]] for fault in planted)
    assert len(hashes) - len(set(hashes.values())) == len(planted)


def test_kermany_has_copies_across_patients_and_labels(data):
    def differences(kind):
        pairs = [
            (re.split("[/-]", fault["image"]), re.split("[/-]", fault["other"]))
            for fault in faults(data / "kermany", kind)
        ]
        return {("label",) * (a[1] != b[1]) + ("patient",) * (a[2] != b[2]) for a, b in pairs}

    assert differences("exact_duplicate") == {(), ("patient",)}
    assert differences("label_conflict") == {("label", "patient")}
    assert differences("patient_in_two_classes") == {("label",)}
    assert differences("near_duplicate") == {()}


def test_oct_c8_leaks_and_gives_labels_away_as_the_real_set_does(data, tmp_path):
    rows = open_set("oct-c8", data, cache=tmp_path).manifest.set_index("image")
    assert (pd.crosstab(rows["label"], rows["partition"])[["train", "validation", "test"]] > 0).all(axis=None)
    assert set(rows.loc[rows["mode"] == "RGB", "label"]) == {"AMD", "DR"}
    for fault in faults(data / "oct-c8", "near_duplicate", "exact_duplicate"):
        assert rows.loc[fault["other"], "partition"] == "train" != rows.loc[fault["image"], "partition"]
    # Kermany's phantoms hold the shared scans whatever their number of patients.
    kermany = images(write_phantoms(tmp_path, "kermany", patients=9, scans_per_patient=1))
    ours, shared = images(data / "oct-c8"), faults(data / "oct-c8", "shared_with_kermany")
    assert len(shared) == 3
    assert all(ours[fault["image"]] == kermany[fault["other"]] for fault in shared)


def test_odir_gives_patient_labels_to_clear_eyes_and_cataract_to_older_patients():
    table = fundus_sets.odir5k(fundus_sets.Cohort(200, 2, 0)).tables["full_df.csv"]
    assert table["C"].mean() == 0.2
    assert set(table.loc[table["C"] == 1, "labels"]) == {"['C']", "['N']"}
    assert 5 < table.groupby("C")["Patient Age"].mean().diff()[1] < 15


def test_many_patients_keep_distinct_names():
    table = fundus_sets.csdi(fundus_sets.Cohort(800, 2, 0)).tables["CSDI_annotations.csv"]
    assert table["id"].is_unique
    assert table["score"].between(0, 10).all()


def test_the_same_request_writes_nothing_and_another_replaces_the_set(tmp_path):
    folder = write_phantoms(tmp_path, "kermany", patients=4)
    assert "synthetic" in (folder / MARKER).read_text()
    (folder / "witness").touch()
    assert (write_phantoms(tmp_path, "kermany", patients=4, scans_per_patient=2.0) / "witness").exists()
    write_phantoms(tmp_path, "kermany", patients=4, scans_per_patient=1.5)
    assert not (folder / "witness").exists()
    assert len(images(folder)) == 6


def test_a_folder_without_the_marker_is_left_alone(tmp_path):
    (tmp_path / "kermany").mkdir()
    (tmp_path / "kermany" / "real.jpeg").write_bytes(b"scan")
    with pytest.raises(RetinabookError, match="may hold real data"):
        write_phantoms(tmp_path, "kermany", patients=4)
    assert list(contents(tmp_path / "kermany")) == ["real.jpeg"]


def test_a_failure_while_drawing_keeps_the_old_set(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    before = contents(write_phantoms(tmp_path, "odir5k", patients=2))
    monkeypatch.setattr(fundus_sets, "photograph", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_phantoms(tmp_path, "odir5k", patients=3)
    assert contents(tmp_path / "odir5k") == before
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["odir5k"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kermani", {"patients": 4}, "Did you mean 'kermany'"),
        ("csdi", {"patients": 0}, "at least 1"),
        ("csdi", {"patients": 4, "scans_per_patient": float("nan")}, "at least 1"),
        ("csdi", {"patients": 4, "seed": -1}, "seed"),
        ("kermany", {"patients": 10**9}, "at most 200,000"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(tmp_path, name, options, message):
    with pytest.raises(RetinabookError, match=message):
        write_phantoms(tmp_path, name, **options)
    assert not list(tmp_path.iterdir())
