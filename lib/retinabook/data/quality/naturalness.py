"""NIQE: Mittal, Soundararajan and Bovik, "Making a 'completely blind' image quality analyzer", 2013."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from scipy.special import gamma

from retinabook.data.quality.contrast import as_plane, blocks, normalised
from retinabook.errors import RetinabookError

BLOCK = 96
SMALLEST = 2 * BLOCK
FEATURES = 36
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # Keys's cubic, widened against aliasing

# A generalised Gaussian's shape is looked up from E[|x|]² / E[x²], which rises with it.
SHAPES = np.arange(200, 10_001) / 1000
RATIOS = gamma(2 / SHAPES) ** 2 / (gamma(1 / SHAPES) * gamma(3 / SHAPES))
RATIO_EDGES = (RATIOS[1:] + RATIOS[:-1]) / 2


@dataclass(frozen=True, eq=False)
class Pristine:
    """The mean and covariance of the 36 block features in images taken to be good."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, features: Iterable[np.ndarray]) -> "Pristine":
        pooled = np.concatenate([np.empty((0, FEATURES)), *features])
        if len(pooled) <= FEATURES:
            raise RetinabookError(
                f"NIQE's pristine model needs more than {FEATURES} blocks of {BLOCK} px that are not flat, "
                f"and the reference images have {len(pooled)}. Give more, a larger size, or a model file."
            )
        return cls(pooled.mean(axis=0), np.cov(pooled, rowvar=False))

    def distance(self, features: np.ndarray) -> float:
        if len(features) < 2:
            return float("nan")
        gap = self.mean - features.mean(axis=0)
        spread = (self.covariance + np.cov(features, rowvar=False)) / 2
        return float(np.sqrt(gap @ np.linalg.lstsq(spread, gap)[0]))


def niqe(grey: np.ndarray, pristine: Pristine) -> float:
    """How far an image of 0 to 255 lies from the pristine ones. NaN unless two blocks hold some detail."""
    return pristine.distance(block_features(grey))


def fit_pristine(images: Iterable[np.ndarray]) -> Pristine:
    """Fit on every block that is not flat.

    The paper keeps each image's sharpest blocks, but in a fundus photograph those show the field's rim.
    """
    return Pristine.of(map(block_features, images))


def read_pristine(path: Path) -> Pristine:
    """LIVE's model of natural photographs, from `modelparameters.mat` in its NIQE release."""
    try:
        with Path(path).open("rb") as file:
            saved = loadmat(file)
        return Pristine(
            saved["mu_prisparam"].reshape(FEATURES), saved["cov_prisparam"].reshape(FEATURES, FEATURES)
        )
    except (OSError, KeyError, ValueError, IndexError, NotImplementedError, MatReadError) as error:
        raise RetinabookError(
            f"{path} is not a readable NIQE model with mu_prisparam and cov_prisparam ({error}). "
            "Name LIVE's modelparameters.mat, or no file to fit a model on the reference images."
        ) from error


def block_features(grey: np.ndarray) -> np.ndarray:
    """(blocks, 36): 18 features at full size and 18 at half. Flat blocks have none, and are left out."""
    plane = as_plane(grey)
    height, width = plane.shape
    if min(height, width) < SMALLEST:
        raise RetinabookError(
            f"NIQE compares blocks of {BLOCK} px, and an image of {width}×{height} px has too few. "
            f"Use at least {SMALLEST} px each way."
        )
    plane = plane[: height - height % BLOCK, : width - width % BLOCK].astype(np.float64)
    half = cv2.sepFilter2D(plane, -1, HALVING, HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)[
        ::2, ::2
    ]
    features = np.hstack([_scale_features(plane, BLOCK), _scale_features(half, BLOCK // 2)])
    return features[np.isfinite(features).all(axis=1)]


def _scale_features(plane: np.ndarray, side: int) -> np.ndarray:
    tiles = blocks(normalised(plane).astype(np.float32), side)
    shape, left, right = _fit_asymmetric(tiles)
    columns = [shape, (left + right) / 2]
    for offset in NEIGHBOURS:
        shape, left, right = _fit_asymmetric(tiles * np.roll(tiles, offset, axis=(1, 2)))
        columns += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
    return np.column_stack(columns)


def _fit_asymmetric(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's asymmetric generalised Gaussian, by moments: its shape, and its left and right scales."""
    values = tiles.reshape(len(tiles), -1)
    above = np.maximum(values, 0)
    sides = np.stack([above - values, above])
    energy = np.vecdot(sides, sides).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        left, right = np.sqrt(energy / (sides > 0).sum(axis=2, dtype=np.int32))
        skew = left / right
        ratio = sides.sum(axis=2).sum(axis=0) ** 2 / (energy.sum(axis=0) * values.shape[1])
        ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = SHAPES[np.searchsorted(RATIO_EDGES, ratio)]
    scale = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * scale, right * scale
