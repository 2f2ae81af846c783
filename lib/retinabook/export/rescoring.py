"""Trained networks in every runtime: how fast each is, and whether its answers survived the export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook import evaluation
from retinabook.evaluation.predictions import Predictions
from retinabook.export import latency
from retinabook.export.runtimes import RUNTIMES, check_runtimes
from retinabook.export.timing import REFERENCE, Scans, Subject, measure
from retinabook.training.runs import Runs

ALLOWED_LOSS = 0.5  # points of recall, in any class


@dataclass(frozen=True, eq=False)
class Exports:
    """One trained model. `validation` and `test` hold Keras's answers and each export's, by runtime."""

    model: str
    timings: pd.DataFrame
    validation: dict[str, Predictions]
    test: dict[str, Predictions]

    def table(self) -> pd.DataFrame:
        """The timings' summary with `loss` and `marked`, and the `default`: the fastest that is not marked.

        All three come from validation images. The three Keras runtimes share one graph, and lose nothing.
        """
        table, recall = latency.summarise(self.timings), _recalls(self.validation)
        lost = (recall.loc[REFERENCE] - recall).max(axis=1).clip(lower=0)
        table["loss"] = table["runtime"].map(lost).fillna(0)
        table["marked"] = table["loss"].round(9) > ALLOWED_LOSS
        fastest = table[~table["marked"]].nsmallest(1, "latency_median_ms").index
        return table.assign(default=table.index.isin(fastest))

    def by_class(self) -> pd.DataFrame:
        """Each class's recall in per cent, and how many answers differ from Keras's."""
        parts = []
        for role, answers in (("validation", self.validation), ("test", self.test)):
            changed = [(each.predicted != answers[REFERENCE].predicted).sum() for each in answers.values()]
            part = _recalls(answers).assign(**{"answers changed": changed, "n": len(answers[REFERENCE])})
            parts.append(part.rename(index=RUNTIMES).set_index([[role] * len(part)], append=True))
        return pd.concat(parts).rename_axis(["runtime", "images"])

    def test_predictions(self) -> Predictions:
        """Each timed runtime's test answers, as a model named by `label`."""
        parts = []
        for runtime in self.timings["runtime"].unique():
            each, name = self.test.get(runtime, self.test[REFERENCE]), label(self.model, runtime)
            parts.append(replace(each, table=each.table.assign(model=name, run=name)))
        return evaluation.combine(*parts)


def label(model: str, runtime: str) -> str:
    return f"{model}, {RUNTIMES[runtime]}"


def _recalls(answers: dict[str, Predictions]) -> pd.DataFrame:
    rows = {
        runtime: pd.Series(100.0 * (each.predicted == each.truth))
        .groupby(each.table["label"].to_numpy())
        .mean()
        for runtime, each in answers.items()
    }
    return pd.DataFrame(rows).T


def compare_exports(
    runs: Runs,
    runtimes: Sequence[str],
    cache: Path,
    *,
    warm_up: int = 50,
    repeats: int = 200,
    calibration: int = 100,
) -> Exports:
    """Export, time and re-score the first run. int8 takes its ranges from `calibration` training images."""
    check_runtimes(runtimes)
    (job, fold), split = runs.first().jobs[0], runs.split
    train, validation, test = (split.rows(role, fold) for role in ("train", "validation", "test"))
    scans = Scans(
        pd.concat([validation, test], ignore_index=True),
        train.sample(min(calibration, len(train)), random_state=0),
        split.dataset.cache,
    )
    folder = latency.export_folder(cache, job.run.id, scans.calibration["hash"].tolist(), version("nncf"))
    timings, logits = measure(Subject(job.recipe, job.run.model, folder, warm_up, repeats, scans), runtimes)

    def answers(role: str, rows: pd.DataFrame, values: np.ndarray) -> Predictions:
        return Predictions.from_logits(
            rows,
            values,
            job.classes,
            dataset=split.dataset.title,
            protocol=split.protocol,
            run=job.run.id,
            model=job.recipe.name,
            seed=job.recipe.seed,
            fold=fold,
            role=role,
        )

    return Exports(
        job.recipe.name,
        timings,
        {name: answers("validation", validation, each[: len(validation)]) for name, each in logits.items()},
        {name: answers("test", test, each[len(validation) :]) for name, each in logits.items()},
    )


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """`against_accuracy`'s table for a reader."""
    return latency.readable(table).assign(
        **{"test accuracy (%)": 100 * table["value"], "worst validation loss (points)": table["loss"]},
        verdict=np.select([table["marked"], table["default"]], ["marked", "default"], ""),
    )


def against_accuracy(exports: Sequence[Exports], scores: pd.DataFrame) -> pd.DataFrame:
    """The models' tables, with the test accuracy's `value`, `low` and `high` from their predictions' scores."""
    table = pd.concat([each.table() for each in exports], ignore_index=True)
    accuracy = scores[scores["metric"] == "accuracy"].set_index("model")[["value", "low", "high"]]
    return table.join(accuracy.loc[list(map(label, table["model"], table["runtime"]))].reset_index(drop=True))
