import cv2
import numpy as np
import pytest
from skimage import data

from retinabook.data.quality import perception, piqe
from retinabook.errors import RetinabookError


@pytest.mark.parametrize(("name", "expected"), [("I04", 21.62), ("I06", 35.86), ("I08", 41.15)])
def test_matches_matlab_on_tid2013(samples, name, expected):
    rgb = cv2.imread(str(samples / "iqa" / f"{name}.bmp"))[..., ::-1]
    assert piqe(np.round(rgb @ [0.298936, 0.587043, 0.114021])) == pytest.approx(expected, abs=0.01)


def test_blur_and_noise_raise_it():
    sharp = data.camera()
    noisy = np.clip(sharp + np.random.default_rng(0).normal(0, 25, sharp.shape), 0, 255)
    assert piqe(sharp) + 15 < min(piqe(cv2.GaussianBlur(sharp, (0, 0), 2)), piqe(noisy))


@pytest.mark.parametrize("level", [0, 90, 255])
def test_a_flat_image_scores_worst(level):
    assert piqe(np.full((64, 64), level, np.uint8)) == 100


@pytest.mark.parametrize("seed", range(5))
def test_strips_type_and_scale_change_nothing(seed, monkeypatch):
    height, width = np.random.default_rng(seed).integers(5, 500, 2)
    image = data.camera()[-height:, -width:]
    score = piqe(image)
    assert 0 < score <= 100
    assert piqe(image[..., None]) == piqe(image.astype(np.uint16) * 256) == piqe(image / 256) == score
    monkeypatch.setattr(perception, "STRIP", 512)
    assert piqe(image) == pytest.approx(score)


def test_colour_is_refused():
    with pytest.raises(RetinabookError, match="Convert it to grey"):
        piqe(data.astronaut())
