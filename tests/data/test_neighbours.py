import numpy as np

from retinabook.data import neighbours as search
from retinabook.data.landmarks import LENGTH, SIGNS, UNIT


def test_noisy_and_mirrored_twins_meet_through_both_levels_of_clusters(monkeypatch):
    monkeypatch.setattr(search, "LEAF", 64)
    monkeypatch.setattr(search, "BRANCHES", 8)
    random = np.random.default_rng(0)
    first = random.normal(size=(100, 20, LENGTH))
    mirror = random.integers(4, size=100)
    both = np.concatenate([first, (first + 0.25 * random.normal(size=first.shape)) * SIGNS[mirror, None]])
    patterns = np.rint(UNIT * both / np.linalg.norm(both, axis=2, keepdims=True)).astype(np.int8)
    found = search.neighbours(patterns)
    twin = 4 * np.arange(2000).reshape(100, 20) + mirror[:, None]
    assert (found[100:] == twin[..., None]).any(axis=2).mean() > 0.8
    assert not (found // 4 // 20 == np.arange(200)[:, None, None]).any()
