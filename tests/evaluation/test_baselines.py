from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from retinabook import evaluation
from retinabook.data.dataset import Dataset
from retinabook.data.splits import Split
from retinabook.errors import RetinabookError


def split_of(labels, folds=1, **columns):
    """Every fourth image is test, starting at the fold's number."""
    names = [f"{i:04}" for i in range(len(labels))]
    manifest = pd.DataFrame({"image": names, "label": labels, "patient": names, **columns})
    roles = [np.where(np.arange(len(names)) % 4 == fold, "test", "train") for fold in range(folds)]
    table = pd.concat(
        pd.DataFrame({"image": names, "fold": fold, "role": role, "group": names})
        for fold, role in enumerate(roles)
    )
    dataset = Dataset("eyes", manifest, ("Normal", "Mild", "Severe"), Path())
    return Split(dataset, table, folds, "by patient", pd.DataFrame())


def values(predictions):
    return evaluation.score(predictions, resamples=20).set_index("metric")["value"]


def test_the_majority_comes_from_training_rows():
    baseline = evaluation.majority_baseline(split_of(["Normal", "Mild", "Mild", "Normal"] * 5))
    assert baseline.models == ["Always Mild"]
    assert values(baseline)["accuracy"] == 0


def test_the_majority_baseline_is_at_chance_over_folds():
    labels = np.random.default_rng(0).choice(["Normal", "Severe"], 200, p=[0.8, 0.2])
    found = values(evaluation.majority_baseline(split_of(labels, 4)))
    assert found["accuracy"] == pytest.approx(np.mean(labels == "Normal"))
    assert found[["auc", "balanced_accuracy", "kappa", "mcc"]].tolist() == pytest.approx([0.5, 0.5, 0, 0])


def test_a_planted_shortcut_is_found_and_noise_is_not():
    random = np.random.default_rng(0)
    kind = random.integers(3, size=600)
    split = split_of(
        np.array(["Normal", "Mild", "Severe"])[kind],
        4,
        width=np.array([512, 750, 750])[kind],
        mode=np.array(["L", "L", "RGB"])[kind],
        age=random.choice(["", "50", "61", "72.5"], 600),
    )
    assert values(evaluation.covariate_baseline(split, ["width", "mode"], "Size"))["accuracy"] == 1
    assert values(evaluation.covariate_baseline(split, ["age"], "Age"))["auc"] == pytest.approx(0.5, abs=0.07)
    with pytest.raises(RetinabookError, match="Did you mean 'width'"):
        evaluation.covariate_baseline(split, ["widht"], "Size")


def test_test_labels_change_no_covariate_prediction():
    age = np.random.default_rng(0).uniform(30, 90, 200)
    labels = np.where(age > 60, "Severe", "Normal")
    changed = np.where(np.arange(200) % 4 == 0, "Mild", labels)
    one, two = (
        evaluation.covariate_baseline(split_of(each, age=age), ["age"], "Age") for each in (labels, changed)
    )
    np.testing.assert_array_equal(one.logits, two.logits)
    assert values(one)["accuracy"] > 0.95
