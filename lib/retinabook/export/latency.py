"""CPU latency by the scaling paper's method: one float32 image at a time, warm-up runs, then timed runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky
import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError, suggest
from retinabook.files import fingerprint
from retinabook.inference.runtime import Compiled, openvino
from retinabook.models.catalogue import backbone
from retinabook.models.weights import RANDOM
from retinabook.recipe import Recipe

if TYPE_CHECKING:
    from retinabook.models.backend import keras

RUNTIMES = {
    "eager": "Eager Keras call",
    "predict": "Keras predict",
    "tf-function": "tf.function",
    "openvino": "OpenVINO",
}
HEADINGS = {
    "latency_mean_ms": "mean (ms)",
    "latency_median_ms": "median (ms)",
    "latency_p95_ms": "95th percentile (ms)",
    "throughput": "images per second",
}
# TensorFlow reads these once, on import, so timing needs a process of its own. With oneDNN on, a batch of one
# falls to a reference kernel on some CPUs and takes a hundred times as long.
WORKER = {"TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": "-1", "KERAS_BACKEND": "tensorflow"}
REVISION = 1


@dataclass(frozen=True)
class Hardware:
    cpu: str
    threads: int

    def __str__(self) -> str:
        return f"{self.cpu}, {self.threads} thread{'s' * (self.threads > 1)}"


def hardware() -> Hardware:
    return Hardware(openvino.Core().get_property("CPU", "FULL_DEVICE_NAME").strip(), loky.cpu_count())


def time_networks(
    recipes: Sequence[Recipe],
    runtimes: Sequence[str],
    cache: Path,
    *,
    n_classes: int = 4,
    warm_up: int = 50,
    repeats: int = 200,
) -> pd.DataFrame:
    """One row per timed run: `model`, `runtime`, `ms`, and the network's `parameters` and `flops`.

    Weights are random, since their values do not change the arithmetic. Networks are timed one after another.
    """
    for name in runtimes:
        if name not in RUNTIMES:
            raise RetinabookError(f"There is no runtime named '{name}'. {suggest(name, RUNTIMES)}")
    if not (recipes and runtimes and repeats >= 1):
        raise RetinabookError("Timing needs at least one network, runtime and timed run.")
    for recipe in recipes:
        backbone(recipe.backbone)
    with loky.ProcessPoolExecutor(1, env=WORKER) as worker:
        tables = [
            worker.submit(_time_network, recipe, n_classes, runtimes, cache, warm_up, repeats).result()
            for recipe in recipes
        ]
    return pd.concat(tables, ignore_index=True)


def summarise(timings: pd.DataFrame) -> pd.DataFrame:
    """One row per model and runtime. Throughput is the paper's: images per second at the mean latency."""
    table = timings.groupby(["model", "runtime"], sort=False).agg(
        latency_mean_ms=("ms", "mean"),
        latency_median_ms=("ms", "median"),
        latency_p5_ms=("ms", lambda ms: ms.quantile(0.05)),
        latency_p95_ms=("ms", lambda ms: ms.quantile(0.95)),
        throughput=("ms", lambda ms: 1000 / ms.mean()),
        parameters=("parameters", "first"),
        flops=("flops", "first"),
        n=("ms", "size"),
    )
    return table.reset_index()


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary with headings and units for a reader."""
    table = summary[["model", "runtime", *HEADINGS]].rename(columns=HEADINGS).replace({"runtime": RUNTIMES})
    return table.assign(**{"parameters (M)": summary["parameters"] / 1e6, "GFLOPs": summary["flops"] / 1e9})


def time_calls(call: Callable[[], object], warm_up: int, repeats: int) -> np.ndarray:
    """Milliseconds for each of `repeats` calls, after `warm_up` calls that are not counted."""
    for _ in range(warm_up):
        call()
    seconds = np.empty(repeats)
    for index in range(repeats):
        start = time.perf_counter()
        call()
        seconds[index] = time.perf_counter() - start
    return 1000 * seconds


def runner(model: "keras.Model", runtime: str, converted: Path) -> Callable[[np.ndarray], np.ndarray]:
    """The model as a function from an array to an array. OpenVINO's is converted once, to `converted`."""
    import tensorflow as tf

    from retinabook.export.conversion import convert

    if runtime == "openvino":
        return Compiled(converted if converted.exists() else convert(model, converted), latency=True)
    if runtime == "predict":
        return lambda image: model.predict(image, verbose=0)

    def eager(image: np.ndarray) -> Any:
        return model(image, training=False)

    call = eager if runtime == "eager" else tf.function(eager, autograph=False)
    return lambda image: call(image).numpy()


def _time_network(
    recipe: Recipe, n_classes: int, runtimes: Sequence[str], cache: Path, warm_up: int, repeats: int
) -> pd.DataFrame:
    from retinabook.models.network import build_network, cost

    model = build_network(recipe, n_classes, RANDOM)
    graph = recipe.model_dump_json(include={"backbone", "size", "pooled", "head"})
    name = fingerprint(graph, n_classes, version("keras"), version("openvino"), REVISION)
    image = np.random.default_rng(0).uniform(0, 255, (1, recipe.size, recipe.size, 3)).astype(np.float32)
    tables = []
    for runtime in runtimes:
        run = partial(runner(model, runtime, cache / "latency" / f"{name}.xml"), image)
        times = time_calls(run, warm_up, repeats)
        tables.append(pd.DataFrame({"model": recipe.name, "runtime": runtime, "ms": times}))
    spent = cost(model)
    return pd.concat(tables).assign(parameters=spent.parameters, flops=spent.flops)
