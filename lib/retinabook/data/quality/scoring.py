"""NIQE and PIQE for every image of a data set."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.decoding import decode
from retinabook.data.preprocessing import resize
from retinabook.data.quality.naturalness import BLOCK, SMALLEST, Pristine, block_features, read_pristine
from retinabook.data.quality.perception import piqe
from retinabook.data.store import in_threads
from retinabook.errors import RetinabookError

LARGEST = 4096
BLACK = 10


def quality_scores(
    dataset: Dataset, *, reference: pd.DataFrame | None = None, size: int = 288, pristine: Path | None = None
) -> pd.DataFrame:
    """`image`, `label`, `niqe` and `piqe`, in grey at `size` px square. Both scores depend on that size.

    NIQE's pristine model is read from the file `pristine`, or else fitted on the manifest rows `reference`.
    """
    if not SMALLEST <= size <= LARGEST:
        raise RetinabookError(
            f"Image quality can't be scored at a size of {size} px: NIQE compares blocks of {BLOCK} px. "
            f"Use a size from {SMALLEST} to {LARGEST}, best a multiple of {BLOCK}."
        )
    if reference is None and not pristine:
        raise RetinabookError(
            "NIQE needs good images to compare with. Give reference rows, or a pristine file."
        )
    measured: dict[str, tuple[np.ndarray, float]] = {}

    def measure(rows: pd.DataFrame) -> list[tuple[np.ndarray, float]]:
        new = rows[~rows["hash"].isin(measured)].drop_duplicates("hash")
        sources = list(zip(new["path"], new["frame"], strict=True))
        measured.update(zip(new["hash"], in_threads(lambda at: _measure(*at, size), sources), strict=True))
        return [measured[key] for key in rows["hash"]]

    model = read_pristine(pristine) if pristine else Pristine.of(found for found, _ in measure(reference))
    results = measure(dataset.manifest)
    return dataset.manifest[["image", "label"]].assign(
        niqe=[model.distance(features) for features, _ in results], piqe=[score for _, score in results]
    )


def _measure(path: str, frame: int, size: int) -> tuple[np.ndarray, float]:
    pixels = decode(Path(path), frame)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.shape[2] == 3 else pixels[..., 0]
    square = resize(_without_margins(grey), size)
    return block_features(square), piqe(square)


def _without_margins(grey: np.ndarray) -> np.ndarray:
    """Cut black margins, whose width says nothing of quality. A small label in one does not hold it."""
    lit = grey > BLACK
    counts = lit.sum(axis=1), lit.sum(axis=0)
    rows, columns = (np.flatnonzero(count > 0.15 * count.max()) for count in counts)
    return grey[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else grey
