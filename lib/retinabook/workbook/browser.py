"""Stepping through test cases in a notebook."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.decoding import decode
from retinabook.evaluation.predictions import Predictions
from retinabook.workbook.display import headless

__all__ = ["browser", "cases", "headless"]
ALL = "every class"


def cases(predictions: Predictions, label: str | None, errors_only: bool, surest_first: bool) -> pd.DataFrame:
    answers = np.array(predictions.classes)[predictions.predicted]
    table = predictions.table[["image", "label"]].assign(
        answer=answers, confidence=predictions.probabilities.max(axis=1)
    )
    table = table[table["label"] == label] if label else table
    table = table[table["label"] != table["answer"]] if errors_only else table
    return table.sort_values(["confidence", "image"], ascending=[not surest_first, True], ignore_index=True)


def browser(dataset: Dataset, predictions: Predictions) -> Any:
    """A widget that filters by class and error, and orders by confidence."""
    import cv2
    import ipywidgets as widgets

    places = dataset.manifest.set_index("image")
    label = widgets.Dropdown(
        options=[(ALL, None), *((name, name) for name in predictions.classes)], description="Class"
    )
    errors, surest = widgets.Checkbox(description="Errors only"), widgets.Checkbox(description="Surest first")
    position, caption = widgets.IntSlider(1, min=1, description="Case"), widgets.Label()
    picture = widgets.Image(
        format="png", layout={"max_width": "600px", "max_height": "450px", "object_fit": "contain"}
    )

    def show(_: object = None) -> None:
        chosen = cases(predictions, label.value, errors.value, surest.value)
        position.max = max(len(chosen), 1)
        if chosen.empty:
            caption.value, picture.value = "No such case.", b""
            return
        case = chosen.iloc[position.value - 1]
        pixels = decode(Path(places.at[case["image"], "path"]), places.at[case["image"], "frame"])
        picture.value = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
        caption.value = (
            f"{case['image']}: labelled {case['label']}, answered {case['answer']} ({case['confidence']:.0%})"
        )

    for control in (label, errors, surest, position):
        control.observe(show, "value")
    show()
    return widgets.VBox([widgets.HBox([label, errors, surest]), position, caption, picture])
