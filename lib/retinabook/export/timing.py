"""Timing one network in several runtimes, each in a process that does nothing else meanwhile."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import loky
import numpy as np
import pandas as pd

from retinabook.data.decoding import decode
from retinabook.data.preprocessing import as_rgb, prepare
from retinabook.data.store import stored_images
from retinabook.export.memory import peak_memory
from retinabook.export.runtimes import (
    FILES,
    INT8,
    Runner,
    export,
    exported_bytes,
    exported_runner,
    keras_runner,
)
from retinabook.recipe import Recipe

if TYPE_CHECKING:
    from retinabook.models.backend import keras

# TensorFlow reads these once, on import, so timing needs a process of its own. With oneDNN on, a batch of one
# falls to a reference kernel on some CPUs and takes a hundred times as long.
WORKER = {"TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": "-1", "KERAS_BACKEND": "tensorflow"}
REFERENCE = "tf-function"


@dataclass(frozen=True, eq=False)
class Scans:
    """Manifest rows: those that a trained network is scored on, and training rows for int8's ranges."""

    scored: pd.DataFrame
    calibration: pd.DataFrame
    cache: Path


@dataclass(frozen=True, eq=False)
class Subject:
    """A network to time. `build` is called in the worker, and its exports are kept in `folder`."""

    recipe: Recipe
    build: Callable[[], "keras.Model"]
    folder: Path
    warm_up: int
    repeats: int
    scans: Scans | None = None

    def images(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        assert self.scans is not None
        stored = stored_images(rows, self.recipe.size, self.scans.cache, self.recipe.preprocessing)
        return (as_rgb(stored[row]).astype(np.float32) for row in range(len(stored)))


@dataclass(eq=False)
class Measurement:
    """A row for each timed run and, with scans, the logits of Keras and of each export."""

    timings: list[pd.DataFrame] = field(default_factory=list)
    logits: dict[str, np.ndarray] = field(default_factory=dict)


@contextmanager
def worker() -> Iterator[Executor]:
    with loky.ProcessPoolExecutor(1, initializer=_quieten, env=WORKER) as pool:
        yield pool


def _quieten() -> None:
    """The converters and interpreters write notes straight to the streams. Errors come back as exceptions."""
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")  # Or it takes a loaded network for a leak.
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)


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


def measure(
    subject: Subject, runtimes: Sequence[str], shared: Executor | None = None
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Keras runs in a new process, or in the `shared` one, whose memory is then not this network's alone.

    Each export runs in a new process without TensorFlow, as it would be deployed.
    """
    with worker() as own:  # It starts only if it is given work.
        found, facts = (shared or own).submit(_in_keras, subject, runtimes).result()
    if shared:
        found.timings = [table.assign(peak_bytes=np.nan) for table in found.timings]
    for runtime in (name for name in runtimes if name in FILES):
        with worker() as own:
            table, found.logits[runtime] = own.submit(_exported, subject, runtime).result()
        found.timings.append(table)
    timings = pd.concat(found.timings, ignore_index=True).assign(model=subject.recipe.name, **facts)
    return timings, found.logits


def _in_keras(subject: Subject, runtimes: Sequence[str]) -> tuple[Measurement, dict[str, int]]:
    from retinabook.models.network import cost

    model, found = subject.build(), Measurement()
    spent = cost(model)
    runners = {name: keras_runner(model, name) for name in (*runtimes, REFERENCE) if name not in FILES}
    for name in (name for name in runtimes if name in runners):
        found.timings.append(_timed(subject, runners[name]).assign(runtime=name, bytes=4 * spent.parameters))
    found.logits[REFERENCE] = _logits(subject, runners[REFERENCE])
    for name in (name for name in runtimes if name in FILES):
        scans = subject.scans if name == INT8 else None
        export(
            model, name, subject.folder, np.stack(list(subject.images(scans.calibration))) if scans else None
        )
    return found, {"parameters": spent.parameters, "flops": spent.flops}


def _exported(subject: Subject, runtime: str) -> tuple[pd.DataFrame, np.ndarray]:
    path = subject.folder / FILES[runtime]
    run = exported_runner(path)
    return _timed(subject, run).assign(runtime=runtime, bytes=exported_bytes(path)), _logits(subject, run)


def _timed(subject: Subject, run: Runner) -> pd.DataFrame:
    recipe = subject.recipe
    image = np.random.default_rng(0).uniform(0, 255, (1, recipe.size, recipe.size, 3)).astype(np.float32)
    peak = peak_memory(lambda: time_calls(lambda: run(image), subject.warm_up, 0))
    table = pd.DataFrame({"ms": time_calls(lambda: run(image), 0, subject.repeats), "peak_bytes": peak})
    if subject.scans is None:
        return table
    files = itertools.cycle(subject.scans.scored[["path", "frame"]].to_numpy())

    def answer() -> int:
        path, frame = next(files)
        square, _ = prepare(decode(Path(path), frame), recipe.preprocessing, recipe.size)
        return int(run(as_rgb(square)[None].astype(np.float32)).argmax())

    return table.assign(file_ms=time_calls(answer, 1, subject.repeats))


def _logits(subject: Subject, run: Runner) -> np.ndarray:
    images = subject.images(subject.scans.scored) if subject.scans else ()
    return np.array([run(image[None])[0] for image in images])
