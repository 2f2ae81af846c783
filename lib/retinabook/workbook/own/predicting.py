"""The `predict` verb: files and folders to a table of answers. Only overlays need a training library."""

from collections.abc import Iterator
from itertools import islice, tee
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from retinabook.errors import RetinabookError
from retinabook.inference.inputs import Item, list_images, read_items
from retinabook.inference.predictor import Answer, Predictor
from retinabook.inference.saved_model import NOTICE
from retinabook.workbook.spreadsheets import write_csv

LAST_COLUMNS = ("refer", "reason", "possible", "notice")
OVERLAYS_AT_ONCE = 256


def predict(
    model: Path | str, *images: Path | str, out: Path | str | None = None, explain: Path | str | None = None
) -> pd.DataFrame:
    """A row for each image or frame: `image`, `label`, `p_<CLASS>`, `refer`, `reason` and the `possible` classes.

    With `explain`, each labelled image gets a Grad-CAM overlay in that folder, named in the column `overlay`.
    """
    if out is not None:
        _check_out(out := Path(out).expanduser())
    predictor, paths = Predictor(model), list_images(images)
    classes, overlays = predictor.model.classes, None
    if explain is not None:
        from retinabook.explain.overlays import Overlays, is_overlay

        overlays = Overlays(predictor.model, Path(explain).expanduser())
        if not (paths := [path for path in paths if not is_overlay(path)]):
            raise RetinabookError("Those images are all overlays. Name the original images.")
    answered = tqdm(
        answer_items(read_items(paths, predictor), predictor),
        total=len(paths),
        unit=" images",
        delay=2,
        leave=False,
        disable=None,
    )
    drawn: dict[str, str] = {}
    rows, stream = [], iter(answered)
    while batch := list(islice(stream, OVERLAYS_AT_ONCE if overlays else 1)):
        rows += [_row(item, answer, classes) for item, answer in batch]
        if overlays:
            drawn |= overlays.write(
                [(item, answer.label) for item, answer in batch if answer and answer.label]
            )
    table = pd.DataFrame(rows, columns=["image", "label", *(f"p_{name}" for name in classes), *LAST_COLUMNS])
    if overlays:
        table.insert(2 + len(classes), "overlay", [drawn.get(name, "") for name in table["image"]])
    if out is not None:
        write_csv(table.round(6), out)
    return table


def answer_items(items: Iterator[Item], predictor: Predictor) -> Iterator[tuple[Item, Answer | None]]:
    """Each item with its answer, in order. An unreadable one has none."""
    items, ahead = tee(items)
    answers = predictor.answers(item.image for item in ahead if item.image)
    for item in items:
        yield item, next(answers) if item.image else None


def _row(item: Item, answer: Answer | None, classes: tuple[str, ...]) -> list[Any]:
    if answer is None:
        return [item.name, "", *[float("nan")] * len(classes), True, item.fault, "", NOTICE]
    doubt = bool(answer.reasons), "; ".join(answer.reasons), "; ".join(answer.possible)
    return [item.name, answer.label, *answer.probabilities, *doubt, NOTICE]


def _check_out(out: Path) -> None:
    """Only earlier predictions are ever replaced: a table of labels has the same first columns."""
    if out.is_dir():
        raise RetinabookError(f"{out} is a folder. Name a CSV file for the predictions.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            if not file.readline(2**20).strip().endswith(",".join(LAST_COLUMNS).encode()):
                raise RetinabookError(
                    f"{out} exists and holds something other than predictions. Name another file."
                )
