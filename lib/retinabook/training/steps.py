"""Training steps, several to a call where one is too short to pay for its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from retinabook.models.backend import has_gpu, keras

AT_ONCE = 64


class LastLogits(keras.metrics.Metric):
    """Keeps a step's logits, so that training and validation are measured by the same function."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__(name="last_logits", dtype="float32")
        self.logits = self.add_variable(shape=shape, initializer="zeros")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self.logits.assign(y_pred)

    def reset_state(self) -> None:
        """Every step overwrites the logits."""

    def result(self) -> float:
        return 0.0


class Steps:
    """Compiles `model`. A call takes up to `at_once` steps, the first axis of each array, and gives their logits."""

    def __init__(
        self, model: keras.Model, optimizer: keras.Optimizer, loss: keras.Loss, batch_size: int
    ) -> None:
        self.model, self._seen = model, LastLogits((batch_size, model.output_shape[-1]))
        model.compile(optimizer, loss, metrics=[self._seen])
        model.optimizer.build(model.trainable_variables)
        self.at_once = 1
        self._tracing: Callable[[], AbstractContextManager[None]] = nullcontext
        if keras.config.backend() == "tensorflow" and not has_gpu():
            from retinabook.training.gradients import quicken, summed_in_order

            quicken(model)
            self._tracing = summed_in_order
            # Half of a step on pooled features is spent entering TensorFlow and leaving it.
            self.at_once = AT_ONCE if len(model.input_shape) == 2 else 1

    def __call__(
        self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, rates: np.ndarray
    ) -> np.ndarray:
        with self._tracing():
            if self.at_once > 1:
                return np.asarray(self._loop(inputs, targets, weights, rates))
            self.model.optimizer.learning_rate = rates[0]
            self.model.train_on_batch(inputs[0], targets[0], weights[0])
        return np.array(self._seen.logits.numpy())[None]

    @cached_property
    def _loop(self) -> Callable[..., Any]:
        import tensorflow as tf

        model, logits = self.model, self._seen.logits

        def step(parts: tuple[Any, ...]) -> Any:
            model.optimizer.learning_rate = parts[-1]
            model.train_step(parts[:-1])
            return tf.identity(logits.value)

        def loop(*parts: Any) -> Any:
            return tf.map_fn(step, parts, fn_output_signature=tf.float32, parallel_iterations=1)

        batch = logits.shape[0]
        shapes = [(batch, model.input_shape[1]), logits.shape, (batch,), ()]
        return tf.function(loop, [tf.TensorSpec((None, *shape)) for shape in shapes], autograph=False)
