from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from retinabook import plots
from retinabook.data.dataset import Dataset
from retinabook.evaluation.predictions import Predictions
from retinabook.explain import METHODS, explain_sample, heat_maps, scoring
from retinabook.models.backend import keras

SIZE, MARK = 48, 8
pytestmark = pytest.mark.filterwarnings("ignore:The structure of `inputs`")


def scans(count, seed):
    """A bright band in noise. All that tells the odd ones apart is a mark in their top left corner."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 30, (count, SIZE, SIZE, 1), np.uint8).repeat(3, axis=3)
    images[:, 26:38] += 70
    images[1::2, :MARK, :MARK] = 255
    return images, np.arange(count) % 2


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    layers, image = keras.layers, keras.Input((SIZE, SIZE, 3))
    x = layers.Conv2D(8, 4, strides=4, activation="relu")(layers.Rescaling(1 / 64, -1)(image))
    x = layers.Conv2D(16, 1, activation="relu")(x)
    model = keras.Model(image, layers.Dense(2)(layers.GlobalAveragePooling2D()(x)))
    model.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(*scans(256, 0), epochs=12, verbose=0)
    return model


@pytest.fixture(scope="module")
def cases(model, tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("marked"), scans(8, 1)[0][1::2]
    names = [f"{number}.png" for number in range(len(images))]
    for name, image in zip(names, images, strict=True):
        cv2.imwrite(str(folder / name), image)
    rows = pd.DataFrame({"image": names, "label": "B", "path": [folder / n for n in names], "frame": 0})
    logits = pd.DataFrame(np.asarray(model(np.float32(images))), columns=["logit_A", "logit_B"])
    predictions = Predictions(
        rows.join(logits).assign(run="r", model="m", group=names), ("A", "B"), "toy", ""
    )
    assert (predictions.predicted == 1).all()
    return explain_sample(model, Dataset("toy", rows, ("A", "B"), folder), predictions, evaluations=100)


def test_a_learnt_corner_mark_is_caught_by_every_method(cases):
    corner = np.zeros((SIZE, SIZE), bool)
    corner[:MARK, :MARK] = True
    hits = scoring.pointing_game(cases, [corner] * len(cases)).groupby("method")["value"].mean()
    assert (hits[list(METHODS)] == 1).all()
    assert hits["random"] < 1
    assert cases.maps["grad-cam"][:, corner].mean() > 3 * cases.maps["grad-cam"][:, ~corner].mean()


def test_weight_off_the_band_counts_as_outside_the_retina(cases):
    maps = np.zeros((len(cases), SIZE, SIZE))
    maps[:, 2, 2], maps[:, 32, 24] = 3, 1
    outside = scoring.outside_retina(replace(cases, maps={"grad-cam": maps}))
    assert outside.query("method == 'grad-cam'")["value"].tolist() == [0.75] * len(cases)


def test_the_maps_beat_a_random_one_at_deletion_and_insertion(model, cases):
    curves = scoring.curves(model, cases, steps=10)
    whole = curves.query("(measure == 'deletion' and share == 0) or (measure == 'insertion' and share == 1)")
    expected = cases.table.set_index("image").loc[whole["image"], "confidence"]
    np.testing.assert_allclose(whole["value"], expected, atol=1e-4)
    area = scoring.areas(curves).pivot_table("value", "method", "measure")
    assert area.loc["grad-cam", "deletion"] < area.loc["random", "deletion"]
    assert area.loc["grad-cam", "insertion"] > area.loc["random", "insertion"]
    assert len(plots.deletion_curves(curves, "Toy.").axes[0].lines) == len(METHODS) + 1


def test_randomised_weights_change_the_maps_and_are_put_back(model, cases):
    before = model.get_weights()
    likeness = scoring.randomisation(model, cases).pivot_table("value", "method", "measure")
    assert set(likeness.index) == set(METHODS)
    assert (likeness["random_all"] < 0.9).all()
    assert all(map(np.array_equal, before, model.get_weights()))
    again = heat_maps(model, cases.images, cases.targets, "score-cam")
    np.testing.assert_allclose(again, cases.maps["score-cam"], atol=1e-5)


def test_the_ranking_follows_each_measures_direction():
    values = {"shap": (0.5, 0.5), "random": (0, 1), "grad-cam": (0.2, 0.8)}
    rows = [
        (image, method, measure, value)
        for method, pair in values.items()
        for measure, value in zip(("deletion", "insertion"), pair, strict=True)
        for image in "ab"
    ]
    table = scoring.ranked(scoring.summarise(pd.DataFrame(rows, columns=scoring.COLUMNS)))
    assert list(table["Mean rank"].items()) == [("Grad-CAM", 1), ("SHAP", 2), ("Random map", "")]
    assert table.loc["Grad-CAM", "Deletion area ↓"] == "0.20 (0.20 to 0.20)"
