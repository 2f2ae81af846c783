"""What a paper reports, set beside what was measured, and the verdict on each of its claims."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from retinabook import evaluation
from retinabook.evaluation.claims import NOT_TESTABLE, Claim, judge
from retinabook.evaluation.predictions import Predictions
from retinabook.recipe import Frozen
from retinabook.workbook import params


@dataclass(frozen=True, eq=False)
class Measured:
    """Test predictions, with the facts about their runs that decide what they can be compared with."""

    predictions: Predictions
    images: int
    trained_as: str
    leak: float = 0
    not_run: Mapping[str, str] = field(default_factory=dict)

    @property
    def description(self) -> str:
        leak = f"; {self.leak:.0%} share a patient or copy with training" if self.leak else ""
        return f"{self.predictions.caption} of {self.images:,}{leak}; {self.trained_as}"


class Needs(Frozen):
    dataset: str
    images: int

    def unmet_by(self, measured: Measured) -> str:
        if measured.predictions.dataset != self.dataset:
            return f"needs {self.dataset}"
        return f"needs all of {self.dataset}" if measured.images < self.images else ""


class Task(Frozen):
    data: str
    needs: Needs
    results: dict[str, dict[str, float]]


class Paper(Frozen):
    citation: str
    tasks: dict[str, Task]
    claims: list[Claim]

    def task(self, name: str | None) -> Task:
        return self.tasks[name or next(iter(self.tasks))]

    def figures(self, task: str | None = None) -> pd.DataFrame:
        rows = [(model, *pair) for model, found in self.task(task).results.items() for pair in found.items()]
        return pd.DataFrame(rows, columns=["model", "metric", "value"])

    def beside(
        self, columns: Mapping[str, Measured | None], metrics: Sequence[str], task: str | None, resamples: int
    ) -> pd.DataFrame:
        """A row per model and metric that was published or measured. The first row gives each column's data."""
        results = self.task(task).results
        cells = {
            "Published": {(m, k): f"{v:.4g}" for m in results for k, v in results[m].items() if k in metrics}
        }
        heads = {"Published": self.task(task).data}
        for title, measured in columns.items():
            heads[title], cells[title] = "not run in this profile", {}
            if measured is not None:
                known = [m for m in metrics if m.partition(":")[2] in ("", *measured.predictions.classes)]
                scores = evaluation.score(measured.predictions, known, resamples)
                heads[title] = measured.description
                for row in scores.itertuples():
                    cells[title][row.model, row.metric] = evaluation.interval(row.value, row.low, row.high)
                cells[title] |= {(m, metrics[0]): f"not run: {why}" for m, why in measured.not_run.items()}
        measured_models = [model for title in columns for model, _ in cells[title]]
        rows = [{"Model": "Data and scale", "Metric": "", **heads}]
        for model in dict.fromkeys([*measured_models, *results]):
            for metric in metrics if model in measured_models else metrics[:1]:
                found = {title: column.get((model, metric), "") for title, column in cells.items()}
                if any(found.values()):
                    rows.append({"Model": model, "Metric": evaluation.metric_title(metric), **found})
        return pd.DataFrame(rows)

    def verdicts(self, measured: Mapping[str, Measured], reduced: bool, resamples: int) -> pd.DataFrame:
        """Each claim, what these data show, and the verdict, which only the paper's own data can give."""
        rows = []
        for claim in self.claims:
            name = claim.task or next(iter(self.tasks))
            task, evidence = self.tasks[name], measured[name]
            if claim.within is not None:
                claim = claim.model_copy(
                    update={"above": task.results[claim.model][claim.metric] - claim.within}
                )
            found = judge(claim, evidence.predictions, resamples)
            obstacle = task.needs.unmet_by(evidence)
            obstacle = obstacle or ("needs the paper's weights and full training" if reduced else "")
            if not obstacle and claim.other == "*" and set(task.results) - set(evidence.predictions.models):
                obstacle = "needs every model"
            verdict = (
                found.outcome
                if found and not obstacle
                else f"{NOT_TESTABLE}: {obstacle or 'needs its models'}"
            )
            rows.append(
                {
                    "Claim": claim.text,
                    "Holds if": claim.rule,
                    "Measured": evaluation.interval(found.value, found.low, found.high)
                    if found
                    else "not run",
                    "On these data": found.outcome if found else "",
                    "Verdict on the paper": verdict,
                }
            )
        return pd.DataFrame(rows)


def in_brief(beside: pd.DataFrame) -> dict[str, Any]:
    """The accuracies in `Paper.beside`'s table that were both published and measured in its last column."""
    pairs = beside[["Model", "Published", beside.columns[-1]]]
    both = (beside["Metric"] == "Accuracy") & (pairs["Published"] != "") & pairs.iloc[:, 2].str.match(r"\d")
    _, published, measured = pairs.iloc[0]
    return {"published": published, "measured": measured, "rows": pairs[both].to_numpy().tolist()}


def load_paper(study: str) -> Paper:
    path = params.home() / "params" / "published.yaml"
    with params.explained(path.name, Paper):
        return Paper.model_validate(params.parse(path.read_bytes(), path.name)[study])
