"""A map on the image that the user gave, and against the regions of that image."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.framing import TISSUE, Box, level_scan
from retinabook.data.phantoms.writing import MASKS
from retinabook.errors import RetinabookError

TOLERANCE = 15 / 224  # The pointing game's usual 15 pixels, as a share of the image's shorter side.
RIM = 0.03


def on_original(heat: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A square map put back through its crop. It is zero where the network saw nothing."""
    left, top, right, bottom = box
    placed = np.zeros(shape[:2], np.float32)
    placed[top:bottom, left:right] = cv2.resize(heat.astype(np.float32), (right - left, bottom - top))
    return placed


def retina_mask(pixels: np.ndarray) -> np.ndarray:
    """In each column of a B-scan, from its first tissue to its last, with a thin rim. Fluid counts as retina."""
    smooth = cv2.GaussianBlur(level_scan(pixels)[..., 0], (0, 0), len(pixels) / 100)
    _, labels, parts, _ = cv2.connectedComponentsWithStats((smooth > TISSUE * 220).astype(np.uint8))
    areas = np.r_[0, parts[1:, cv2.CC_STAT_AREA]]
    tissue = (areas > 0.1 * areas.max())[labels]
    band = np.maximum.accumulate(tissue) & np.maximum.accumulate(tissue[::-1])[::-1]
    return cv2.dilate(band.astype(np.uint8), np.ones((2 * round(RIM * len(pixels)) + 1, 1), np.uint8)) > 0


def share_outside(heat: np.ndarray, mask: np.ndarray) -> float:
    """The share of a map's positive weight that lies outside the mask. A blank map has none to share."""
    positive = heat.clip(min=0)
    return float(positive[~mask].sum() / positive.sum()) if positive.any() else np.nan


def points_at(heat: np.ndarray, mask: np.ndarray) -> float:
    """1 if the map's peak is on or near the mask, 0 if not or if it has no peak, and NaN for an empty mask."""
    if not mask.any():
        return np.nan
    if heat.max() <= 0:
        return 0
    plateau = np.argwhere(heat >= heat.max() * (1 - 1e-6))  # SHAP's peak is a block: take its middle.
    peak = plateau[np.linalg.norm(plateau - plateau.mean(axis=0), axis=1).argmin()]
    return float(np.linalg.norm(np.argwhere(mask) - peak, axis=1).min() <= TOLERANCE * min(mask.shape))


def lesion_masks(phantoms: Dataset, images: pd.Series) -> list[np.ndarray]:
    """Where each of these phantoms' lesions were drawn."""
    if not phantoms.synthetic:
        raise RetinabookError(f"{phantoms.title} has no lesion masks. Play the pointing game on phantoms.")
    paths = [Path(path) for path in phantoms.manifest.set_index("image").loc[images, "path"]]
    folder = next(parent for parent in paths[0].parents if (parent / MASKS).exists())
    with np.load(folder / MASKS) as masks:
        return [masks[path.relative_to(folder).as_posix()] > 0 for path in paths]
