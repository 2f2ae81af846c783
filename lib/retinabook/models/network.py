"""A recipe's whole network: how it is built, which layers a stage trains, and what it costs."""

import math
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from retinabook.errors import RetinabookError
from retinabook.models.backbones import build_backbone
from retinabook.models.backend import keras
from retinabook.models.heads import FEATURES, HEAD, LOGITS, attach_head, pool
from retinabook.models.weights import Weights
from retinabook.recipe import Recipe, Stage


@dataclass(frozen=True)
class Cost:
    """`flops` counts two operations for each multiply-add of the convolutions and dense layers."""

    parameters: int
    trainable: int
    flops: int


def build_network(recipe: Recipe, n_classes: int, weights: Weights) -> keras.Model:
    """One flat graph from pixels in 0 to 255 to logits."""
    keras.utils.set_random_seed(recipe.seed)
    backbone = build_backbone(recipe.backbone, recipe.size, weights, recipe.input_scale)
    if recipe.head.only_pools:
        features = pool(backbone, recipe.pooled, recipe.head.pooling)
    else:
        features = keras.layers.Identity(name=FEATURES)(backbone.output)
    return keras.Model(backbone.input, attach_head(features, recipe.head, n_classes, recipe.seed))


def first_trained(network: keras.Model, stage: Stage) -> int:
    """The position in `network.layers` from which a stage trains."""
    names = [layer.name for layer in network.layers]
    backbone = list(takewhile(lambda name: not name.startswith((HEAD, LOGITS)), names))
    if isinstance(stage.train, float):
        # Only convolutions count, as a graph's padding and scaling layers depend on its weights' source.
        convolutions = [
            at for at, layer in enumerate(network.layers[: len(backbone)]) if hasattr(layer, "kernel")
        ]
        return convolutions[int(len(convolutions) * (1 - stage.train))]
    if stage.train in ("head", "all"):
        return len(backbone) if stage.train == "head" else 0
    for position, name in enumerate(backbone):
        if name.startswith(stage.train):
            return position
    raise RetinabookError(
        f"A stage trains from '{stage.train}', but no layer of the backbone has a name that starts so. "
        f"Give head, all, a share such as 0.5, or a layer such as '{backbone[len(backbone) // 2]}'."
    )


def set_trainable(network: keras.Model, stage: Stage, pretrained: bool) -> None:
    """Freeze layer by layer. A pretrained backbone keeps its BatchNorm statistics in every stage."""
    first = first_trained(network, stage)
    for position, layer in enumerate(network.layers):
        keeps_statistics = pretrained and not layer.name.startswith(HEAD)
        is_frozen_norm = keeps_statistics and isinstance(layer, keras.layers.BatchNormalization)
        layer.trainable = position >= first and not is_frozen_norm


def with_embedding(network: keras.Model, start: keras.KerasTensor) -> keras.Model:
    """The network from `start` on, giving its logits followed by the vector that they were computed from."""
    logits = network.get_layer(LOGITS)
    return keras.Model(
        start, keras.layers.Concatenate(dtype="float32", name="outputs")([logits.output, logits.input])
    )


def last_cut_before(network: keras.Model, position: int) -> str | None:
    """The last layer before `position` whose output is all that later layers need.

    None where only layers without weights come before it, as there is then nothing worth caching.
    """
    cut, reach, has_weights = None, 0, False
    last_use = {
        id(tensor): index
        for index, operation in enumerate(network.operations)
        for tensor in keras.tree.flatten(operation.input)
    }
    stop = network.operations.index(network.layers[position])
    for index, operation in enumerate(network.operations[:stop]):
        has_weights = has_weights or hasattr(operation, "kernel")
        if has_weights and reach <= index and isinstance(operation, keras.Layer):
            cut = operation.name
        reach = max(reach, last_use.get(id(operation.output), index))
    return cut


def cost(network: keras.Model) -> Cost:
    multiply_adds = sum(
        math.prod(layer.kernel.shape) * math.prod(layer.output.shape[1:-1])
        for layer in network.layers
        if hasattr(layer, "kernel")
    )
    trainable = sum(math.prod(weight.shape) for weight in network.trainable_weights)
    return Cost(network.count_params(), trainable, 2 * multiply_adds)


def state(model: keras.Model) -> dict[str, np.ndarray]:
    """A copy of every weight, named by layer, so that it loads into any graph with those layers."""
    return {
        f"{layer.name}/{weight.name}": np.array(weight.numpy())
        for layer in model.layers
        for weight in layer.weights
    }


def load_state(model: keras.Model, values: dict[str, np.ndarray]) -> None:
    weights = {f"{layer.name}/{weight.name}": weight for layer in model.layers for weight in layer.weights}
    for name, value in values.items():
        weights[name].assign(value)
