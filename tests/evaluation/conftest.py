import numpy as np
import pandas as pd
import pytest

from retinabook.evaluation import Predictions

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")


@pytest.fixture
def made():
    """Predictions from class numbers, and either logits or the classes answered."""

    def make(
        truth, answers, groups=None, classes=CLASSES, *, model="A", seed=0, protocol="by patient", **more
    ):
        answers, count = np.asarray(answers), len(truth)
        groups = [f"{group:05}" for group in (range(count) if groups is None else groups)]
        rows = pd.DataFrame(
            {"image": [f"{i:05}.png" for i in range(count)], "label": np.array(classes)[truth]}
        )
        predictions = Predictions.from_logits(
            rows.assign(patient=groups, group=groups),
            answers if answers.ndim == 2 else 3.0 * np.eye(len(classes))[answers],
            classes,
            dataset="simulated scans",
            protocol=protocol,
            run=f"{model}-{seed}",
            model=model,
            seed=seed,
            fold=0,
            role="test",
        )
        for column, values in more.items():
            predictions.table[column] = values
        return predictions

    return make
