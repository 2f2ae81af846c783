"""Images that no retinal model should label, made from scikit-image's photographs and from noise."""

from collections.abc import Iterator

import cv2
import numpy as np
from skimage import data

PHOTOGRAPHS = (
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "page",
    "rocket",
    "text",
)


def grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]


def strangers(seed: int, crops: int = 6) -> Iterator[tuple[str, np.ndarray]]:
    """Each image with its kind. A colour photograph also comes in grey, which no rule on colour can catch."""
    rng = np.random.default_rng(seed)
    for name in PHOTOGRAPHS:
        whole = np.atleast_3d(getattr(data, name)())
        for _ in range(crops):
            height, width = (rng.uniform(0.5, 1, 2) * whole.shape[:2]).astype(int)
            top, left = rng.integers(np.array(whole.shape[:2]) - (height, width) + 1)
            crop = np.ascontiguousarray(whole[top : top + height, left : left + width])
            yield "grey photograph", grey(crop)
            if crop.shape[2] == 3:
                yield "colour photograph", crop
    for level in rng.integers(256, size=crops):
        yield "blank or noise", np.full((400, 500, 1), level, np.uint8)
        yield (
            "blank or noise",
            rng.normal(level, rng.uniform(2, 60), (400, 500, 1)).clip(0, 255).astype(np.uint8),
        )
