"""The one place that starts Keras, because its backend reads its settings once, on import."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AMD, where it doubles the speed.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@contextmanager
def _native_log_silenced() -> Iterator[None]:
    """TensorFlow writes its start-up notes straight to the error stream, before it reads its log level."""
    if os.environ["TF_CPP_MIN_LOG_LEVEL"] != "3":  # The user asked to see them.
        yield
        return
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


with _native_log_silenced():
    import keras

    if keras.config.backend() == "tensorflow":
        import tensorflow as tf

        logging.getLogger("tensorflow").setLevel(logging.ERROR)
        _GPU = bool(tf.config.list_physical_devices("GPU"))
    else:
        _GPU = any(device.startswith(("gpu", "cuda")) for device in keras.distribution.list_devices())

__all__ = ["has_gpu", "keras"]


def has_gpu() -> bool:
    return _GPU
