"""Images decoded and resized once, kept as memory-mapped uint8 and named by their content."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from retinabook.data.cache import ArrayCache, Rows
from retinabook.data.decoding import UnreadableImage, frames
from retinabook.data.preprocessing import as_rgb, prepare
from retinabook.errors import RetinabookError
from retinabook.files import checksum
from retinabook.recipe import Preprocessing

T = TypeVar("T")
R = TypeVar("R")
REVISION = 1
CHECKSUM_DIGITS = 64


def in_threads(work: Callable[[T], R], items: Sequence[T], chunk: int = 256) -> Iterator[R]:
    """`map` on every core, in order, with at most `chunk` results in memory."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(items), chunk):
            yield from pool.map(work, items[start : start + chunk])


def each_image(rows: pd.DataFrame, work: Callable[[np.ndarray], R]) -> Iterator[R]:
    """`work` on each manifest row's pixels, in order. Neighbouring rows of one volume share a pass over its file."""

    hashes = dict(zip(map(Path, rows["path"]), rows["hash"], strict=True))

    def one_file(place: tuple[Path, list[int]]) -> list[R]:
        path, wanted = place
        first, kept = min(wanted), set(wanted)
        span = zip(range(first, max(wanted) + 1), frames(path, first), strict=False)
        done = {number: work(frame.pixels) for number, frame in span if number in kept}
        if len(done) < len(kept):
            raise UnreadableImage(path, f"it has no frame {max(wanted)}")
        _check_unchanged(path, hashes[path])
        return [done[number] for number in wanted]

    runs = groupby(zip(rows["path"], rows["frame"], strict=True), key=lambda place: place[0])
    places = [(Path(path), [frame for _, frame in run]) for path, run in runs]
    for results in in_threads(one_file, places, chunk=max(256 * len(places) // max(len(rows), 1), 2)):
        yield from results


def _check_unchanged(path: Path, image_hash: str) -> None:
    """Or the new pixels would be stored under the old content's name. Damaged copies have shorter names."""
    content = image_hash.partition("#")[0]
    if len(content) == CHECKSUM_DIGITS and checksum(path) != content:
        raise RetinabookError(f"{path} has changed since its data set was read. Run again to read it afresh.")


def image_store(size: int, cache: Path, kind: Preprocessing = "resize") -> ArrayCache:
    return ArrayCache(cache / "images" / f"{kind}-{size}px-{REVISION}")


def stored_images(rows: pd.DataFrame, size: int, cache: Path, kind: Preprocessing = "resize") -> Rows:
    """The manifest rows' images, each (size, size, 1) if grey and (size, size, 3) otherwise."""

    def prepared(absent: list[int]) -> Iterator[np.ndarray]:
        return each_image(rows.iloc[absent], lambda pixels: prepare(pixels, kind, size)[0])

    return image_store(size, cache, kind).get(rows["hash"].tolist(), prepared)


def in_colour(images: Rows) -> np.ndarray:
    """Stored images as one RGB batch."""
    return np.stack([as_rgb(images[row]) for row in range(len(images))])
