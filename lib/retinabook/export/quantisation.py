"""The one import of NNCF, with its telemetry off, and int8 from a float32 OpenVINO model."""

import logging
from pathlib import Path

import numpy as np

from retinabook.export.conversion import save
from retinabook.inference.runtime import openvino

# isort: split
# NNCF reports usage through the package that the import above has shut out, so it must come second.
import nncf

nncf.set_log_level(logging.ERROR)


def quantise(source: Path, path: Path, images: np.ndarray) -> None:
    """Weights and activations in eight bits, their ranges set by these training images. Re-score the result."""
    calibration = nncf.Dataset([image[None].astype(np.float32) for image in images])
    model = openvino.Core().read_model(source)
    save(
        nncf.quantize(model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=len(images)), path
    )
