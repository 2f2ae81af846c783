"""Locally normalised luminance, cut into blocks: the starting point of both NIQE and PIQE."""

import cv2
import numpy as np

from retinabook.errors import RetinabookError

WINDOW = cv2.getGaussianKernel(7, 7 / 6)


def as_plane(grey: np.ndarray) -> np.ndarray:
    """A grey (H, W) or (H, W, 1) image as an (H, W) array."""
    if grey.ndim < 2 or grey.shape[2:] not in ((), (1,)) or grey.size == 0:
        raise RetinabookError(
            f"NIQE and PIQE take one grey image, not an array of shape {grey.shape}. Convert it to grey."
        )
    return grey.reshape(grey.shape[:2])


def normalised(plane: np.ndarray) -> np.ndarray:
    """Each pixel less its local mean, over its local deviation plus one.

    Computed in place where it can be: fresh memory costs more here than the arithmetic.
    """
    mean = cv2.sepFilter2D(plane, cv2.CV_64F, WINDOW, WINDOW, borderType=cv2.BORDER_REPLICATE)
    scratch = np.square(plane, dtype=np.float64)
    spread = cv2.sepFilter2D(scratch, cv2.CV_64F, WINDOW, WINDOW, borderType=cv2.BORDER_REPLICATE)
    cv2.absdiff(spread, np.square(mean, out=scratch), dst=spread)
    cv2.sqrt(spread, dst=spread)
    spread += 1
    # NIQE counts values by sign. Where the image is flat, rounding error would decide that sign, and
    # differently on each machine: a pixel equal to its mean counts as below it, and black as neither.
    mean *= 1 + 1e-9
    return np.divide(np.subtract(plane, mean, out=mean), spread, out=mean)


def blocks(plane: np.ndarray, side: int) -> np.ndarray:
    """(count, side, side), from a plane whose sides are multiples of `side`."""
    return plane.reshape(-1, side, plane.shape[1] // side, side).swapaxes(1, 2).reshape(-1, side, side)
