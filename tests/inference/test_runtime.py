import os
import subprocess
import sys

import numpy as np
import pytest

from retinabook.export.conversion import convert
from retinabook.inference.runtime import Compiled
from retinabook.models.backend import keras


def test_openvino_uses_its_silent_stub_even_outside_ci():
    script = "import sys, retinabook.inference.runtime; print(*(m for m in sys.modules if 'telemetry' in m))"
    outside = {name: value for name, value in os.environ.items() if name != "CI"}
    loaded = subprocess.check_output([sys.executable, "-c", script], env=outside, text=True).split()
    assert any(name.endswith("telemetry_stub") for name in loaded)
    assert not any(name.startswith("openvino_telemetry.") for name in loaded)


@pytest.mark.parametrize("latency", [False, True])
def test_a_converted_model_answers_as_keras_does_for_any_batch(tmp_path, latency):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((8, 8, 3)), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation="swish")]
    )
    compiled = Compiled(convert(model, tmp_path / "model.xml"), latency)
    images = np.random.default_rng(0).integers(256, size=(11, 8, 8, 3), dtype=np.uint8)
    expected = np.asarray(model(images.astype(np.float32)))
    for count in (0, 1, 3, 11):
        assert compiled(images[:count]) == pytest.approx(expected[:count], abs=1e-5)
