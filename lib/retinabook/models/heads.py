"""The layers between a backbone's feature maps and the logits."""

from collections.abc import Sequence

from retinabook.errors import RetinabookError, suggest
from retinabook.models.backend import keras
from retinabook.recipe import Head

HEAD = "head_"
FEATURES = "head_input"
POOLED = "head_pool"
LOGITS = "logits"


def pool(backbone: keras.Model, names: Sequence[str], pooling: str) -> keras.KerasTensor:
    """One vector from the named layers' maps, or from the last map."""
    known = [layer.name for layer in backbone.layers]
    if unknown := [name for name in names if name not in known]:
        raise RetinabookError(
            f"{backbone.name} has no layer '{unknown[0]}' to pool. {suggest(unknown[0], known)}"
        )
    return _reduce([backbone.get_layer(name).output for name in names] or [backbone.output], pooling)


def _reduce(maps: Sequence[keras.KerasTensor], pooling: str) -> keras.KerasTensor:
    kinds = [keras.layers.GlobalAveragePooling2D] + [keras.layers.GlobalMaxPooling2D] * (
        pooling == "average-max"
    )
    pairs = [(kind, each) for each in maps for kind in kinds]
    if len(pairs) == 1:
        return kinds[0](name=POOLED)(maps[0])
    parts = [kind(name=f"{POOLED}{number}")(each) for number, (kind, each) in enumerate(pairs)]
    return keras.layers.Concatenate(name=POOLED)(parts)


def attach_head(features: keras.KerasTensor, head: Head, n_classes: int, seed: int) -> keras.KerasTensor:
    """Logits from a feature map, or from features that are pooled already.

    The first weights depend on the seed alone, so a head starts alike with and without its backbone.
    """
    layers = keras.layers
    keras.utils.set_random_seed(seed)
    x = features
    if len(x.shape) > 2:
        if head.convolution:
            x = layers.Conv2D(head.convolution, 3, padding="same", activation="relu", name="head_conv")(x)
            x = layers.BatchNormalization(name="head_conv_bn")(x)
        if head.pooling == "max-flatten":
            x = layers.MaxPooling2D(min(2, x.shape[1]), name="head_max")(x)
        flat = head.pooling.endswith("flatten")
        x = layers.Flatten(name=POOLED)(x) if flat else _reduce([x], head.pooling)
    if head.batch_norm:
        x = layers.BatchNormalization(momentum=0.9, name="head_bn")(x)
    if head.dropout:
        x = layers.Dropout(head.dropout, seed=seed, name="head_dropout")(x)
    for number, hidden in enumerate(head.hidden, start=1):
        x = layers.Dense(hidden.units, activation="relu", name=f"head_dense{number}")(x)
        if hidden.batch_norm:
            x = layers.BatchNormalization(name=f"head_bn{number}")(x)
        if hidden.dropout:
            x = layers.Dropout(hidden.dropout, seed=seed, name=f"head_dropout{number}")(x)
    return layers.Dense(n_classes, dtype="float32", name=LOGITS)(x)
