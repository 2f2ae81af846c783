"""A grid of learning rates and batch sizes, decided on validation images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from retinabook.data.splits import Split
from retinabook.recipe import Recipe
from retinabook.training.runs import Runs
from retinabook.tuning.trials import Train


@dataclass(frozen=True, eq=False)
class Grid:
    """`table` has a row per model and setting, `every` their runs, and `chosen` each model's best."""

    table: pd.DataFrame
    every: Runs
    chosen: Runs


def grid_search(
    train: Train, split: Split, recipes: Sequence[Recipe], points: Sequence[tuple[float, int]]
) -> Grid:
    """With several folds, each fold chooses for itself, since one fold validates on another's test images."""
    trials = {
        f"{recipe.name} ({rate:g}, {batch})": (recipe, {"learning_rate": rate, "batch_size": batch})
        for recipe in recipes
        for rate, batch in points
    }
    every = train(
        split, [recipe.replace(name=name, **settings) for name, (recipe, settings) in trials.items()]
    )
    tables, chosen = [], replace(every, jobs=[], not_run={})
    for fold in range(split.folds):
        runs = every.in_fold(fold)
        table = runs.validation().rename(columns={"model": "trial"})
        table["model"] = [trials[name][0].name for name in table["trial"]]
        table = table.assign(chosen=~table["model"].duplicated(), fold=fold)
        chosen += runs.named(dict(table.loc[table["chosen"], ["trial", "model"]].to_numpy()))
        tables.append(table.set_index("trial").loc[runs.models].reset_index())
    lost = {trials[name][0].name: why for name, why in every.not_run.items()}
    chosen = replace(chosen, not_run={name: why for name, why in lost.items() if name not in chosen.models})
    return Grid(pd.concat(tables, ignore_index=True), every, chosen)
