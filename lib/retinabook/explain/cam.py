"""Class activation maps: a feature map's channels, weighted by how much each matters to one class."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from retinabook.errors import RetinabookError
from retinabook.explain.probing import BATCH, Probe, at_least_two
from retinabook.models.backend import keras

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It uses an old SciPy path.
    from tf_keras_vis.gradcam import Gradcam
    from tf_keras_vis.gradcam_plus_plus import GradcamPlusPlus
    from tf_keras_vis.layercam import Layercam

EXPLAINERS = {"grad-cam": Gradcam, "grad-cam++": GradcamPlusPlus, "layer-cam": Layercam}
RIDGE = 0.1


def gradient_cam(network: Probe, images: np.ndarray, classes: np.ndarray, method: str) -> np.ndarray:
    """tf-keras-vis's map at each depth, from the head alone: the layers below need no gradient."""
    explain, maps = EXPLAINERS[method](network.head), []
    for start in range(0, len(images), BATCH):
        part, targets = images[start : start + BATCH], classes[start : start + BATCH]
        features = [at_least_two(each) for each in network.features(part, once=len(images) <= BATCH)]
        total = 0
        for at, each in enumerate(features):
            coarse = explain(
                partial(_logit, at_least_two(targets).astype(int)),
                features,
                penultimate_layer=f"depth{at}",
                seek_penultimate_conv_layer=False,
                expand_cam=False,
                normalize_cam=False,
            )
            # Pooling shares a gradient among the cells, so this puts coarse and fine depths on one scale.
            cells = each.shape[1] * each.shape[2]
            total = total + _stretch(np.asarray(coarse)[: len(part)] * cells, images.shape[1:3])
        maps.append(_unit_range(np.asarray(total)))
    return np.concatenate(maps)


def _logit(classes: np.ndarray, logits: Any) -> Any:
    """Each class's logit, moved to zero: Grad-CAM++ takes its exponential, which cancels but can overflow."""
    chosen = keras.ops.take_along_axis(logits, classes[:, None], axis=1)[:, 0]
    return chosen - keras.ops.stop_gradient(chosen)


def score_cam(network: Probe, images: np.ndarray, classes: np.ndarray, channels: int | None) -> np.ndarray:
    """Each channel's weight is the class's probability when the image is seen only through that channel.

    This is tf-keras-vis's definition. The masked images are made a batch at a time, so memory stays flat.
    """
    if channels is not None and channels < 1:
        raise RetinabookError(f"Score-CAM needs at least one channel, but channels is {channels}.")
    shape = images.shape[1:3]

    def one(image: np.ndarray, target: int) -> np.ndarray:
        depths = [each[0].transpose(2, 0, 1) for each in network.features(image[None])]
        finest = max(each.shape[1:] for each in depths)
        features = np.concatenate([_stretch(each, finest) for each in depths])
        tried = _spaced(features, channels)
        planes = np.ascontiguousarray(image.transpose(2, 0, 1), np.float32)
        scores = []
        for start in range(0, len(tried), BATCH):
            masks = _unit_range(_stretch(features[tried[start : start + BATCH]], shape))
            masked = np.empty((len(masks), *image.shape), np.float32)
            for colour, plane in enumerate(planes):  # Broadcasting over three colours is slower.
                np.multiply(masks, plane, out=masked[..., colour])
            scores.append(network.logits(masked))
        weights = _estimated(features, tried, softmax(np.concatenate(scores), axis=1)[:, target])
        return np.einsum("c,chw->hw", weights, features).clip(min=0)

    return _unit_range(_stretch(np.stack(list(map(one, images, classes))), shape))


def _spaced(features: np.ndarray, count: int | None) -> np.ndarray:
    """Which channels to try: evenly spaced through the total variation, so varied ones are tried more."""
    spread = features.std(axis=(1, 2))
    if count is None or count >= len(features):
        return np.arange(len(features))
    order = np.argsort(-spread, kind="stable")
    steps = (np.arange(count) + 0.5) / count * spread.sum()
    return order[np.unique(np.searchsorted(spread[order].cumsum(), steps))]


def _estimated(features: np.ndarray, tried: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A weight for every channel. Like masks score alike, so kernel ridge regression fills in the rest."""
    if len(tried) == len(features):
        return scores
    masks = _unit_range(features).reshape(len(features), -1)
    distances = cdist(masks, masks[tried], "sqeuclidean")
    likeness = np.exp(-distances / (distances.mean() + 1e-12))
    fitted = np.linalg.solve(likeness[tried] + RIDGE * np.eye(len(tried)), scores - scores.mean())
    weights = (likeness @ fitted + scores.mean()).clip(0, 1)
    weights[tried] = scores
    return weights


def _stretch(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return _interpolation(coarse.shape[1], shape[0]) @ coarse @ _interpolation(coarse.shape[2], shape[1]).T


def _unit_range(maps: np.ndarray) -> np.ndarray:
    """Each of (n, h, w) maps over 0..1. A flat map becomes zero, not magnified noise."""
    low, high = maps.min(axis=(1, 2), keepdims=True), maps.max(axis=(1, 2), keepdims=True)
    varied = high - low > 1e-5 * np.abs(high)
    return ((maps - low) / np.where(varied, high - low, np.inf)).astype(np.float32, copy=False)


def _interpolation(cells: int, pixels: int) -> np.ndarray:
    """The matrix of linear interpolation with the corners aligned, as in tf-keras-vis."""
    distance = np.linspace(0, cells - 1, pixels)[:, None] - np.arange(cells)
    return (1 - np.abs(distance)).clip(min=0).astype(np.float32)
