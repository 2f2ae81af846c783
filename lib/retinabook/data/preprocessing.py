"""What happens to an image between its file and a network."""

import cv2
import numpy as np

from retinabook.data.framing import Box, field_box, level_scan, retina_box, whole
from retinabook.recipe import Preprocessing


def prepare(pixels: np.ndarray, kind: Preprocessing, size: int) -> tuple[np.ndarray, Box]:
    """The square that a network sees, and the part of the source that it shows. Training and `predict` share this."""
    if kind == "oct":
        pixels = level_scan(pixels)
    left, top, right, bottom = box = {"resize": whole, "oct": retina_box, "fundus": field_box}[kind](pixels)
    return resize(pixels[top:bottom, left:right], size), box


def resize(pixels: np.ndarray, size: int) -> np.ndarray:
    """Stretch an (H, W, C) image to a square, as the papers do. Area averaging keeps speckle from aliasing."""
    shrinking = pixels.shape[0] * pixels.shape[1] > size * size
    square = cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    return square.reshape(size, size, -1)


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Repeat a grey (H, W, 1) image into the three channels that the networks take."""
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.shape[2] == 1 else pixels
