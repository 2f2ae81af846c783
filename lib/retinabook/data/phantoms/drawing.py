"""What both kinds of phantom are made of: an image with its mask, smooth noise, and altered copies."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Drawing:
    """uint8 pixels, grey (H, W) or RGB (H, W, 3), and a boolean (H, W) mask of the lesions."""

    pixels: np.ndarray
    mask: np.ndarray


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], grain: tuple[float, float]) -> np.ndarray:
    """Noise of about unit spread, with blobs `grain` pixels high and wide."""
    coarse = rng.standard_normal((int(shape[0] / grain[0]) + 2, int(shape[1] / grain[1]) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def ripple(rng: np.random.Generator, x: np.ndarray, length: float) -> np.ndarray:
    """A random curve of about unit spread that turns once in `length`, defined at any `x`."""
    waves = rng.uniform(0.3, 1.5, (5, 1)) * 2 * np.pi / length
    return np.sin(waves * x + rng.uniform(0, 2 * np.pi, (5, 1))).sum(axis=0) * 0.63


def altered(drawing: Drawing, *, mirror: bool = False, degrees: float = 0, gain: float = 1) -> Drawing:
    """The same picture, noise included, as a publisher's augmentation leaves it."""
    height, width = drawing.mask.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)

    def moved(image: np.ndarray) -> np.ndarray:
        turned = cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return cv2.flip(turned, 1) if mirror else turned

    pixels = cv2.convertScaleAbs(moved(drawing.pixels), alpha=gain)
    return Drawing(pixels, moved(drawing.mask.astype(np.uint8)) > 0)
