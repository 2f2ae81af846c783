import numpy as np

from retinabook.explain import heat_maps
from retinabook.models.backend import keras


def test_a_network_may_hold_the_names_that_keras_would_give_next():
    """InceptionV3 has layers named concatenate and concatenate_1, whatever the session has counted."""
    layers, image = keras.layers, keras.Input((16, 16, 3))
    maps = layers.Concatenate(name="concatenate")([layers.Conv2D(2, 3)(image), layers.Conv2D(2, 3)(image)])
    model = keras.Model(image, layers.Dense(2)(layers.Flatten(name="flatten")(maps)))
    keras.backend.clear_session(free_memory=False)
    images = np.random.default_rng(0).integers(256, size=(2, 16, 16, 3), dtype=np.uint8)
    assert heat_maps(model, images, [0, 1]).shape == (2, 16, 16)
