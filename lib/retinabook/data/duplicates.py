"""Which images are copies of one another, byte for byte or after editing."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd
from tqdm import tqdm

from retinabook.data import landmarks, store
from retinabook.data.alignment import Match, Overlay, confirm, overlays
from retinabook.data.cache import ArrayCache, Rows
from retinabook.data.dataset import Dataset
from retinabook.data.neighbours import neighbours
from retinabook.files import fingerprint

T = TypeVar("T")
REVISION = 4
PAIR = np.dtype(
    [("rows", "i8", 2), ("mirror", "i1"), ("matrix", "f4", (2, 3)), ("detail", "f4"), ("retake", "?")]
)
MIRRORED = ("", "mirrored", "mirrored top to bottom", "turned upside down")


def find_copies(dataset: Dataset) -> pd.DataFrame:
    """Pairs of copies, as `kind` (`exact_duplicate` or `near_duplicate`), `image`, `other` and `detail`.

    Byte-identical files are each paired with the first by name, which stands for them in near pairs.
    """
    rows = dataset.manifest[dataset.manifest["hash"] != ""].sort_values("image")
    first = rows.groupby("hash")["image"].transform("first")
    exact = pd.DataFrame({"kind": "exact_duplicate", "image": rows["image"], "other": first})
    exact = exact[exact["image"] != exact["other"]].assign(detail="identical bytes")
    if rows.empty:  # A listing has no content to compare.
        return exact
    near = _near_copies(dataset, rows.drop_duplicates("hash").sort_values("hash"))
    return pd.concat([exact, near], ignore_index=True)


def _near_copies(dataset: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    aspects = (rows["width"] / rows["height"]).to_numpy(dtype=float)
    cache = ArrayCache(dataset.cache / f"copies-{REVISION}-{store.REVISION}")
    key = fingerprint(rows["hash"].tolist())
    found = cache.get([key], lambda _: [_search(dataset.images(landmarks.SIZE, rows), aspects)])[0]
    # One patient's retakes are separate scans. Under two ids, or none, they show that the person is the same.
    first, second = rows["patient"].to_numpy(dtype=object)[found["rows"]].T
    found = found[~(found["retake"] & (first == second) & (first != ""))]
    names = np.sort(rows["image"].to_numpy(dtype=object)[found["rows"]], axis=1)
    details = [_describe(pair, aspects[pair["rows"][0]]) for pair in found]
    pairs = {"kind": "near_duplicate", "image": names[:, 1], "other": names[:, 0], "detail": details}
    return pd.DataFrame(pairs, dtype=str).sort_values(["image", "other"])


def _search(images: Rows, aspects: np.ndarray) -> np.ndarray:
    """One `PAIR` record for each two images that match."""
    places = np.empty((len(images), landmarks.COUNT, 2), np.float16)
    patterns = np.empty((len(images), landmarks.COUNT, landmarks.LENGTH), np.int8)

    def describe(index: int) -> None:
        places[index], patterns[index] = landmarks.landmarks(images[index], aspects[index])

    def verify(index: int) -> list[Match | None]:
        return [confirm(images[index], images[each.other], each) for each in overlays(index, near, places)]

    _for_each(describe, len(images), "Finding landmarks")
    near = neighbours(patterns)
    pairs = _same_pixels(images)
    for index, matches in enumerate(_for_each(verify, len(images), "Checking copies")):
        for match in filter(None, matches):
            pair = frozenset((index, match.overlay.other))
            if pair not in pairs or pairs[pair]["retake"]:
                pairs[pair] = _record(index, match)
    return np.array(list(pairs.values()), PAIR)


def _for_each(work: Callable[[int], T], count: int, doing: str) -> list[T]:
    results = store.in_threads(work, range(count))
    return list(tqdm(results, doing, count, unit=" images", delay=2, leave=False, disable=None))


def _same_pixels(images: Rows) -> dict[frozenset[int], np.ndarray]:
    """One picture saved in two lossless formats is a copy, even if it has no landmarks."""
    first: dict[bytes, int] = {}
    pairs = {}
    for index in range(len(images)):
        other = first.setdefault(hashlib.sha256(images[index].tobytes()).digest(), index)
        if other != index:
            pairs[frozenset((index, other))] = _record(index, Match(Overlay(other, 0, np.eye(2, 3)), 1.0))
    return pairs


def _record(index: int, match: Match) -> np.ndarray:
    overlay = match.overlay
    return np.array(
        ((index, overlay.other), overlay.mirror, overlay.matrix, match.detail, match.retake), PAIR
    )


def _describe(pair: np.void, aspect: float) -> str:
    matrix = pair["matrix"]
    degrees = abs(np.degrees(np.arctan2(matrix[1, 0] / aspect, matrix[1, 1])))
    centre = np.full(2, (landmarks.SIZE - 1) / 2)
    moved = np.abs(np.diag(matrix) - 1).max() > 0.025 or np.abs(matrix @ (*centre, 1) - centre).max() > 1.5
    changes = [
        MIRRORED[pair["mirror"]],
        f"rotated {degrees:.0f}°" if degrees >= 1 else "",
        "cropped or shifted" * bool(moved),
    ]
    edit = ", ".join(filter(None, changes)) or "re-encoded, resized or retouched"
    return f"{'perhaps a retake' if pair['retake'] else edit}; fine detail correlates at {pair['detail']:.2f}"
