"""One image at a time, after warm-up: our export beside Keras, and the recommended model beside B0."""

from collections.abc import Iterator

import numpy as np
from processes import apart, faster
from row import Row
from training_times import b0_recipe, ours
from workload import Workload

from retinabook.export.latency import summarise, time_networks
from retinabook.export.runtimes import RUNTIMES, keras_runner
from retinabook.export.timing import time_calls
from retinabook.recipe import Recipe

GOALS = {"tf-function": 2, "predict": 8}


def in_keras(recipe: Recipe, warm_up: int, repeats: int, to_beat: float) -> dict[str, float]:
    """Each Keras runtime's median seconds. A probe that takes twice `to_beat` stands for them all."""
    from retinabook.models.network import build_network
    from retinabook.models.weights import RANDOM

    model, image = build_network(recipe, 4, RANDOM), np.ones((1, recipe.size, recipe.size, 3), np.float32)
    runners = {name: keras_runner(model, name) for name in GOALS}

    def median(name: str, warm_up: int, repeats: int) -> float:
        return float(np.median(time_calls(lambda: runners[name](image), warm_up, repeats))) / 1000

    if (probed := median("tf-function", 1, 1)) > 2 * to_beat:
        return dict.fromkeys(GOALS, probed)
    return {name: median(name, warm_up, repeats) for name in GOALS}


def one_image(work: Workload) -> Iterator[Row]:
    b0, recommended = b0_recipe(work), work.recipe("recommended-oct")
    warm_up, repeats = (1, 3) if work.small else (20, 100)
    stock, short = (
        summarise(
            time_networks([recipe], runtimes, work.empty_folder(), warm_up=warm_up, repeats=repeats)
        ).set_index("runtime")
        for recipe, runtimes in ((b0, [*GOALS, "openvino"]), (recommended, ["openvino"]))
    )
    seconds, flops = stock["latency_median_ms"] / 1000, stock["flops"].iloc[0]
    with_onednn = apart(in_keras, b0, warm_up, repeats, seconds["predict"])
    size = f"1 synthetic image of {b0.size} px; median of {repeats}"
    for name, goal in GOALS.items():
        settings = {"off": seconds[name], "on": with_onednn[name]}
        yield Row(
            task=f"One image, EfficientNet-B0, against {RUNTIMES[name]}",
            size=size,
            peer=RUNTIMES[name],
            peer_seconds=min(settings.values()),
            our_seconds=seconds["openvino"],
            goal=goal,
            agreement="The same network, in float32",
            peer_onednn=faster(settings)[1],
            note="After warm-up and conversion; our time is one call of the network",
            peer_flops=flops,
            our_flops=flops,
        )
    theirs, mine = (ours(work, recipe, reuse=True) for recipe in (b0, recommended))
    yield Row(
        task="One image, recommended model",
        size=size,
        peer="stock EfficientNet-B0 on OpenVINO, float32",
        peer_seconds=seconds["openvino"],
        our_seconds=short.loc["openvino", "latency_median_ms"] / 1000,
        goal=2,
        quality_met=mine.accuracy >= theirs.accuracy,
        peer_accuracy=theirs.accuracy,
        our_accuracy=mine.accuracy,
        peer_views=f"{b0.views} cached",
        our_views=f"{recommended.views} cached",
        note=f"Accuracies are those of our two trainings, on {len(mine.right)} test {work.kind}. The networks' "
        f"FLOPs differ by {flops / short['flops'].iloc[0]:.2f} times",
        peer_flops=flops,
        our_flops=short["flops"].iloc[0],
    )
