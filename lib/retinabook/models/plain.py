"""The convolutional parts of the NeoNet paper's four plain networks. A recipe adds the dense layers."""

from dataclasses import dataclass

from retinabook.models.backend import keras


@dataclass(frozen=True)
class Plain:
    """One block per filter count: convolution, ReLU, BatchNorm if asked, 2×2 max pooling."""

    filters: tuple[int, ...]
    kernel: int = 3
    padding: str = "same"
    batch_norm: bool = False


# The paper describes NeoNet. It gives only the sizes of the others, which are designed to come near them.
PLAIN = {
    "neonet": Plain((32, 64, 128, 256, 512), padding="valid", batch_norm=True),
    "lenet": Plain((32, 64), kernel=5),
    "standard-cnn": Plain((32, 64, 128), padding="valid"),
    "custom-cnn": Plain((32, 64, 128), batch_norm=True),
}


def plain_features(name: str, x: keras.KerasTensor) -> keras.KerasTensor:
    design = PLAIN[name]
    for block, filters in enumerate(design.filters, start=1):
        x = keras.layers.Conv2D(
            filters, design.kernel, padding=design.padding, activation="relu", name=f"block{block}_conv"
        )(x)
        if design.batch_norm:
            x = keras.layers.BatchNormalization(name=f"block{block}_bn")(x)
        x = keras.layers.MaxPooling2D(name=f"block{block}_pool")(x)
    return x
