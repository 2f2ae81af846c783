"""One function for every explanation method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from retinabook.errors import RetinabookError, suggest

if TYPE_CHECKING:
    from retinabook.models.backend import keras

METHODS = {
    "grad-cam": "Grad-CAM",
    "grad-cam++": "Grad-CAM++",
    "layer-cam": "LayerCAM",
    "score-cam": "Score-CAM",
    "shap": "SHAP",
}


def heat_maps(
    model: "keras.Model",
    images: np.ndarray,
    classes: Sequence[int] | np.ndarray,
    method: str = "grad-cam",
    *,
    channels: int | None = 64,
    evaluations: int = 300,
) -> np.ndarray:
    """One (size, size) map per image, for the class at the same position in `classes`.

    `model` is a flat network from pixels to logits, and `images` are (n, size, size, 3) in 0..255. The four
    CAMs span 0..1. SHAP maps are signed, in logits per pixel. A map that singles out nothing is all zero: see
    `blank`. Score-CAM tries up to `channels` channels and estimates the rest, or tries all with None, and SHAP
    calls the model on at most `evaluations` images for each map.
    """
    if method not in METHODS:
        raise RetinabookError(f"There is no explanation method named '{method}'. {suggest(method, METHODS)}")
    images, classes = np.asarray(images), np.asarray(classes)
    _check(model, images, classes)
    if not len(images):
        return np.zeros(images.shape[:3], np.float32)
    from retinabook.explain.cam import gradient_cam, score_cam
    from retinabook.explain.probing import probe

    if method == "shap":
        from retinabook.explain.shapley import shap_maps

        return shap_maps(probe(model), images, classes, evaluations)
    if method == "score-cam":
        return score_cam(probe(model), images, classes, channels)
    return gradient_cam(probe(model), images, classes, method)


def blurred(image: np.ndarray) -> np.ndarray:
    """What stands in for a hidden region: the same brightness without the detail."""
    height, width = image.shape[:2]
    return cv2.blur(image.astype(np.float32), (width // 4, height // 4))


def blank(maps: np.ndarray) -> np.ndarray:
    """Which maps are the same everywhere, and so explain nothing."""
    return np.ptp(maps, axis=(1, 2)) == 0


def _check(model: "keras.Model", images: np.ndarray, classes: np.ndarray) -> None:
    shape, outputs = tuple(model.input_shape[1:]), model.output_shape[-1]
    if images.shape[1:] != shape:
        raise RetinabookError(
            f"The model takes images of shape {shape}, but these are {images.shape[1:]}. Resize them, and "
            "stack them in one array."
        )
    if classes.shape != (len(images),) or not np.isin(classes, range(outputs)).all():
        raise RetinabookError(f"classes needs one class number from 0 to {outputs - 1} for each image.")
