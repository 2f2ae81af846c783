"""Damaged copies of a data set, made at source resolution, to see what a model's score depends on."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from retinabook.data.dataset import Dataset
from retinabook.data.store import each_image
from retinabook.errors import RetinabookError, suggest
from retinabook.files import fingerprint, kept, need_room

REVISION = 1


def _noise(pixels: np.ndarray) -> np.ndarray:
    grain = np.random.default_rng(zlib.crc32(pixels.tobytes())).standard_normal(
        (*pixels.shape[:2], 1), np.float32
    )
    return (pixels + 25 * grain).clip(0, 255).astype(np.uint8)


def _blur(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), 0.006 * pixels.shape[0])


def _contrast(pixels: np.ndarray) -> np.ndarray:
    return pixels // 2 + 60


def _scale(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    squeeze = np.array([[1, 0, 0], [0, 0.65, 0.175 * height]])
    return cv2.warpAffine(pixels, squeeze, (width, height))


def _jpeg(pixels: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 10])[1], cv2.IMREAD_UNCHANGED)


# Gaussian noise of 25 grey levels; a blur of 0.6% of the height; half the contrast on a raised floor;
# the height squeezed to 65%; and JPEG at quality 10.
DAMAGE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "noise": _noise,
    "blur": _blur,
    "contrast": _contrast,
    "scale": _scale,
    "jpeg": _jpeg,
}


def _copies(dataset: Dataset, kind: str) -> list[Path]:
    rows = dataset.manifest
    folder = dataset.cache / "damaged" / fingerprint(REVISION, kind, rows["hash"].tolist())
    paths = [folder / f"{number}.tif" for number in range(len(rows))]

    def make() -> None:
        need_room(folder, int((rows["width"].astype(int) * rows["height"]).sum()))
        folder.mkdir()
        for path, pixels in zip(paths, each_image(rows, DAMAGE[kind]), strict=True):
            Image.fromarray(np.squeeze(pixels)).save(path)

    kept(folder, make)
    return paths


def damaged(dataset: Dataset, kinds: Sequence[str]) -> Dataset:
    """Every image once for each kind. A copy's name is its kind, a slash, and its original's name."""
    if unknown := [kind for kind in kinds if kind not in DAMAGE]:
        raise RetinabookError(f"There is no damage named '{unknown[0]}'. {suggest(unknown[0], DAMAGE)}")
    rows = pd.concat([dataset.manifest.assign(condition=kind) for kind in kinds], ignore_index=True)
    names = [fingerprint(REVISION, *pair) for pair in zip(rows["hash"], rows["condition"], strict=True)]
    paths = [path for kind in kinds for path in _copies(dataset, kind)]
    changed = {"hash": names, "path": list(map(str, paths)), "frame": 0}
    return replace(dataset, manifest=rows.assign(**changed, image=rows["condition"] + "/" + rows["image"]))
