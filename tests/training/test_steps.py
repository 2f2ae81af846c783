"""The quick ways to take a training step give what Keras's own gives."""

import numpy as np
import pytest

from retinabook.models.backend import keras
from retinabook.models.network import build_network
from retinabook.models.weights import RANDOM
from retinabook.training.gradients import quicken
from retinabook.training.steps import Steps
from retinabook.workbook.recipes import load_recipe

LOSS = keras.losses.CategoricalCrossentropy(from_logits=True)


def head():
    keras.utils.set_random_seed(0)
    layers = keras.layers
    return keras.Sequential(
        [keras.Input((9,)), layers.BatchNormalization(), layers.Dropout(0.3, seed=1), layers.Dense(3)]
    )


def test_steps_taken_together_are_those_taken_one_by_one():
    random = np.random.default_rng(0)
    inputs, weights = random.random((7, 4, 9), np.float32), random.random((7, 4), np.float32)
    targets, rates = (
        np.eye(3, dtype=np.float32)[random.integers(3, size=(7, 4))],
        np.float32(0.1) * weights[:, 0],
    )
    steps, plain = Steps(head(), keras.optimizers.Adam(), LOSS, 4), head()
    assert steps.at_once >= 5
    logits = [steps(inputs[at], targets[at], weights[at], rates[at]) for at in (slice(5), slice(5, 7))]
    plain.compile(keras.optimizers.Adam(), LOSS)
    for step, seen in enumerate(np.concatenate(logits)):
        plain.optimizer.learning_rate = rates[step]
        loss = plain.train_on_batch(inputs[step], targets[step], weights[step])
        assert float(LOSS(targets[step], seen, weights[step])) == pytest.approx(loss, rel=1e-5)
    for ours, theirs in zip(steps.model.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_network_from_scratch_trains_alike_every_time():
    images = np.random.default_rng(0).uniform(0, 255, (1, 16, 128, 128, 3)).astype(np.float32)
    targets, ones = np.eye(4, dtype=np.float32)[np.arange(16)[None] % 4], np.ones((1, 16), np.float32)

    def trained():
        network = build_network(load_recipe("scratch-neonet").replace(size=128), 4, RANDOM)
        steps = Steps(network, keras.optimizers.Adam(), LOSS, 16)
        for _ in range(4):
            steps(images, targets, ones, np.float32([1e-4]))
        return network.get_weights()

    assert all(map(np.array_equal, trained(), trained()))


@pytest.mark.parametrize("seed", range(16))
def test_depthwise_gradients_are_tensorflows_own(seed):
    import tensorflow as tf

    random = np.random.default_rng(seed)
    padding, stride = [("same", 1), ("valid", 2)][seed % 2]
    shape = (*random.integers(1 if padding == "same" else 5, 12, 2).tolist(), int(random.integers(1, 40)))
    layer = keras.layers.DepthwiseConv2D(5, stride, padding, use_bias=False)
    model = keras.Sequential([keras.Input(shape), layer])
    images = tf.constant(random.normal(size=(3, *shape)), tf.float32)

    def outputs_and_gradients():
        with tf.GradientTape() as tape:
            tape.watch(images)
            outputs = model(images)
            loss = tf.reduce_sum(tf.sin(outputs))
        return [outputs, *tape.gradient(loss, [images, layer.kernel])]

    expected, config = outputs_and_gradients(), model.get_config()
    quicken(model)
    assert "call" in vars(layer)
    assert model.get_config() == config
    for ours, theirs in zip(outputs_and_gradients(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
