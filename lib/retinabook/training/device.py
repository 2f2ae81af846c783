"""Whether there is a GPU, and so which precision to train in."""

import shutil
from functools import cache
from typing import Literal

Precision = Literal["float32", "mixed_float16"]


def may_have_gpu() -> bool:
    """False on most machines without one, and quick, since it does not import TensorFlow."""
    return shutil.which("nvidia-smi") is not None


@cache
def gpu_present() -> bool:
    if not may_have_gpu():
        return False
    from retinabook.models.backend import has_gpu

    return has_gpu()
