"""The layers between a backbone's last feature map and the logits."""

from retinabook.models.backend import keras
from retinabook.recipe import Head

FEATURES = "features"
POOLED = "head_pool"
LOGITS = "logits"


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
        x = (layers.GlobalAveragePooling2D if head.pooling == "average" else layers.Flatten)(name=POOLED)(x)
    if head.dropout:
        x = layers.Dropout(head.dropout, seed=seed, name="head_dropout")(x)
    for number, hidden in enumerate(head.hidden, start=1):
        x = layers.Dense(hidden.units, activation="relu", name=f"head_dense{number}")(x)
        if hidden.batch_norm:
            x = layers.BatchNormalization(name=f"head_bn{number}")(x)
        if hidden.dropout:
            x = layers.Dropout(hidden.dropout, seed=seed, name=f"head_dropout{number}")(x)
    return layers.Dense(n_classes, dtype="float32", name=LOGITS)(x)
