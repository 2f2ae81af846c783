"""The local executor: one spawned worker, reused, replaced when it has grown, and ending with its parent."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import loky
import psutil

from retinabook.errors import RetinabookError

MEMORY_SHARE = 0.25
USE_LESS_MEMORY = (
    "Lower the batch or image size, or close other programs, and run again: finished epochs are kept."
)


class LocalWorker(ThreadPoolExecutor):
    """Keras keeps memory from every fit, and only ending the process returns it."""

    def __init__(self, log: Path, memory_limit: float | None = None) -> None:
        super().__init__(max_workers=1)
        self.log = log
        self.memory_limit = (
            MEMORY_SHARE * psutil.virtual_memory().total if memory_limit is None else memory_limit
        )
        self._pool: loky.ProcessPoolExecutor | None = None

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, function, args, kwargs)

    def stop_worker(self) -> None:
        """End the worker now. The next task starts another."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(kill_workers=True)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        self.stop_worker()

    def _call(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._pool is None:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            self._pool = loky.ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(), self.log))
        try:
            result, memory = self._pool.submit(_measured, function, args, kwargs).result()
        except loky.BrokenProcessPool as error:
            self.stop_worker()
            raise RetinabookError(
                f"The training process was killed, most likely for want of memory. {USE_LESS_MEMORY} "
                f"See {self.log.name}."
            ) from error
        if memory > self.memory_limit:
            self.stop_worker()
        return result


def _start(parent: int, log: Path) -> None:
    """Send the libraries' chatter to the log, and watch the parent."""
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    # loky would replace the worker after 300 MB of growth, which one network's graph exceeds.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    threading.Thread(target=_end_with, args=(psutil.Process(parent),), daemon=True).start()


def _end_with(parent: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _measured(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, int]:
    """The result, and the memory in use apart from mapped files."""
    result = function(*args, **kwargs)
    memory = psutil.Process().memory_info()
    return result, memory.rss - getattr(memory, "shared", 0)
