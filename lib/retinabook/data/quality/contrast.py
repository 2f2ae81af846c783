"""Locally normalised luminance, cut into blocks: the starting point of both NIQE and PIQE."""

import cv2
import numpy as np

from retinabook.errors import RetinabookError


def as_plane(grey: np.ndarray) -> np.ndarray:
    """A grey (H, W) or (H, W, 1) image as a float64 (H, W) array."""
    if grey.ndim < 2 or grey.shape[2:] not in ((), (1,)) or grey.size == 0:
        raise RetinabookError(
            f"NIQE and PIQE take one grey image, not an array of shape {grey.shape}. Convert it to grey first."
        )
    return grey.reshape(grey.shape[:2]).astype(np.float64)


def normalised(plane: np.ndarray) -> np.ndarray:
    """Each pixel less its local mean, over its local deviation plus one."""

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (7, 7), 7 / 6, borderType=cv2.BORDER_REPLICATE)

    mean = local_mean(plane)
    deviation = cv2.sqrt(cv2.absdiff(local_mean(plane * plane), mean * mean))
    # NIQE counts values by sign. Where the image is flat, rounding error would decide that sign, and
    # differently on each machine: a pixel equal to its mean counts as below it, and black as neither.
    return (plane - mean * (1 + 1e-9)) / (deviation + 1)


def blocks(plane: np.ndarray, side: int) -> np.ndarray:
    """(count, side, side), from a plane whose sides are multiples of `side`."""
    return plane.reshape(-1, side, plane.shape[1] // side, side).swapaxes(1, 2).reshape(-1, side, side)
