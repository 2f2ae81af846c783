"""From an image file to pixels."""

from pathlib import Path

import numpy as np
from PIL import Image


def decode(path: Path, frame: int = 0) -> np.ndarray:
    """One frame as uint8: (H, W, 1) if it is grey, otherwise (H, W, 3) in RGB order."""
    with Image.open(path) as image:
        image.seek(frame)
        return np.asarray(image)[..., None] if image.mode == "L" else np.asarray(image.convert("RGB"))
