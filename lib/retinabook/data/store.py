"""Images decoded and resized once, kept as memory-mapped uint8 and named by their content."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from retinabook.data.cache import ArrayCache, Rows
from retinabook.data.decoding import decode
from retinabook.data.preprocessing import prepare
from retinabook.recipe import Preprocessing

T = TypeVar("T")
R = TypeVar("R")
REVISION = 1


def in_threads(work: Callable[[T], R], items: Sequence[T], chunk: int = 256) -> Iterator[R]:
    """`map` on every core, in order, with at most `chunk` results in memory."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(items), chunk):
            yield from pool.map(work, items[start : start + chunk])


def image_store(size: int, cache: Path, kind: Preprocessing = "resize") -> ArrayCache:
    return ArrayCache(cache / "images" / f"{kind}-{size}px-{REVISION}")


def stored_images(rows: pd.DataFrame, size: int, cache: Path, kind: Preprocessing = "resize") -> Rows:
    """The manifest rows' images, each (size, size, 1) if grey and (size, size, 3) otherwise."""
    paths, frames = rows["path"].tolist(), rows["frame"].tolist()

    def prepared(position: int) -> np.ndarray:
        return prepare(decode(Path(paths[position]), frames[position]), kind, size)[0]

    store = image_store(size, cache, kind)
    return store.get(rows["hash"].tolist(), lambda absent: in_threads(prepared, absent))
