"""Flip, rotation, shift and zoom as one warp, then contrast as one look-up."""

import cv2
import numpy as np

from retinabook.data.preprocessing import as_rgb
from retinabook.recipe import Augmentation

LEVELS = np.arange(256, dtype=np.float32)[:, None]


def augment(image: np.ndarray, limits: Augmentation, draws: np.ndarray) -> np.ndarray:
    """An RGB copy of a square uint8 image, changed by six `draws` in -1 to 1.

    The draws are flip (if positive), rotation, two shifts, zoom and contrast. Borders are reflected, as
    Keras's layers do.
    """
    flip, rotation, right, down, zoom, contrast = draws
    size = image.shape[0]
    centre = (size - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), rotation * limits.rotation, 1 + zoom * limits.zoom)
    matrix[:, 2] += np.array([right, down]) * limits.translation * size
    if limits.flip and flip > 0:
        matrix = matrix @ np.array([[-1, 0, size - 1], [0, 1, 0], [0, 0, 1]])
    warped = cv2.warpAffine(image, matrix, (size, size), borderMode=cv2.BORDER_REFLECT).reshape(image.shape)
    if limits.contrast:
        mean = np.array(cv2.mean(warped)[: image.shape[2]])
        table = ((LEVELS - mean) * (1 + contrast * limits.contrast) + mean).round().clip(0, 255)
        warped = cv2.LUT(warped, table.astype(np.uint8)[:, None]).reshape(image.shape)
    return as_rgb(warped)


def fixed_draws(content_hash: str, view: int) -> np.ndarray:
    """The draws of a fixed view. They depend on the image alone, so folds, seeds and trials share them.

    View 0 is the image itself, and odd views are the mirrored ones.
    """
    if view == 0:
        return np.zeros(6)
    draws = np.random.default_rng([view, *content_hash.encode()]).uniform(-1, 1, 6)
    draws[0] = view % 2
    return draws
