import numpy as np
import pytest
from scipy import ndimage

from retinabook.recipe import Augmentation
from retinabook.training.augmentation import DRAWS, augment, fixed_draws

LIMITS = Augmentation(flip=True, rotation=90, translation=0.25, zoom=0.5, contrast=0.5)


@pytest.fixture(params=[1, 3])
def image(request):
    return np.random.default_rng(0).integers(70, 180, (32, 32, request.param), dtype=np.uint8)


def changed(image, position=0, draw=0):
    return augment(image, LIMITS, np.eye(DRAWS)[position] * draw)[..., : image.shape[2]]


def test_each_change_alone(image):
    assert np.array_equal(changed(image), image)
    assert np.array_equal(changed(image, 0, 1), image[:, ::-1])
    assert np.array_equal(changed(image, 1, 1), np.rot90(image))
    assert np.array_equal(changed(image, 2, 1), ndimage.shift(image, (0, 8, 0), order=0, mode="reflect"))
    assert np.array_equal(changed(image, 3, -1), ndimage.shift(image, (-8, 0, 0), order=0, mode="reflect"))
    mean = image.mean(axis=(0, 1))
    assert np.abs(changed(image, 5, 1) - ((image - mean) * 1.5 + mean)).max() <= 0.501


def test_zoom_keeps_the_centre():
    square = np.zeros((64, 64, 1), np.uint8)
    square[24:40, 24:40] = 255
    zoomed = changed(square, 4, 1)[..., 0]
    assert (zoomed > 127).sum() == 24 * 24
    assert ndimage.center_of_mass(zoomed) == pytest.approx((31.5, 31.5), abs=0.05)


def test_fixed_views_belong_to_the_image():
    assert not fixed_draws("a", 0).any()
    assert np.array_equal(fixed_draws("a", 1), fixed_draws("a", 1))
    assert not np.array_equal(fixed_draws("a", 1), fixed_draws("b", 1))
    assert [fixed_draws("a", view)[0] > 0 for view in range(4)] == [False, True, False, True]
