"""Runs: the finished runs of one split, read as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from retinabook import evaluation
from retinabook.data.damage import damaged
from retinabook.data.dataset import Dataset
from retinabook.data.duplicates import find_copies
from retinabook.data.groups import join
from retinabook.data.splits import Split, pool
from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.predictions import Predictions
from retinabook.training.job import Job

if TYPE_CHECKING:
    from retinabook.models.backend import keras
    from retinabook.training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class Runs:
    """`jobs` pairs each job with its fold. `not_run` gives the reason for each model that has none."""

    split: Split
    jobs: list[tuple[Job, int]]
    not_run: dict[str, str]
    trainer: "Trainer"

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(job.recipe.name for job, _ in self.jobs))

    def __add__(self, other: Self) -> Self:
        if other.split is not self.split:
            raise RetinabookError("Runs on different splits can't be added. Compare their scores instead.")
        return replace(self, jobs=self.jobs + other.jobs, not_run=self.not_run | other.not_run)

    def in_fold(self, fold: int) -> Self:
        return replace(self, jobs=[pair for pair in self.jobs if pair[1] == fold])

    def named(self, names: Mapping[str, str]) -> Self:
        """Only these models, under new names."""
        kept = self.of(*names).jobs
        return replace(
            self,
            jobs=[
                (replace(job, recipe=job.recipe.replace(name=names[job.recipe.name])), fold)
                for job, fold in kept
            ],
            not_run={},
        )

    def of(self, *models: str) -> Self:
        for name in models:
            if name in self.not_run:
                raise RetinabookError(f"{name} was not run: {self.not_run[name]}.")
            if name not in self.models:
                raise RetinabookError(f"No run is named '{name}'. {suggest(name, self.models)}")
        return replace(self, jobs=[pair for pair in self.jobs if pair[0].recipe.name in models], not_run={})

    def predictions(self, role: str = "test") -> Predictions:
        rows = {fold: self.split.rows(role, fold) for fold in {fold for _, fold in self.jobs}}
        work = [(job, fold, rows[fold]) for job, fold in self.jobs]
        return self._predict(work, self.split.dataset, self.split.protocol, role)

    def external(self, other: Dataset) -> Predictions:
        """Every run on another data set, whose classes must be among the models'. Folds then count as seeds.

        Copies of images that a model trained or stopped on are left out, with the rest of their patients.
        """
        own = self.split.dataset
        if unknown := sorted(set(other.manifest["label"]) - set(own.classes)):
            raise RetinabookError(
                f"The models know no {', '.join(unknown)}. Select {other.title}'s other classes."
            )
        rows = _unseen(other, self.split)
        protocol = f"external test, trained on {own.title}"
        return _as_seeds(
            self._predict([(job, fold, rows) for job, fold in self.jobs], other, protocol, "test")
        )

    def under_damage(self, kinds: Sequence[str], most: int = 1000) -> dict[str, Predictions]:
        """For each kind of damage, every run on damaged copies of its own test images.

        The copies are files, so a fold gives at most `most` images: the first by content hash.
        """
        folds = {fold for _, fold in self.jobs}
        tests = {fold: self.split.rows("test", fold).sort_values("hash").head(most) for fold in folds}
        rows = {
            fold: damaged(replace(self.split.dataset, manifest=test), kinds).manifest
            for fold, test in tests.items()
        }
        work = [(job, fold, rows[fold]) for job, fold in self.jobs]
        found = self._predict(work, self.split.dataset, self.split.protocol, "test")
        condition = found.table["image"].str.partition("/")[0]
        return {
            kind: replace(found.where(condition == kind), protocol=f"{found.protocol}, {kind} damage")
            for kind in kinds
        }

    def history(self) -> pd.DataFrame:
        parts = [
            job.run.history().assign(model=job.recipe.name, seed=job.recipe.seed, fold=fold)
            for job, fold in self.jobs
        ]
        return pd.concat(parts, ignore_index=True)

    def validation(self) -> pd.DataFrame:
        """Each model's settings and mean validation scores, best first. Choices are made from this table."""
        kept = self.history().query("kept").groupby(["model", "seed", "fold"], sort=False).last()
        means = kept.groupby("model", sort=False)[["val_accuracy", "val_loss"]].mean()
        recipes = {job.recipe.name: job.recipe for job, _ in self.jobs}
        table = means.set_axis(["validation_accuracy", "validation_loss"], axis=1).assign(
            backbone=[recipes[name].backbone for name in means.index],
            learning_rate=[
                next((stage.learning_rate for stage in recipes[name].stages), 0) for name in means.index
            ],
            batch_size=[recipes[name].batch_size for name in means.index],
        )
        return table.sort_values(
            ["validation_accuracy", "validation_loss"], ascending=[False, True]
        ).reset_index()

    def overview(self) -> pd.DataFrame:
        """What each model was trained from and for how long, or why it was not run."""
        rows = []
        for name in self.models:
            jobs = [job for job, _ in self.of(name).jobs]
            recipe = jobs[0].recipe
            rows.append(
                {
                    "model": name,
                    "weights": jobs[0].weights.label,
                    "pixels": recipe.size,
                    "views": recipe.views if recipe.augments else "no augmentation",
                    "runs": len(jobs),
                    "epochs per run": round(sum(len(job.run.history()) for job in jobs) / len(jobs)),
                    "seconds per run": round(sum(job.run.facts["seconds"] for job in jobs) / len(jobs)),
                }
            )
        rows += [{"model": name, "weights": f"not run: {reason}"} for name, reason in self.not_run.items()]
        return pd.DataFrame(rows, dtype=object).where(pd.notna, "")

    def costs(self) -> pd.DataFrame:
        """Each model's parameters (all, trainable in the last stage, frozen), FLOPs and saved size."""
        table = pd.DataFrame(
            [{"model": name, **self.trainer.cost(self.of(name).jobs[0][0])} for name in self.models]
        )
        table.insert(3, "frozen", table["parameters"] - table["trainable"])
        return table

    def model(self, name: str | None = None) -> "keras.Model":
        """The whole Keras network of a model's first seed and fold."""
        return self.first(name).jobs[0][0].run.model()

    def first(self, name: str | None = None) -> Self:
        """Only the run that `model` loads."""
        return replace(self, jobs=self.of(name or self.models[0]).jobs[:1], not_run={})

    def _predict(
        self, work: list[tuple[Job, int, pd.DataFrame]], dataset: Dataset, protocol: str, role: str
    ) -> Predictions:
        lost = self.trainer.complete([(job, rows) for job, _, rows in work]) if work else self.not_run
        if lost or not work:
            raise RetinabookError("; ".join(f"{name} was not run: {why}" for name, why in lost.items()))
        parts = []
        for job, fold, rows in work:
            outputs, width = job.outputs.rows(rows["hash"].tolist()).take(range(len(rows))), len(job.classes)
            parts.append(
                Predictions.from_logits(
                    rows,
                    outputs[:, :width],
                    job.classes,
                    dataset=dataset.title,
                    protocol=protocol,
                    run=job.run.id,
                    model=job.recipe.name,
                    seed=job.recipe.seed,
                    fold=fold,
                    role=role,
                    subgroups=dataset.subgroups,
                    embeddings=outputs[:, width:],
                )
            )
        return evaluation.combine(*parts)


def _as_seeds(predictions: Predictions) -> Predictions:
    """Each fold's model saw the same images here, so a figure is their mean, and they add nothing to n."""
    table = predictions.table
    return replace(predictions, table=table.assign(seed=table.groupby(["seed", "fold"]).ngroup(), fold=0))


def _unseen(other: Dataset, split: Split) -> pd.DataFrame:
    """`other`'s rows with their groups, without any group that reaches into a fold's development."""
    own = split.dataset
    both = pool(
        "both", [own.where(own.manifest["image"].isin(split.table.query("role != 'test'")["image"])), other]
    )
    groups = join(both.manifest, find_copies(both))
    seen, theirs = np.split(np.asarray(groups), [len(both) - len(other)])
    rows = other.manifest.assign(group=theirs)[~pd.Series(theirs).isin(seen).to_numpy()]
    if rows.empty:
        raise RetinabookError(f"Every patient of {other.title} shares an image with the training data.")
    return rows.reset_index(drop=True)
