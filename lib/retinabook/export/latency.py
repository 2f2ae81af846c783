"""CPU latency by the scaling paper's method: one float32 image at a time, warm-up runs, then timed runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import loky
import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.export.runtimes import INT8, RUNTIMES, check_runtimes
from retinabook.export.timing import Subject, measure, worker
from retinabook.files import fingerprint
from retinabook.inference.runtime import openvino
from retinabook.models.catalogue import backbone
from retinabook.models.weights import RANDOM
from retinabook.recipe import Recipe

if TYPE_CHECKING:
    from retinabook.models.backend import keras

HEADINGS = {
    "latency_mean_ms": "mean (ms)",
    "latency_median_ms": "median (ms)",
    "latency_p95_ms": "95th percentile (ms)",
    "throughput": "images per second",
}
# Each further column's heading and unit.
COSTS = {
    "file_to_answer_ms": ("file to answer (ms)", 1),
    "parameters": ("parameters (M)", 1e6),
    "flops": ("GFLOPs", 1e9),
    "bytes": ("size (MB)", 1e6),
    "peak_bytes": ("peak memory (MB)", 1e6),
}
REVISION = 2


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
    memory: bool = True,
) -> pd.DataFrame:
    """One row per timed run: `model`, `runtime` and `ms`, with `parameters`, `flops`, `bytes` and `peak_bytes`.

    Weights are random, since their values do not change the arithmetic. Networks are timed one after another.
    Without `memory`, they share one Keras process, which saves its start and leaves its peak unknown.
    """
    check_runtimes(runtimes)
    if INT8 in runtimes:
        raise RetinabookError("int8 needs a trained model and its images. Time it with compare_exports.")
    if not (recipes and runtimes and repeats >= 1):
        raise RetinabookError("Timing needs at least one network, runtime and timed run.")
    for recipe in recipes:
        backbone(recipe.backbone)
    tables = []
    with worker() as shared:
        for recipe in recipes:
            graph = recipe.model_dump_json(include={"backbone", "size", "pooled", "head"})
            folder = export_folder(cache, graph, n_classes)
            subject = Subject(recipe, partial(_untrained, recipe, n_classes), folder, warm_up, repeats)
            tables.append(measure(subject, runtimes, None if memory else shared)[0])
    return pd.concat(tables, ignore_index=True)


def export_folder(cache: Path, *decisive: object) -> Path:
    versions = [version(name) for name in ("keras", "openvino")]
    return cache / "latency" / fingerprint(decisive, versions, REVISION)


def _untrained(recipe: Recipe, n_classes: int) -> "keras.Model":
    from retinabook.models.network import build_network

    return build_network(recipe, n_classes, RANDOM)


def summarise(timings: pd.DataFrame) -> pd.DataFrame:
    """One row per model and runtime. Throughput is the paper's: images per second at the mean latency."""
    table = timings.groupby(["model", "runtime"], sort=False).agg(
        latency_mean_ms=("ms", "mean"),
        latency_median_ms=("ms", "median"),
        latency_p5_ms=("ms", lambda ms: ms.quantile(0.05)),
        latency_p95_ms=("ms", lambda ms: ms.quantile(0.95)),
        throughput=("ms", lambda ms: 1000 / ms.mean()),
        **{name: (name, "first") for name in COSTS if name in timings},
        **({"file_to_answer_ms": ("file_ms", "median")} if "file_ms" in timings else {}),
        n=("ms", "size"),
    )
    return table.reset_index()


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary with headings and units for a reader."""
    table = summary[["model", "runtime", *HEADINGS]].rename(columns=HEADINGS).replace({"runtime": RUNTIMES})
    known = [name for name in COSTS if name in summary and summary[name].notna().any()]
    return table.assign(**{COSTS[name][0]: summary[name] / COSTS[name][1] for name in known})
