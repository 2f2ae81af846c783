"""A search whose trials are stored runs. Asked again, it replays its seed and trains only what is missing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from retinabook.data.splits import Split
from retinabook.errors import RetinabookError, suggest
from retinabook.recipe import Recipe
from retinabook.training.runs import Runs
from retinabook.tuning.methods import BOUNDS, METHODS, Budget, settings_at

Train = Callable[..., Runs]


@dataclass(frozen=True, eq=False)
class Search:
    """`trials` has a row per trial; `runs` holds the best trial of each fold."""

    trials: pd.DataFrame
    runs: Runs

    @property
    def best(self) -> pd.DataFrame:
        return self.trials.loc[
            self.trials["chosen"], ["model", "fold", "trial", *BOUNDS, "validation_accuracy"]
        ]


def search(
    train: Train,
    split: Split,
    recipe: Recipe,
    budget: Budget,
    method: str = "PSO",
    seed: int = 0,
    folds: Sequence[int] | None = None,
) -> Search:
    """Search each fold on its own validation images, so that no fold's test images have a say.

    Fitness is validation accuracy. Of trials that tie, the one with the lowest validation loss is chosen.
    """
    if method not in METHODS:
        raise RetinabookError(f"There is no search named '{method}'. {suggest(method, METHODS)}")
    found = [
        _search_fold(train, split, recipe, budget, method, seed, fold) for fold in folds or range(split.folds)
    ]
    trials = pd.concat([each.trials for each in found], ignore_index=True)
    return Search(trials, reduce(add, [each.runs for each in found]))


def _search_fold(
    train: Train, split: Split, recipe: Recipe, budget: Budget, method: str, seed: int, fold: int
) -> Search:
    rows: list[dict[str, float]] = []

    def fitness(point: np.ndarray) -> float:
        settings, number = settings_at(point), len(rows)
        name = f"{recipe.name}, {method} trial {number + 1} of {budget.trials}"
        runs = train(split, [recipe.replace(name=name, **settings)], fold=fold, score=())
        scores = (
            runs.validation().iloc[0] if runs.jobs else {"validation_accuracy": 0, "validation_loss": np.inf}
        )
        place = {
            "trial": number + 1,
            "iteration": number // budget.particles,
            "particle": number % budget.particles + 1,
        }
        rows.append(
            place | settings | {key: scores[key] for key in ("validation_accuracy", "validation_loss")}
        )
        return rows[-1]["validation_accuracy"]

    METHODS[method](fitness, budget, seed)
    best = min(rows, key=lambda row: (-row["validation_accuracy"], row["validation_loss"]))
    trials = pd.DataFrame(rows).assign(method=method, model=recipe.name, seed=seed, fold=fold)
    tuned = recipe.replace(name=f"{recipe.name}, tuned", **{name: best[name] for name in BOUNDS})
    return Search(
        trials.assign(chosen=trials["trial"] == best["trial"]), train(split, [tuned], fold=fold, score=())
    )
