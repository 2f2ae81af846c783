"""Our side of a training benchmark: from a folder of files and an empty cache to the test answers."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from limits import stage_flops
from outcome import Outcome
from stopwatch import TimedWorker
from workload import Scans

from retinabook import tuning
from retinabook.data.splits import Split
from retinabook.recipe import Recipe
from retinabook.training.run import Run
from retinabook.training.runs import Runs
from retinabook.training.trainer import Trainer


def train(recipe: Recipe, shorter: int | None, scans: Scans, folder: Path, began: float) -> Outcome:
    """With `shorter`, the answers are those of a further, untimed run of that many epochs."""

    def afterwards(outcome: Outcome, runs: Runs) -> Outcome:
        flops = runs.trainer.executor.submit(stage_flops, recipe, len(runs.split.dataset.classes)).result()
        if shorter:
            runs = runs.trainer.train(runs.split, [recipe.replace(epochs=shorter)])
        return replace(outcome, flops=flops, right=_right(runs))

    return _timed(lambda trainer, split: trainer.train(split, [recipe]), afterwards, scans, folder, began)


def search(recipe: Recipe, budget: tuning.Budget, scans: Scans, folder: Path, began: float) -> Outcome:
    def work(trainer: Trainer, split: Split) -> Runs:
        return tuning.search(trainer.train, split, recipe, budget).runs

    def afterwards(outcome: Outcome, runs: Runs) -> Outcome:
        stored = [Run(each.parent) for each in folder.glob("runs/*/run.json")]
        trials = [(run.facts["seconds"], len(run.history())) for run in stored]
        return replace(outcome, trials=trials)

    return _timed(work, afterwards, scans, folder, began)


def _timed(
    work: Callable[[Trainer, Split], Runs],
    afterwards: Callable[[Outcome, Runs], Outcome],
    scans: Scans,
    folder: Path,
    began: float,
) -> Outcome:
    started = time.time()
    with TimedWorker(folder) as worker:
        (trainer := Trainer(folder, executor=worker)).warm_up()
        split = scans.split(folder / "cache")
        parts = {"start-up": started - began, "reading, copy search and split": time.time() - started}
        runs = work(trainer, split)
        right = _right(runs)
        seconds = time.time() - began
        parts |= worker.parts()
        del parts["importing Keras"]  # Part of it overlaps the reading.
        parts["waiting for Keras's import, and the rest"] = seconds - sum(parts.values())
        accuracy = runs.validation()["validation_accuracy"].iloc[0]
        return afterwards(Outcome(seconds, right, accuracy, parts), runs)


def _right(runs: Runs) -> np.ndarray:
    test = runs.predictions("test")
    right = dict(zip(test.table["image"], test.predicted == test.truth, strict=True))
    return np.array([right[image] for image in runs.split.rows("test")["image"]])
