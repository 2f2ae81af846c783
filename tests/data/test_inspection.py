import hashlib
import os

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from retinabook.data import inspection, store
from retinabook.data.inspection import inspect, white_border
from retinabook.data.reading import read


@pytest.fixture
def scans(tmp_path):
    rng = np.random.default_rng(0)
    for index, shape in enumerate([(200, 300), (90, 60), (150, 150, 3), (140, 170)]):
        path = tmp_path / "scans" / "ab"[index % 2] / f"{index}.bmp"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 200, shape, dtype=np.uint8)).save(path)
    return tmp_path / "scans"


def forbid(*_, **__):
    raise AssertionError("decoded again")


def test_facts_match_the_files(scans, tmp_path):
    for row in read(scans, cache=tmp_path / "c").manifest.itertuples():
        content = (scans / row.image).read_bytes()
        assert (row.hash, row.bytes) == (hashlib.sha256(content).hexdigest(), len(content))
        with Image.open(scans / row.image) as image:
            assert (row.width, row.height, row.mode) == (*image.size, image.mode)


def test_nothing_is_decoded_twice_and_the_store_agrees(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(inspection, "FILES_PER_SHARD", 3)
    first = read(scans, cache=tmp_path / "c")
    expected = store.stored_images(first.manifest, 128, tmp_path / "other")
    monkeypatch.setattr(inspection, "frames", forbid)
    monkeypatch.setattr(store, "frames", forbid)
    second = read(scans, cache=tmp_path / "c")
    assert second.manifest.equals(first.manifest)
    assert all(np.array_equal(second.images(128)[row], expected[row]) for row in range(4))


def test_a_change_is_seen_though_size_and_time_are_the_same(scans, tmp_path):
    path = scans / "a/0.bmp"
    (before,), stat = inspect([str(path)], tmp_path / "c"), path.stat()
    Image.new("L", (300, 200), 255).save(path)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    (after,) = inspect([str(path)], tmp_path / "c")
    assert after.bytes == before.bytes and after.hash != before.hash
    assert (before.facts["white_border"][0], after.facts["white_border"][0]) == (0, 1)


def test_a_damaged_cache_is_rebuilt(scans, tmp_path):
    first = read(scans, cache=tmp_path / "c").manifest
    for path in (tmp_path / "c").rglob("*.npy"):
        path.write_bytes(b"")
    again = read(scans, cache=tmp_path / "c")
    assert again.manifest.equals(first) and len(again.images(128)) == 4


@pytest.mark.parametrize("seed", range(8))
def test_white_border_matches_connected_components(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 200, (496, 512, 1 + 2 * (seed % 2)), dtype=np.uint8)
    y, x = np.indices(pixels.shape[:2])
    pixels[y < rng.uniform(0, 0.2) * x - 20] = 252
    pixels[:, : rng.integers(0, 40)] = 255
    pixels[200:300, 200:300] = 255
    parts = ndimage.label(pixels.min(axis=2) >= 245)[0]
    edge = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    assert white_border(pixels) == pytest.approx(np.isin(parts, edge[edge > 0]).mean(), abs=0.004)
