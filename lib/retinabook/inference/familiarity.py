"""How unlike its training images an image is to a model: by its colour, and by its embedding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from retinabook.data.preprocessing import resize

COMPONENTS = 48
FITTED_IMAGES = 3000
CLIP = 4  # Standard deviations, so that a few restless channels can't decide a distance.
FLAT_LEVELS = 6
COLOURFUL, GREY = 0.2, 0.01
# An image is unusual beyond this share of the validation images, and of another kind at this multiple of their
# 90th percentile. Other scanners' images lie between the two.
UNUSUAL_QUANTILE = 0.99
OTHER_KIND = 2.7
# A re-encoded or resized copy lies this much nearer to its original than validation images lie to any.
COPY_SHARE = 0.6


def appearance(pixels: np.ndarray) -> tuple[float, float]:
    """An image's range of grey levels, and the median saturation of its lit part."""
    small = resize(pixels, 64).astype(np.float32)
    bright, dim = small.max(axis=2), small.min(axis=2)
    lit = bright >= max(bright.max() / 4, 1)
    saturation = np.median(1 - dim[lit] / bright[lit]) if lit.any() else 0
    return float(np.ptp(np.percentile(bright, [1, 99]))), float(saturation)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A Gaussian fitted to the training embeddings: a few principal axes, and one variance for all the rest.

    `limits` holds the distances at which an image is unusual, of another kind, and a copy.
    `saturation` holds the training images' lowest and highest.
    """

    mean: np.ndarray
    spread: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    limits: np.ndarray
    saturation: np.ndarray

    @classmethod
    def fit(cls, train: np.ndarray, validation: np.ndarray, saturations: np.ndarray) -> Self:
        sample = train[:: -(-len(train) // FITTED_IMAGES)].astype(np.float32)
        mean, spread = sample.mean(axis=0), sample.std(axis=0)
        spread += 0.1 * np.median(spread) + 1e-6
        standard = ((sample - mean) / spread).clip(-CLIP, CLIP)
        values, vectors = np.linalg.eigh(standard @ standard.T)
        kept = np.argsort(values)[::-1][: max(min(COMPONENTS, len(sample) // 4, sample.shape[1] // 2), 1)]
        values = np.maximum(values[kept], 1e-6)
        axes = standard.T @ vectors[:, kept] / np.sqrt(values)
        saturation = np.array([saturations.min(), saturations.max()])
        found = cls(mean, spread, np.ascontiguousarray(axes), values / len(sample), np.zeros(3), saturation)
        distances = found.distance(validation)
        nearest = nearest_distance(found.sketch(validation), found.sketch(sample))
        other_kind = OTHER_KIND * np.quantile(distances, 0.9)
        unusual = min(np.quantile(distances, UNUSUAL_QUANTILE, method="weibull"), other_kind)
        return replace(found, limits=np.array([unusual, other_kind, COPY_SHARE * np.quantile(nearest, 0.05)]))

    def distance(self, embeddings: np.ndarray) -> np.ndarray:
        """The mean square of what the principal axes leave unexplained."""
        standard = self._standard(embeddings)
        return ((standard**2).sum(axis=1) - ((standard @ self.axes) ** 2).sum(axis=1)) / standard.shape[1]

    def sketch(self, embeddings: np.ndarray) -> np.ndarray:
        """A few numbers for each image, enough to recognise a copy of it."""
        return (self._standard(embeddings) @ self.axes / np.sqrt(self.variances)).astype(np.float32)

    def _standard(self, embeddings: np.ndarray) -> np.ndarray:
        return ((embeddings - self.mean) / self.spread).clip(-CLIP, CLIP)

    def wrong_kind(self, contrast: float, saturation: float, distance: float) -> str:
        """Why an image should get no label, or nothing."""
        if contrast < FLAT_LEVELS:
            return "blank image"
        if saturation > self.saturation[1] + COLOURFUL and self.saturation[1] < COLOURFUL:
            return "wrong kind of image: in colour, and the training images were grey"
        if saturation < GREY < self.saturation[0]:
            return "wrong kind of image: grey, and the training images were in colour"
        return "" if distance <= self.limits[1] else "wrong kind of image: far from every training image"


def nearest_distance(sketches: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From each sketch to the nearest known one."""
    lengths, nearest = (known**2).sum(axis=1), []
    for start in range(0, len(sketches), 256):
        part = sketches[start : start + 256]
        nearest.append((lengths - 2 * part @ known.T).min(axis=1) + (part**2).sum(axis=1))
    return np.sqrt(np.maximum(np.concatenate(nearest), 0))
