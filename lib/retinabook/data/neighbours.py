"""Approximate nearest neighbours among millions of patterns, mirrored or not, at near-linear cost."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from retinabook.data.landmarks import SIGNS, UNIT
from retinabook.data.store import in_threads

LEAF = 512
BRANCHES = 256
PROBES = 2
NEAREST = 2
LIKENESS = 0.7


def neighbours(patterns: np.ndarray) -> np.ndarray:
    """For (images, count, length) patterns, like patterns in other images: (images, count, slots).

    Each is `4 * (image * count + pattern) + mirror`, or -1. Patterns are clustered twice over, join
    the two nearest clusters each time, and are compared only within the resulting leaves.
    """
    images, count, length = patterns.shape
    flat = patterns.reshape(-1, length)
    found = np.full((len(flat), PROBES * PROBES, NEAREST), -1, dtype=np.int32)
    used = np.flatnonzero(flat.any(axis=1)).astype(np.int32)

    def search(cluster: tuple[np.ndarray, np.ndarray, np.ndarray]) -> None:
        members, probe, mirror = cluster
        vectors = flat[members] * SIGNS[mirror]
        for leaf, inner in _leaves(vectors):
            partners, close = _nearest(vectors[leaf], members[leaf] // count)
            code = 4 * members[leaf][partners] + (mirror[leaf][partners] ^ mirror[leaf, None])
            found[members[leaf], probe[leaf] * PROBES + inner] = np.where(close, code, -1)

    clusters = list(_clusters(flat, used, min(BRANCHES, 1 + len(used) // (2 * LEAF)), SIGNS))
    # The products are small, so one cluster per core beats sharing each product between cores.
    with threadpool_limits(1, user_api="blas"):
        done = in_threads(search, clusters)
        list(tqdm(done, "Matching landmarks", len(clusters), delay=2, leave=False, disable=None))
    return found.reshape(images, count, -1)


def _leaves(vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    everyone = np.arange(len(vectors))
    if len(vectors) <= 2 * LEAF:
        yield everyone, np.zeros_like(everyone)
        return
    for leaf, probe, _ in _clusters(vectors, everyone, PROBES * len(vectors) // LEAF, SIGNS[:1]):
        # Only a pattern that many images share, such as a logo, overfills a leaf.
        for start in range(0, len(leaf), 4 * LEAF):
            yield leaf[start : start + 4 * LEAF], probe[start : start + 4 * LEAF]


def _nearest(vectors: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    likeness = vectors @ vectors.T.copy()
    np.putmask(likeness, owners[:, None] == owners, 0)
    partners, scores = _best(likeness, NEAREST)
    return partners, scores > LIKENESS * UNIT**2


def _best(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest few columns and their scores, which are overwritten. Much faster than a partition."""
    rows, columns, values = np.arange(len(scores)), [], []
    for _ in range(count):
        columns.append(scores.argmax(axis=1))
        values.append(scores[rows, columns[-1]])
        scores[rows, columns[-1]] = -np.inf
    return np.stack(columns, axis=1), np.stack(values, axis=1)


def _clusters(
    vectors: np.ndarray, members: np.ndarray, count: int, signs: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each cluster's members, which of their choices it was, and the mirror that brought them nearest."""
    if not len(members):
        return
    centres = _centres(vectors, members, count, signs)
    choices = np.empty((len(members), PROBES), dtype=np.int32)
    for start in range(0, len(members), 1024):
        block = vectors[members[start : start + 1024]].astype(np.float32)
        choices[start : start + 1024] = _best(block @ centres, PROBES)[0]
    cluster, mirror = np.divmod(choices.ravel(), len(signs))
    order = np.argsort(cluster.astype(np.uint16), kind="stable")
    for entries in np.split(order, np.cumsum(np.bincount(cluster))[:-1]):
        if len(entries):
            yield (
                members[entries // PROBES],
                (entries % PROBES).astype(np.int8),
                mirror[entries].astype(np.int8),
            )


def _centres(vectors: np.ndarray, members: np.ndarray, count: int, signs: np.ndarray) -> np.ndarray:
    """Spherical k-means on a sample. Columns hold each centre in each mirror."""

    def mirrored(centres: np.ndarray) -> np.ndarray:
        unit = centres / np.linalg.norm(centres, axis=1, keepdims=True)
        return (unit[:, None] * signs).reshape(-1, vectors.shape[1]).T.copy()

    sample = vectors[np.random.default_rng(0).choice(members, 32 * count)].astype(np.float32)
    centres = sample[:count].copy()
    for _ in range(3):
        cluster, mirror = np.divmod((sample @ mirrored(centres)).argmax(axis=1), len(signs))
        centres *= 0.1
        np.add.at(centres, cluster, sample * signs[mirror])
    return mirrored(centres)
