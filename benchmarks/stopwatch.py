"""Where a training's time goes, from timers round the worker's larger steps. They cost microseconds a call."""

import functools
import json
import pkgutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retinabook.training.executor import LocalWorker

STEPS = {
    "retinabook.training.feed:stored_images": "decoding",
    "retinabook.training.feed:augment": "augmentation",
    "retinabook.training.feed:Feed.batch": "reading and writing caches",
    "retinabook.training.learner:build_network": "building the network",
    "retinabook.training.trunk:_runner": "conversion",
    "retinabook.training.trunk:Trunk.__call__": "trunk",
    "retinabook.training.fit:_train_epoch": "training steps",
    "retinabook.training.fit:solve": "solving the last layer",
    "retinabook.training.learner:Tail.score": "validation and scoring",
    "retinabook.training.checkpoint:Checkpoint.save": "checkpoints",
}


class Stopwatch:
    """A step's time excludes the steps that it calls, so the parts add up."""

    def __init__(self) -> None:
        self.parts: dict[str, float] = Counter()
        self._open: list[str] = []

    @contextmanager
    def during(self, part: str) -> Iterator[None]:
        start = time.perf_counter()
        self._open.append(part)
        try:
            yield
        finally:
            seconds = time.perf_counter() - start
            self.parts[self._open.pop()] += seconds
            if self._open:
                self.parts[self._open[-1]] -= seconds

    def watch(self, place: str, part: str) -> None:
        module, _, path = place.partition(":")
        holder, _, name = path.rpartition(".")
        owner = pkgutil.resolve_name(f"{module}:{holder}")
        step = getattr(owner, name, None)
        if step is None:  # A renamed step is counted with its caller.
            return

        def timed(*args: Any, **kwargs: Any) -> Any:
            if threading.current_thread() is not threading.main_thread():
                return step(*args, **kwargs)
            with self.during(part):
                return step(*args, **kwargs)

        setattr(owner, name, functools.wraps(step)(timed))


class TimedWorker(LocalWorker):
    """The usual worker. Each of its processes leaves its parts in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "worker.log")
        self.folder = folder

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(_watched, self.folder, functools.partial(function, *args, **kwargs))

    def parts(self) -> dict[str, float]:
        total: dict[str, float] = Counter()
        for path in self.folder.glob("parts-*.json"):
            total.update(json.loads(path.read_bytes()))
        return total


@functools.cache
def _started() -> tuple[Stopwatch, str]:
    watch = Stopwatch()
    with watch.during("importing Keras"):
        for place, part in STEPS.items():
            watch.watch(place, part)
    return watch, f"parts-{time.time_ns()}.json"


def _watched(folder: Path, task: Callable[[], Any]) -> Any:
    watch, name = _started()
    with watch.during("setting up and saving runs"):
        result = task()
    (folder / name).write_text(json.dumps(watch.parts))
    return result
