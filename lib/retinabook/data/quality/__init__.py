"""No-reference image quality: NIQE and PIQE. Lower is better for both."""

from retinabook.data.quality.naturalness import Pristine, fit_pristine, niqe, read_pristine
from retinabook.data.quality.perception import piqe
from retinabook.data.quality.scoring import quality_scores

__all__ = ["Pristine", "fit_pristine", "niqe", "piqe", "quality_scores", "read_pristine"]
