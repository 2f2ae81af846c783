"""Class activation maps: a feature map's channels, weighted by how much each matters to one class."""

import warnings

import numpy as np
from scipy.special import softmax

from retinabook.errors import RetinabookError
from retinabook.explain.probing import BATCH, at_least_two, feature_layer, forward
from retinabook.models.backend import keras

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It uses an old SciPy path.
    from tf_keras_vis.gradcam import Gradcam
    from tf_keras_vis.utils.scores import CategoricalScore


def grad_cam(model: keras.Model, images: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each channel's weight is the mean gradient of the class's logit."""
    explain, layer = Gradcam(model), feature_layer(model)
    maps = []
    for start in range(0, len(images), BATCH):
        part = slice(start, start + BATCH)
        coarse = explain(
            CategoricalScore(at_least_two(classes[part]).astype(int).tolist()),
            at_least_two(images[part]),
            penultimate_layer=layer,
            seek_penultimate_conv_layer=False,
            expand_cam=False,
            normalize_cam=False,
        )
        maps.append(_spread(np.asarray(coarse)[: len(images[part])], images.shape[1:3]))
    return np.concatenate(maps)


def score_cam(
    model: keras.Model, images: np.ndarray, classes: np.ndarray, channels: int | None
) -> np.ndarray:
    """Each channel's weight is the class's probability when the image is seen only through that channel.

    This is tf-keras-vis's definition. The masked images are made a batch at a time, so memory stays flat.
    """
    if channels is not None and channels < 1:
        raise RetinabookError(f"Score-CAM needs at least one channel, but channels is {channels}.")
    trunk, logits = keras.Model(model.input, feature_layer(model).output), forward(model)

    def coarse_map(image: np.ndarray, features: np.ndarray, target: int) -> np.ndarray:
        chosen = features[np.argsort(-features.std(axis=(1, 2)), kind="stable")[:channels]]
        scores = [
            logits(image * _spread(chosen[start : start + BATCH], image.shape[:2])[..., None])
            for start in range(0, len(chosen), BATCH)
        ]
        return np.tensordot(softmax(np.concatenate(scores), axis=1)[:, target], chosen, 1).clip(min=0)

    maps: list[np.ndarray] = []
    for start in range(0, len(images), BATCH):
        part = slice(start, start + BATCH)
        features = np.asarray(trunk(at_least_two(images[part])), np.float32).transpose(0, 3, 1, 2)
        maps += map(coarse_map, images[part], features, classes[part])
    return _spread(np.stack(maps), images.shape[1:3])


def _spread(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Stretch (n, h, w) maps over the image and over 0..1. A flat map becomes zero, not magnified noise."""
    fine = _interpolation(coarse.shape[1], shape[0]) @ coarse @ _interpolation(coarse.shape[2], shape[1]).T
    low, high = fine.min(axis=(1, 2), keepdims=True), fine.max(axis=(1, 2), keepdims=True)
    varied = high - low > 1e-5 * np.abs(high)
    return np.divide(fine - low, high - low, out=np.zeros(fine.shape, np.float32), where=varied)


def _interpolation(cells: int, pixels: int) -> np.ndarray:
    """The matrix of linear interpolation with the corners aligned, as in tf-keras-vis."""
    distance = np.linspace(0, cells - 1, pixels)[:, None] - np.arange(cells)
    return (1 - np.abs(distance)).clip(min=0).astype(np.float32)
