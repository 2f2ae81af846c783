"""One pass over the files: hash each, decode it whole, note its facts and store its small version."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from retinabook.data import dicom
from retinabook.data.cache import ArrayCache
from retinabook.data.decoding import UnreadableImage, check_file_size, explained, frames
from retinabook.data.preprocessing import resize
from retinabook.data.store import REVISION, image_store, in_threads
from retinabook.files import checksum, need_room

SIZE = 128
NEAR_WHITE = 245
FILES_PER_SHARD = 4096
FACTS = np.dtype([("width", "i4"), ("height", "i4"), ("mode", "U8"), ("white_border", "f8")])


@dataclass(frozen=True, slots=True)
class Inspected:
    """What one file holds: a `FACTS` record per frame, or none and a `fault`."""

    hash: str = ""
    bytes: int = 0
    facts: np.ndarray = field(default_factory=lambda: np.empty(0, FACTS))
    header: dicom.Header | None = None
    fault: str = ""

    def frame_hash(self, frame: int) -> str:
        return self.hash if len(self.facts) == 1 else f"{self.hash}#{frame}"


def inspect(paths: Sequence[str], cache: Path) -> list[Inspected]:
    """Every file is hashed on every call, and decoded only if the cache has not seen its content."""
    known = ArrayCache(cache / "facts" / str(REVISION))
    store = image_store(SIZE, cache)
    known.refresh()
    need_room(store.folder, (len(paths) - known.count) * SIZE**2)
    results: list[Inspected] = []
    with tqdm(
        total=len(paths), desc="Reading images", unit=" files", delay=2, leave=False, disable=None
    ) as bar:
        for start in range(0, len(paths), FILES_PER_SHARD):
            results += _inspect_batch(paths[start : start + FILES_PER_SHARD], known, store, bar)
    return results


def white_border(pixels: np.ndarray) -> float:
    """The share of an image that is near-white and connected to its edge, measured on a 256 px grid."""
    grid = cv2.resize(pixels, (256, 256), interpolation=cv2.INTER_NEAREST_EXACT)
    channels = pixels.shape[2]
    white = cv2.inRange(grid, (NEAR_WHITE,) * channels, (255,) * channels)
    framed = cv2.copyMakeBorder(white, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=255)
    filled = cv2.floodFill(framed, None, (0, 0), 0)[0]
    return (filled - (framed.size - white.size)) / white.size


def _inspect_batch(paths: Sequence[str], known: ArrayCache, store: ArrayCache, bar: tqdm) -> list[Inspected]:
    results: list[Inspected] = []
    new: dict[str, np.ndarray] = {}

    def small_images() -> Iterator[tuple[str, np.ndarray]]:
        for result, images in in_threads(lambda path: _inspect_file(Path(path), known), paths, chunk=64):
            results.append(result)
            bar.update()
            if images and result.hash not in new:
                new[result.hash] = result.facts
                yield from ((result.frame_hash(frame), image) for frame, image in enumerate(images))

    known.refresh()
    store.add(small_images())
    known.add(new.items())
    return results


def _inspect_file(path: Path, known: ArrayCache) -> tuple[Inspected, list[np.ndarray]]:
    try:
        with explained(path):
            size = check_file_size(path)
            content = checksum(path)
            header = dicom.header(path) if dicom.is_dicom(path) else None
        if (facts := known.find(content)) is not None:
            return Inspected(content, size, facts.copy(), header), []
        records, images = [], []
        for frame in frames(path):
            height, width, _ = frame.pixels.shape
            records.append((width, height, frame.mode, white_border(frame.pixels)))
            images.append(resize(frame.pixels, SIZE))
    except UnreadableImage as error:
        return Inspected(fault=error.cause), []
    return Inspected(content, size, np.array(records, FACTS), header), images
