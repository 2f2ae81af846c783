"""Appraisal: everything that `train` and `evaluate` measure of a saved model."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from retinabook import evaluation
from retinabook.data.dataset import Dataset
from retinabook.evaluation.predictions import Predictions
from retinabook.inference.predictor import Predictor
from retinabook.inference.saved_model import SavedModel
from retinabook.workbook.own.scoring import Scored


@dataclass(frozen=True, eq=False)
class Appraisal:
    """`before` and `after` are the predictions around calibration. `answers` is what `predict` would have said."""

    model: SavedModel
    dataset: Dataset
    answers: pd.DataFrame
    before: Predictions
    after: Predictions
    scores: pd.DataFrame
    trust: pd.DataFrame
    subgroups: pd.DataFrame
    crossed: pd.DataFrame | None
    merged: Mapping[str, str]
    screening: tuple[str, float] | None

    def figure(self, metric: str) -> str:
        return evaluation.figure(pd.concat([self.scores, self.trust]), metric)

    def __str__(self) -> str:
        figures = [
            f"{evaluation.metric_title(m)}: {self.figure(m)}"
            for m in ("accuracy", "balanced_accuracy", "auc")
        ]
        answers = pd.Series(self.after.classes).iloc[self.after.predicted]
        if (strays := answers[~answers.isin(self.dataset.manifest["label"])]).size:
            figures.append(
                f"The data have no {' or '.join(sorted(set(strays)))}, so {len(strays):,} such answers count as "
                "wrong. If those belong to one of the data's labels, say so with --count-as."
            )
        return "\n".join([f"{self.after.caption}, with 95% intervals", *figures])


def appraise(
    predictor: Predictor,
    scored: Scored,
    dataset: Dataset,
    protocol: str,
    *,
    mapping: Mapping[str, str] | None = None,
    screening: tuple[str, float] | None = None,
    crossed: Predictions | None = None,
) -> Appraisal:
    """Every image is scored by its likeliest class, also where `predict` would refer it or give no label."""
    model = predictor.model
    safeguards = {model.facts["run"]: evaluation.Safeguards(**model.safeguards)}
    before = scored.predictions(predictor, dataset, protocol)
    after = evaluation.calibrate(before, safeguards)
    merged = {old: new for old, new in (mapping or {}).items() if old != new}
    trust = []
    if mapping and merged:
        before, after = evaluation.regroup(before, mapping), evaluation.regroup(after, mapping)
    if len(after.classes) == len(model.classes):  # The thresholds do not hold for merged classes.
        trust += [evaluation.referral(after, safeguards), evaluation.conformal(after, safeguards)]
    if screening:
        ill, prevalence = screening
        (healthy,) = set(after.classes) - {ill}
        trust.append(
            evaluation.predictive_values(evaluation.binary(after, [ill], (healthy, ill)), prevalence)
        )
    trust.append(evaluation.calibration(after).query("metric != 'log_loss'"))
    columns = [name for name in ("site", "device", *dataset.subgroups) if name in after.table]
    return Appraisal(
        model,
        dataset,
        scored.rows[["image", "patient", "label", "answer", "reason"]],
        before,
        after,
        evaluation.score(after),
        pd.concat(trust, ignore_index=True),
        evaluation.subgroups(after, list(dict.fromkeys(columns))),
        None if crossed is None else evaluation.score(crossed),
        merged,
        screening,
    )
