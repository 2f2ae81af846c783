"""The `evaluate` verb: a frozen model on a new labelled set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.duplicates import find_copies
from retinabook.data.groups import join
from retinabook.data.reading import read
from retinabook.errors import RetinabookError
from retinabook.files import exclusive
from retinabook.inference.predictor import Predictor
from retinabook.workbook.own.appraisal import Appraisal, appraise
from retinabook.workbook.own.development import Development, grains_of
from retinabook.workbook.own.report import check_unused, write_report
from retinabook.workbook.own.scoring import Scored

HEALTHY = ("normal", "healthy", "control", "negative", "no", "non", "none", "0")


def evaluate(
    model: Path | str,
    data: Dataset | Path | str,
    out: Path | str,
    *,
    count_as: Mapping[str, str] | None = None,
    unseen_only: bool = False,
    other_patients: bool = False,
    prevalence: float | None = None,
    positive: str | None = None,
    **read_options: Any,
) -> Appraisal:
    """Score the model and write a report in `out`. Scans and patients that it has met are refused.

    `count_as` maps the model's classes to the data's, as in {"CNV": "DME"}. `unseen_only` leaves out what the
    model has met. `other_patients` states that equal ids here are other people. `prevalence` adds predictive
    values for the class `positive`.
    """
    out, predictor = Path(out).expanduser(), Predictor(model)
    check_unused(out)
    development = Development.load(predictor.model.folder)
    dataset = data if isinstance(data, Dataset) else read(data, **read_options)
    dataset, mapping = _matched(dataset, predictor.model.classes, count_as or {})
    screening = (
        None if prevalence is None else _screening(sorted(set(mapping.values())), prevalence, positive)
    )
    scored = Scored.by(predictor, dataset.manifest.assign(group=join(dataset.manifest, find_copies(dataset))))
    grains, copy_distance = grains_of(dataset, scored.rows), predictor.model.familiarity.limits[2]
    met = development.met(scored.rows, scored.sketches, grains, copy_distance, not other_patients)
    seen = scored.rows["group"].isin(scored.rows["group"][met != ""])
    if seen.all() or (seen.any() and not unseen_only):
        raise RetinabookError(_refusal(scored.rows, met, bool(seen.all())))
    left_out = scored.rows.loc[seen, ["image"]].assign(kind="met_in_training", detail=met[seen])
    dataset = replace(dataset, excluded=pd.concat([dataset.excluded, left_out], ignore_index=True))
    checked = other_patients or (
        dataset.has_patients and development.patients is not None and predictor.model.facts["has_patients"]
    )
    protocol = "new images" if checked else "new images, not known to be patient-disjoint"
    found = appraise(predictor, scored.where(~seen), dataset, protocol, mapping=mapping, screening=screening)
    with exclusive(out):
        check_unused(out)
        write_report(found, out, "Evaluation")
    return found


def _screening(classes: list[str], prevalence: float, positive: str | None) -> tuple[str, float]:
    """The class that counts as the disease, which is guessed only where the other is plainly healthy."""
    if len(classes) != 2 or not 0 < prevalence < 1:
        raise RetinabookError(
            "prevalence must lie between 0 and 1, and needs two classes. Merge them with --count-as."
        )
    if positive is None:
        ill = [name for name in classes if re.split(r"[\s_-]", name.casefold())[0] not in HEALTHY]
    else:
        ill = [name for name in classes if name.casefold() == positive.casefold()]
    if len(ill) != 1:
        raise RetinabookError(
            f"Say which class the prevalence is of: --positive {classes[0]}, or --positive {classes[1]}."
        )
    return ill[0], prevalence


def _matched(
    dataset: Dataset, classes: tuple[str, ...], count_as: Mapping[str, str]
) -> tuple[Dataset, dict[str, str]]:
    """The data with its labels spelt as the model's classes are, and what each class counts as."""
    spelling = {name.casefold(): name for name in (*dataset.classes, *classes)}
    wanted = {spelling.get(k.casefold(), k): spelling.get(v.casefold(), v) for k, v in count_as.items()}
    if unknown := [name for name in wanted if name not in classes]:
        raise RetinabookError(f"The model has no class '{unknown[0]}'. Its classes are {', '.join(classes)}.")
    mapping = {name: wanted.get(name, name) for name in classes}
    labels = dataset.manifest["label"].map(lambda label: spelling[label.casefold()])
    if strays := [new for new in wanted.values() if new not in spelling.values()]:
        raise RetinabookError(
            f"Neither the model nor {dataset.title} has a class '{strays[0]}' to count others as."
        )
    if unknown := sorted(set(labels) - {*mapping, *mapping.values()}):
        raise RetinabookError(
            f"{dataset.title} has the label '{unknown[0]}', but the model knows {', '.join(classes)}. "
            f"Say which of them it is, as in --count-as '{classes[-1]}={unknown[0]}', or leave its images out."
        )
    return replace(dataset, manifest=dataset.manifest.assign(label=labels)), mapping


def _refusal(rows: pd.DataFrame, met: pd.Series, everything: bool) -> str:
    ways = [
        f"{len(images)} as {way}, such as {images.iloc[0]}"
        for way, images in rows["image"].groupby(met)
        if way
    ]
    remedy = (
        "Give it other images." if everything else "Pass --unseen-only to leave them and their patients out."
    )
    if (met == "the same patient id").any():
        remedy += " If equal ids in these data are other people, pass --other-patients."
    return (
        "The model was developed on some of these images, so its score would flatter it: "
        + f"{'; '.join(ways)}. {remedy}"
    )
