from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from retinabook.data.phantoms import write_phantoms
from retinabook.data.quality import quality_scores
from retinabook.data.reading import open_set
from retinabook.errors import RetinabookError


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quality")
    write_phantoms(folder, "odir5k", patients=40)
    return open_set("odir5k", folder, cache=folder / "cache")


def normals(dataset):
    return dataset.manifest[dataset.manifest["label"] == "Normal"][::2]


def test_haze_raises_niqe(eyes):
    scores = quality_scores(eyes, reference=normals(eyes), size=192)
    assert list(scores) == ["image", "label", "niqe", "piqe"]
    assert scores["image"].equals(eyes.manifest["image"])
    assert roc_auc_score(eyes.manifest["eye_label"] == "Cataract", scores["niqe"]) > 0.85


def test_niqe_needs_a_reference_or_a_file(eyes):
    with pytest.raises(RetinabookError, match="reference rows, or a pristine file"):
        quality_scores(eyes)


def test_only_the_reference_decides_the_model(eyes):
    whole = quality_scores(eyes, reference=normals(eyes), size=192)
    part = quality_scores(eyes.where(eyes.manifest.index < 5), reference=normals(eyes), size=192)
    pd.testing.assert_frame_equal(part, whole[:5])


def test_black_margins_change_nothing_and_a_black_image_has_no_niqe(eyes, tmp_path):
    pixels = cv2.imread(eyes.manifest["path"][0])
    variants = {"plain": pixels, "wide": np.pad(pixels, ((7, 7), (90, 60), (0, 0))), "black": pixels * 0}
    rows = pd.DataFrame({"image": list(variants), "label": "Normal", "hash": list(variants), "frame": 0})
    rows["path"] = [str(tmp_path / f"{name}.png") for name in variants]
    for path, variant in zip(rows["path"], variants.values(), strict=True):
        cv2.imwrite(path, variant)
    scores = quality_scores(replace(eyes, manifest=rows), reference=normals(eyes), size=192)
    plain, wide, black = scores[["niqe", "piqe"]].to_numpy()
    assert wide == pytest.approx(plain)
    assert black == pytest.approx([np.nan, 100], nan_ok=True)


def test_a_small_size_and_an_empty_reference_are_refused(eyes):
    with pytest.raises(RetinabookError, match=r"size of 96 px.*from 192"):
        quality_scores(eyes, reference=normals(eyes), size=96)
    with pytest.raises(RetinabookError, match="reference images have 0"):
        quality_scores(eyes, reference=eyes.manifest[:0], size=192)


@pytest.mark.parametrize("model", [None, "iqa/modelparameters.mat"])
def test_both_scores_rise_with_csdis_cataract_score(samples, tmp_path, model):
    photographs = open_set("csdi", samples, cache=tmp_path)
    scores = quality_scores(
        photographs, reference=normals(photographs), size=288, pristine=model and samples / model
    )
    correlation = scores[["niqe", "piqe"]].corrwith(photographs.manifest["score"], method="spearman")
    assert (correlation > 0.5).all()
