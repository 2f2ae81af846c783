from pathlib import Path

import cv2
import numpy as np
import pytest

from retinabook.data.damage import DAMAGE, damaged
from retinabook.data.decoding import decode
from retinabook.data.preprocessing import prepare


def band(top, floor, gain, seed=0):
    """A scan of 400 × 600 px: 100 rows of tissue whose last 15 are bright, on noise."""
    scan = np.zeros((400, 600))
    scan[top : top + 100], scan[top + 85 : top + 100] = 0.45, 1
    return (
        (floor + gain * scan + np.random.default_rng(seed).normal(0, 4, scan.shape))
        .clip(0, 240)
        .astype(np.uint8)
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_scan_looks_the_same_at_any_depth_brightness_and_border(seed):
    rng = np.random.default_rng(seed)
    top = int(rng.integers(90, 260))
    scan = band(top, rng.uniform(10, 70), rng.uniform(90, 165), seed)
    cv2.fillPoly(scan, [np.array([[0, 0], [599, 0], [599, int(rng.integers(10, 60))], [0, 5]])], 255)
    scan[380:384, 20:60] = 235  # A scale bar.
    square, (left, upper, right, lower) = prepare(scan[..., None], "oct", 64)
    assert (left, right) == (0, 600)
    assert top - 25 < upper < top
    assert top + 100 < lower < top + 125
    assert np.abs(square.astype(int) - prepare(band(150, 20, 200)[..., None], "oct", 64)[0]).mean() < 10


@pytest.mark.parametrize("kind", ["noise", "contrast"])
def test_a_white_border_is_removed_when_it_is_no_longer_white(kind):
    scan = band(150, 20, 180)
    scan[:60] = 255
    box = prepare(scan[..., None], "oct", 64)[1]
    assert prepare(DAMAGE[kind](scan[..., None]), "oct", 64)[1] == pytest.approx(box, abs=8)


@pytest.mark.parametrize("surround", [0, 255])
def test_a_photograph_is_cropped_to_its_field_whatever_is_burnt_in(surround):
    photograph = np.full((400, 640, 3), surround, np.uint8)
    cv2.circle(photograph, (300, 210), 170, (150, 70, 30), -1)
    photograph[:20, :30] = 255 - surround
    assert prepare(photograph, "fundus", 64)[1] == pytest.approx((130, 40, 470, 380), abs=6)


@pytest.mark.parametrize("kind", ["resize", "oct", "fundus"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 900, 3), (200, 300, 3), (200, 300, 1)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_image_of_any_shape_is_kept_whole(kind, shape, level):
    square, box = prepare(np.full(shape, level, np.uint8), kind, 32)
    assert square.shape[:2] == (32, 32)
    assert box == (0, 0, shape[1], shape[0])


def test_damaged_copies_differ_from_their_originals_and_keep_their_labels(phantom_scans):
    two = phantom_scans.where(phantom_scans.manifest.index < 2)
    rows = damaged(two, list(DAMAGE)).manifest
    assert rows.label.tolist() == two.manifest.label.tolist() * len(DAMAGE)
    assert rows.hash.is_unique
    for row, original in zip(rows.itertuples(), list(two.manifest.path) * len(DAMAGE), strict=True):
        copy, source = decode(Path(row.path)), decode(Path(original))
        assert copy.shape == source.shape
        assert np.abs(copy.astype(int) - source).mean() > 1
