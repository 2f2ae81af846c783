"""A run's network as the files of a model folder, with the export checked against Keras."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from retinabook.errors import RetinabookError
from retinabook.inference.runtime import Compiled
from retinabook.inference.saved_model import KERAS, NETWORK, verified
from retinabook.training.run import Run
from retinabook.training.trunk import predict_filled

if TYPE_CHECKING:
    from retinabook.models.backend import keras

TOLERANCE = 0.01


def load_network(folder: Path | str) -> "keras.Model":
    """A model folder's Keras network, from prepared pixels to logits. Safe mode refuses any code in the file."""
    from retinabook.models.backend import keras

    return keras.saving.load_model(verified(Path(folder), KERAS), compile=False, safe_mode=True)


def export_network(run: Run, folder: Path, images: np.ndarray) -> float:
    """Write both forms, and give the largest gap between their probabilities on `images`."""
    from scipy.special import softmax

    from retinabook.export.conversion import convert
    from retinabook.models.network import with_embedding

    network = run.model()
    network.save(folder / KERAS)
    exported = Compiled(convert(with_embedding(network, network.input), folder / NETWORK))
    expected = np.concatenate(
        [predict_filled(network, images[at : at + 16]) for at in range(0, len(images), 16)]
    )
    gap = float(
        np.abs(softmax(exported(images)[:, : expected.shape[1]], axis=1) - softmax(expected, axis=1)).max()
    )
    if not gap <= TOLERANCE:
        raise RetinabookError(
            f"OpenVINO's probabilities differ from Keras's by {gap:.3f}, so the model was not saved. "
            "Install the versions in requirements.lock and run again."
        )
    return gap
