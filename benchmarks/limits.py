"""The distance from the limit: a job's FLOPs over this CPU's float32 matrix rate, beside its measured time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinabook.export.timing import time_calls
from retinabook.recipe import Recipe, Stage

SIDES = (1024, 2048)
Flops = Sequence[tuple[int, int]]


def matrix_rate() -> float:
    """FLOPs a second in the fastest of several square products, on every core."""

    def rate(side: int) -> float:
        a, b, out = np.random.default_rng(0).random((3, side, side), np.float32)
        return 2 * side**3 / (time_calls(lambda: np.matmul(a, b, out=out), 1, 10).min() / 1000)

    return max(map(rate, SIDES))


def stage_flops(recipe: Recipe, classes: int) -> Flops:
    """For each stage, one image's forward pass: through the whole network, and from the frozen trunk's end on."""
    from retinabook.models.backend import keras
    from retinabook.models.heads import POOLED
    from retinabook.models.network import build_network, cost, first_trained, last_cut_before
    from retinabook.models.weights import RANDOM

    network = build_network(recipe, classes, RANDOM)

    def tail(stage: Stage) -> keras.Model:
        cut = POOLED if stage.train == "head" else last_cut_before(network, first_trained(network, stage))
        return keras.Model(network.get_layer(cut).output, network.output)

    return [(cost(network).flops, cost(tail(stage)).flops) for stage in recipe.stages]


def training_flops(recipe: Recipe, flops: Flops, counts: Sequence[int], cached: bool) -> float:
    """A backward pass counts as two forward ones. A `cached` trunk sees each view once, and not once an epoch."""
    (train, validation, test), total = counts, 0
    for stage, (whole, tail) in zip(recipe.stages, flops, strict=True):
        passes = recipe.views * train + validation if cached else stage.epochs * (train + validation)
        total += (whole - tail) * passes + tail * stage.epochs * (3 * train + validation)
    solved = tail * recipe.views * train if recipe.head.solver != "gradient" else 0
    return total + solved + whole * test


def distances(details: pd.DataFrame) -> pd.DataFrame:
    """A row for each side of each task whose FLOPs are known."""
    sides = [
        pd.DataFrame(
            {
                "task": details["task"],
                "size": details["size"],
                "side": details["peer"] if side == "peer" else "retinabook",
                "gflop": details[f"{side}_gflop"].astype(float),
                "matrix_gflop_per_second": details["matrix_gflop_per_second"],
                "measured_seconds": details[f"{side}_seconds"],
            }
        )
        for side in ("our", "peer")
    ]
    table = pd.concat(sides).sort_index(kind="stable").dropna(subset="gflop")
    table["limit_seconds"] = table["gflop"] / table["matrix_gflop_per_second"]
    return table.assign(times_the_limit=table["measured_seconds"] / table["limit_seconds"])
