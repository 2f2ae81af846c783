"""Trainer: turns recipes into finished runs, training only those that are not stored yet."""

import contextlib
import json
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor, Future, wait
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from retinabook.data.splits import Split
from retinabook.errors import DiskFullError, DivergedError, RetinabookError
from retinabook.files import fingerprint, kept, write_text
from retinabook.models.weights import NotServedError, Weights, resolve
from retinabook.notices import Notice, notice
from retinabook.recipe import Recipe
from retinabook.training import tasks
from retinabook.training.cluster import Cluster
from retinabook.training.device import Precision, gpu_present, may_have_gpu
from retinabook.training.executor import LocalWorker
from retinabook.training.job import UNLABELLED, Job, by_content
from retinabook.training.runs import Runs
from retinabook.training.trunk import REVISION

# A network file system can take a minute to show what another machine wrote.
SHARING_SECONDS = 90


class Trainer:
    """Keeps its runs in `folder`/runs. `optional` names backbones that are left out, with the reason,
    where their weights can't be had. `mirror` is a second folder, to which runs are copied and from which
    they are restored."""

    def __init__(
        self,
        folder: Path,
        *,
        precision: Precision | Literal["auto"] = "auto",
        optional: Collection[str] = (),
        executor: Executor | None = None,
        mirror: Path | None = None,
        report: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.folder, self.optional, self.report = folder.resolve(), optional, report
        self.executor = executor or LocalWorker(self.folder / "worker.log")
        self._precision, self.mirror = precision, mirror and mirror.expanduser().resolve()
        self._mirrored: set[str] = set()
        self._lacking: set[tuple[str, str]] = set()

    @cached_property
    def precision(self) -> Precision:
        if self._precision != "auto":
            return self._precision
        if not (isinstance(self.executor, Cluster) or may_have_gpu()):
            return "float32"
        self.report("waiting for a worker")
        return "mixed_float16" if self.executor.submit(gpu_present).result() else "float32"

    def train(
        self,
        split: Split,
        recipes: Iterable[Recipe],
        *,
        fold: int | None = None,
        score: Sequence[str] = ("validation", "test"),
    ) -> Runs:
        """Every recipe on one fold or on all. The roles in `score` are predicted while a model is in memory."""
        folds = range(split.folds) if fold is None else [fold]
        jobs, not_run = self.jobs(split, recipes, folds)
        rows = {
            fold: pd.concat([split.dataset.manifest[:0], *(split.rows(role, fold) for role in score)])
            for fold in folds
        }
        not_run |= self.complete([(job, rows[fold]) for job, fold in jobs])
        finished = [(job, fold) for job, fold in jobs if job.recipe.name not in not_run]
        return Runs(split, finished, not_run, self)

    def jobs(
        self, split: Split, recipes: Iterable[Recipe], folds: Sequence[int]
    ) -> tuple[list[tuple[Job, int]], dict[str, str]]:
        """Each job with its fold, and why any optional model has none. Refuses what could not train."""
        dataset, jobs, not_run = split.dataset, [], {}
        parts = {
            fold: [by_content(split.rows(role, fold)) for role in ("train", "validation")] for fold in folds
        }
        if any(train["label"].nunique() < 2 or validation.empty for train, validation in parts.values()):
            raise RetinabookError(
                f"{dataset.title} is too small to train on: training needs two classes, and validation an image."
            )
        for recipe in _distinct(recipes):
            weights = self.weights(recipe)
            if weights is None:
                not_run[recipe.name] = f"its {recipe.weights} weights could not be downloaded"
                continue
            for fold, (train, validation) in parts.items():
                where = (self.precision, self.folder / "runs", dataset.cache.resolve(), self.mirror)
                jobs.append((Job(recipe, weights, dataset.classes, train, validation, *where), fold))
        return jobs, not_run

    def weights(self, recipe: Recipe) -> Weights | None:
        """The recipe's weights, or None for an optional backbone that lacks them.

        Those are asked for once, and if the hub says that it has none, not again until the cache is removed.
        """
        key = (recipe.backbone, recipe.weights)
        refused = self.folder / "cache" / "not-served" / recipe.backbone
        if recipe.backbone not in self.optional or recipe.weights not in ("hub", "keras"):
            return resolve(*key)
        if key not in self._lacking:
            try:
                return resolve(*key, ask_hub=not refused.exists())
            except RetinabookError as error:
                self._lacking.add(key)
                if isinstance(error, NotServedError):
                    write_text(refused, str(error))
        return None

    def complete(self, work: Sequence[tuple[Job, pd.DataFrame]]) -> dict[str, str]:
        """Finish each job and score its rows. Gives the reason for each model that failed, while the others go on.

        A failure that leaves no model is raised, unless it is a divergence, which is a result in itself.
        """
        futures = []
        errors: dict[str, BaseException] = {}
        try:
            for job, rows in work:
                if job.done(rows):
                    self._mirror(job)
                else:
                    futures.append(
                        (job, rows, self.executor.submit(tasks.train_and_score, job, rows[UNLABELLED]))
                    )
            for number, (job, rows, future) in enumerate(futures, start=1):
                place = f" (run {number} of {len(futures)})" * (len(futures) > 1)
                self._await(future, job, place)
                if isinstance(error := future.exception(), DiskFullError):
                    raise error
                if error is None:
                    self._receive(job, rows, future.result())
                elif isinstance(errors.setdefault(job.recipe.name, error), DivergedError):
                    errors[job.recipe.name] = error  # One seed's divergence must not hide another's crash.
        except BaseException:
            for *_, future in futures:
                future.cancel()
            self.rest()
            raise
        finally:
            self.report("")
        return _reported(errors, any_left=any(job.recipe.name not in errors for job, _ in work))

    def cost(self, job: Job) -> dict[str, float]:
        shape = job.recipe.model_dump(mode="json", include={"backbone", "size", "pooled", "head"})
        key = fingerprint(
            REVISION,
            shape,
            [stage.train for stage in job.recipe.stages],
            job.weights.source,
            len(job.classes),
        )
        path = job.cache / "costs" / f"{key}.json"
        kept(path, lambda: write_text(path, json.dumps(self.executor.submit(tasks.weigh, job).result())))
        return json.loads(path.read_bytes())

    def warm_up(self) -> None:
        """Let the local worker import Keras while this process reads the data."""
        if isinstance(self.executor, LocalWorker):
            self.executor.submit(tasks.load_keras)

    def rest(self) -> None:
        """End the local worker, to stop its task or to free its memory."""
        if isinstance(self.executor, LocalWorker):
            self.executor.stop_worker()

    def _await(self, future: Future[Any], job: Job, place: str) -> None:
        while wait([future], timeout=1).not_done:
            status = "preparing" if job.run.folder.exists() else "waiting for a worker"
            with contextlib.suppress(FileNotFoundError):
                status = job.run.status.read_text()
            self.report(f"{job.recipe.name}{place}: {status}")

    def _receive(self, job: Job, rows: pd.DataFrame, heard: list[Notice]) -> None:
        for each in heard:
            notice(*each)
        deadline = time.monotonic() + SHARING_SECONDS
        while not job.done(rows):
            if time.monotonic() > deadline:
                raise RetinabookError(
                    f"A worker finished {job.recipe.name}, but its files are not in {self.folder}. "
                    "Every worker must share that folder, at the same path."
                )
            time.sleep(1)

    def _mirror(self, job: Job) -> None:
        if job.mirror and job.run.id not in self._mirrored:
            job.mirror.keep_finished()
            self._mirrored.add(job.run.id)


def _reported(errors: dict[str, BaseException], any_left: bool) -> dict[str, str]:
    reasons = {}
    for name, error in errors.items():
        failure = not isinstance(error, DivergedError)
        if failure and not any_left:
            raise error
        cause = str(error) if isinstance(error, RetinabookError) else f"{type(error).__name__}: {error}"
        reasons[name] = " ".join(cause.split())[:400].rstrip(".")
        notice(f"{name} was not run: {reasons[name]}.", failure)
    return reasons


def _distinct(recipes: Iterable[Recipe]) -> list[Recipe]:
    """Results pool the recipes that share a name as seeds of one model, so they may differ in nothing else."""
    distinct = list(dict.fromkeys(recipes))
    first: dict[str, Recipe] = {}
    for recipe in distinct:
        if first.setdefault(recipe.name, recipe).replace(seed=recipe.seed) != recipe:
            raise RetinabookError(
                f"Two different recipes are both named '{recipe.name}'. Give each its own, with replace(name=...)."
            )
    return distinct
