import cv2
import numpy as np
import pandas as pd
import pytest

from retinabook import plots
from retinabook.data.dataset import Dataset
from retinabook.errors import RetinabookError
from retinabook.evaluation.predictions import Predictions
from retinabook.explain import explain_cases, heat_maps
from retinabook.explain.cases import choose_cases, sample_cases
from retinabook.models.backend import keras

NAMES = [f"{number}.png" for number in range(7)]
LABELS = list("AAAAABB")
MARGINS = [1, 2, 3, -1, -4, -2, -2]  # A's logit; B's is zero.


@pytest.fixture
def predictions():
    table = pd.DataFrame(
        {"run": "r", "model": "m", "image": NAMES, "label": LABELS, "logit_A": MARGINS, "logit_B": 0}
    )
    return Predictions(table, ("A", "B"), "toy", "by patient")


@pytest.fixture
def dataset(tmp_path):
    for number, name in enumerate(NAMES):
        image = np.full((16, 16), number, np.uint8)
        image[8:, 8:] = 255 if number != 5 else number
        cv2.imwrite(str(tmp_path / name), image)
    paths = [str(tmp_path / name) for name in NAMES]
    manifest = pd.DataFrame({"image": NAMES, "label": LABELS, "path": paths, "frame": 0, "hash": NAMES})
    return Dataset("toy", manifest[::-1], ("A", "B"), tmp_path / "cache")


@pytest.fixture(scope="module")
def model():
    image = keras.Input((16, 16, 3))
    features = keras.layers.Conv2D(2, 1, kernel_initializer="ones")(image)
    pooled = keras.layers.GlobalAveragePooling2D()(features)
    return keras.Model(image, keras.layers.Dense(2, kernel_initializer="ones")(pooled))


@pytest.mark.parametrize("seed", range(3))
def test_the_rule_picks_typical_successes_and_the_worst_errors_in_any_order(predictions, seed):
    shuffled = Predictions(predictions.table.sample(frac=1, random_state=seed), ("A", "B"), "toy", "")
    assert choose_cases(shuffled)["image"].tolist() == ["1.png", "5.png"]
    assert choose_cases(shuffled, per_class=5, wrong=True)["image"].tolist() == ["4.png", "3.png"]


def test_a_sample_takes_the_classes_in_turn_and_each_patient_once(predictions):
    table = predictions.table.assign(group=list("ppqqrst"))
    first, second = (
        sample_cases(Predictions(table.sample(frac=1, random_state=seed), ("A", "B"), "toy", ""), 9)
        for seed in range(2)
    )
    assert first.equals(second)
    assert "".join(first["label"]) == "ABABA"
    assert table.set_index("image").loc[first["image"], "group"].is_unique


def test_cases_hold_their_own_images_and_flag_blank_maps(model, dataset, predictions):
    cases = explain_cases(model, dataset, predictions)
    assert cases.images[:, 0, 0, 0].tolist() == [1, 5]
    np.testing.assert_array_equal(cases.maps["grad-cam"], heat_maps(model, cases.images, [0, 1]))
    assert cases.summary()[["maps", "blank"]].to_numpy().tolist() == [[2, 1]]
    figure = plots.heat_map_panels(cases)
    assert [text.get_text()[:9] for axis in figure.axes for text in axis.texts] == ["Blank map"]
    assert "toy, by patient, n = 7" in figure.get_supxlabel()


def test_classes_without_an_error_are_named(model, dataset, predictions):
    cases = explain_cases(model, dataset, predictions, wrong=True)
    assert "No wrong prediction for B." in plots.heat_map_panels(cases).get_supxlabel().replace("\n", " ")
    perfect = explain_cases(
        model, dataset, predictions.where(predictions.truth == predictions.predicted), wrong=True
    )
    assert plots.heat_map_panels(perfect).axes[0].texts[0].get_text() == "The model made no wrong prediction."


def test_several_models_are_refused(model, dataset, predictions):
    predictions.table.loc[0, "model"] = "other"
    with pytest.raises(RetinabookError, match=r"predictions\.of"):
        explain_cases(model, dataset, predictions)
