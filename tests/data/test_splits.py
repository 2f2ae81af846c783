from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from retinabook.data.dataset import Dataset
from retinabook.data.reading import read_listing
from retinabook.data.splits import ROLES, pool, split
from retinabook.errors import RetinabookError


def cohort(tmp_path, patients=60, seed=0, name="clinic", **columns):
    """Rows without pixels: up to six images a patient, a few of them in a second class."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), random.integers(1, 7, patients))
    label = np.where(random.random(len(patient)) < 0.05, "A", np.array(list("ABCA"))[patient % 4])
    names = [f"{n}.png" for n in range(len(patient))]
    rows = pd.DataFrame({"image": names, "label": label, "patient": patient.astype(str)})
    rows = rows.assign(partition="", hash="").assign(**columns)
    return Dataset(name, rows, ("A", "B", "C"), tmp_path)


def pairs(*names):
    return pd.DataFrame(list(names), columns=["image", "other"])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("folds", [1, 4])
def test_no_patient_or_copy_is_on_two_sides_whatever_the_row_order(tmp_path, seed, folds):
    data = cohort(tmp_path, seed=seed)
    copies = pairs(*np.random.default_rng(seed).choice(data.manifest["image"], (8, 2)))
    result = split(data, folds=folds, seed=seed, copies=copies)
    for fold, table in result.table.merge(data.manifest).groupby("fold"):
        role = table.set_index("image")["role"]
        assert len(table) == len(data)
        assert table.groupby("patient")["role"].nunique().max() == 1
        assert role[copies["image"]].tolist() == role[copies["other"]].tolist()
        assert (result.counts(fold) > 0).all(axis=None)
    assert result.leak().tolist() == [0, 0, 0]
    shuffled = replace(data, manifest=data.manifest.sample(frac=1, random_state=seed))
    assert split(shuffled, folds=folds, seed=seed, copies=copies).table.equals(result.table)


def test_each_class_gets_its_shares_and_the_seed_matters(tmp_path):
    data = cohort(tmp_path, 400)
    counts = data.split(validation=0.2, test=0.1).counts()
    assert np.allclose(counts.div(counts.sum(axis=1), axis=0), [0.7, 0.2, 0.1], atol=0.01)
    first, second = (set(data.split(seed=seed).rows("test")["image"]) for seed in (0, 1))
    assert len(first & second) < 0.4 * len(first)


def test_folds_test_every_image_once(tmp_path):
    data = cohort(tmp_path)
    result = data.split(folds=5)
    tested = pd.concat(result.rows("test", fold) for fold in range(5))
    assert sorted(tested["image"]) == sorted(data.manifest["image"])
    assert result.protocol == "5 folds by patient"


def test_three_patients_a_class_reach_all_three_roles(tmp_path):
    data = cohort(tmp_path, 9, label=lambda rows: np.array(list("ABC"))[rows["patient"].astype(int) % 3])
    assert (data.split().counts() > 0).all(axis=None)


def test_a_split_by_image_reports_its_leak_and_keeps_the_true_groups(tmp_path):
    result = cohort(tmp_path).split("image")
    test, train = result.rows("test"), result.rows("train")
    assert result.leak()["patient"] == test["patient"].isin(train["patient"]).mean() > 0.5
    assert train["group"].nunique() == train["patient"].nunique()


def test_a_supplied_split_is_kept_and_its_validation_carved_by_patient(tmp_path):
    data = cohort(tmp_path, partition=lambda rows: np.where(rows.index % 5, "train", "test"))
    result = data.split("supplied")
    assert set(result.rows("test")["image"]) == set(data.manifest["image"][::5])
    assert set(result.rows("validation")["patient"]).isdisjoint(result.rows("train")["patient"])
    assert result.protocol == "supplied split, not patient-disjoint"


def test_a_held_out_site_takes_its_patients_out_of_training(tmp_path):
    data = cohort(tmp_path, site=lambda rows: np.where(rows.index % 9, "north", "south"))
    result = data.split("site", hold_out="south")
    test, rest = result.rows("test"), pd.concat([result.rows("train"), result.rows("validation")])
    assert set(test["image"]) == set(data.manifest["image"][::9])
    assert set(test["patient"]).isdisjoint(rest["patient"])
    assert len(test) + len(rest) + len(result.dataset.excluded) == len(data)


@pytest.mark.parametrize("column", ["group", "volume"])
def test_saved_groups_and_volumes_stay_whole_without_ids(tmp_path, column):
    data = cohort(tmp_path, **{column: lambda rows: rows["patient"], "patient": ""})
    result = data.split()
    sides = [set(data.manifest.set_index("image")[column][result.rows(role)["image"]]) for role in ROLES]
    assert sum(map(len, sides)) == 60
    assert result.protocol == "split by copy, not patient-disjoint"
    assert np.isnan(result.leak()["patient"])


def test_one_missing_id_is_admitted(tmp_path):
    data = cohort(tmp_path, patient=lambda rows: rows["patient"].mask(rows.index == 0, ""))
    assert all("not patient-disjoint" in data.split(by).protocol for by in ("patient", "image"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "patients"}, "Did you mean 'patient'"),
        ({"by": "supplied"}, "no partitions"),
        ({"by": "device", "hold_out": "x"}, "no device column"),
        ({"by": "site", "hold_out": "nort"}, "Did you mean 'north'"),
        ({"by": "site", "hold_out": "north"}, "nothing for train"),
        ({"hold_out": "north"}, "hold_out names"),
        ({"validation": 0.5, "test": 0.5}, "not usable shares"),
        ({"folds": 70}, "nothing for test"),
    ],
)
def test_an_impossible_split_names_its_cause(tmp_path, options, message):
    with pytest.raises(RetinabookError, match=message):
        split(cohort(tmp_path, site="north"), **options)


def test_pooling_keeps_names_and_ids_apart(tmp_path):
    first, second = cohort(tmp_path), cohort(tmp_path, label=lambda rows: rows["label"].str.lower(), site="x")
    both = pool("both", [first, replace(second, classes=("a", "b", "c"))])
    assert both.manifest["image"].is_unique
    assert both.manifest["patient"].nunique() == 120
    assert set(both.manifest["label"]) == set(both.classes) == {"A", "B", "C"}
    assert set(both.manifest["site"]) == {"", "x"}


def test_a_split_of_kermany_v3_by_image_leaks_99_percent(samples, tmp_path):
    rows = read_listing(samples / "listings" / "kermany_v3.csv.gz").assign(hash="")
    data = Dataset("v3", rows, ("CNV", "DME", "DRUSEN", "NORMAL"), tmp_path)
    assert data.split("image", validation=0.2, test=0.1).leak()["patient"] == pytest.approx(0.99, abs=0.006)
    assert data.split("supplied").leak()["patient"] == data.split().leak()["patient"] == 0
