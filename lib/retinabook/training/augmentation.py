"""Flip, rotation, shift, zoom and stretch as one warp, contrast and gamma as one look-up, then blur and noise."""

import cv2
import numpy as np

from retinabook.data.preprocessing import as_rgb
from retinabook.recipe import Augmentation

DRAWS = 10
LEVELS = np.arange(256, dtype=np.float32)[:, None]


def augment(image: np.ndarray, limits: Augmentation, draws: np.ndarray) -> np.ndarray:
    """An RGB copy of a square uint8 image, changed by `DRAWS` numbers in -1 to 1.

    The draws are flip (if positive), rotation, two shifts, zoom, contrast, stretch, gamma, and blur and noise
    (if positive). Borders are reflected, as Keras's layers do.
    """
    flip, rotation, right, down, zoom, contrast, stretch, gamma, blur, noise = draws
    size = image.shape[0]
    centre = (size - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), rotation * limits.rotation, 1 + zoom * limits.zoom)
    matrix[1] = (matrix[1] - [0, 0, centre]) * (1 + limits.stretch) ** stretch + [0, 0, centre]
    matrix[:, 2] += np.array([right, down]) * limits.translation * size
    if limits.flip and flip > 0:
        matrix = matrix @ np.array([[-1, 0, size - 1], [0, 1, 0], [0, 0, 1]])
    warped = cv2.warpAffine(image, matrix, (size, size), borderMode=cv2.BORDER_REFLECT).reshape(image.shape)
    if limits.contrast or limits.gamma:
        mean = np.array(cv2.mean(warped)[: image.shape[2]])
        table = ((LEVELS - mean) * (1 + contrast * limits.contrast) + mean).clip(0, 255)
        table = 255 * (table / 255) ** ((1 + limits.gamma) ** gamma)
        warped = cv2.LUT(warped, table.round().astype(np.uint8)[:, None]).reshape(image.shape)
    if limits.blur and blur > 0:
        warped = cv2.GaussianBlur(warped, (0, 0), blur * limits.blur * size).reshape(image.shape)
    if limits.noise and noise > 0:
        grain = np.random.default_rng(int(noise * 2**32)).standard_normal((size, size, 1), np.float32)
        warped = (
            (warped + grain * np.float32(noise * limits.noise * 255)).round().clip(0, 255).astype(np.uint8)
        )
    return as_rgb(warped)


def fixed_draws(content_hash: str, view: int) -> np.ndarray:
    """The draws of a fixed view. They depend on the image alone, so folds, seeds and trials share them.

    View 0 is the image itself, and odd views are the mirrored ones.
    """
    if view == 0:
        return np.zeros(DRAWS)
    draws = np.random.default_rng([view, *content_hash.encode()]).uniform(-1, 1, DRAWS)
    draws[0] = view % 2
    return draws
