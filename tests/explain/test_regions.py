from pathlib import Path

import numpy as np
import pytest

from retinabook.data.decoding import decode
from retinabook.data.preprocessing import prepare
from retinabook.explain.regions import lesion_masks, on_original, points_at, retina_mask, share_outside


@pytest.mark.parametrize("seed", range(5))
def test_a_spot_returns_to_its_place_through_the_crop(seed):
    rng = np.random.default_rng(seed)
    top, row, column = rng.integers(20, 200), rng.integers(10, 70), rng.integers(20, 480)
    scan = np.full((320, 500, 1), 10, np.uint8)
    scan[top : top + 80] = 100
    scan[top + row - 4 : top + row + 5, column - 4 : column + 5] = 130
    square, box = prepare(scan, "oct", 128)
    assert box[3] - box[1] < 160
    placed = on_original(square[..., 0] > np.median(square) + 20, box, scan.shape)
    np.testing.assert_allclose(np.argwhere(placed > 0.5).mean(axis=0), [top + row, column], atol=3)


def test_the_retina_takes_in_fluid_and_leaves_out_a_white_border():
    scan = np.full((200, 300, 1), 10, np.uint8)
    scan[80:140], scan[100:120, 100:160], scan[:25] = 150, 10, 255
    mask = retina_mask(scan)
    assert mask[80:140, 5:-5].all()
    assert not mask[:65].any()
    heat = np.zeros((200, 300))
    heat[5, :3], heat[110, 130], heat[190] = 1, 1, -1
    assert share_outside(heat, mask) == 0.75


def test_pointing_takes_a_blocks_middle_and_a_blank_map_misses():
    heat, mask = np.zeros((2, 100, 100))
    heat[:60, :60] = mask[30, 30] = 1
    assert [points_at(each, mask > 0) for each in (heat, heat[::-1, ::-1], 0 * heat)] == [1, 0, 0]
    assert np.isnan(points_at(heat, mask > 1))


def test_phantom_lesions_lie_in_the_retina_that_is_found(phantom_scans):
    rows = phantom_scans.manifest
    masks = lesion_masks(phantom_scans, rows["image"])
    inside = [retina_mask(decode(Path(path)))[mask] for path, mask in zip(rows["path"], masks, strict=True)]
    assert np.concatenate(inside).mean() > 0.95
