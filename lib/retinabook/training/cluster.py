"""The executor of a Dask cluster, whose workers see the same folders as this process."""

import multiprocessing
import os
import socket
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import cache, cached_property, partial
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from retinabook.errors import RetinabookError
from retinabook.training.executor import LocalWorker

CONNECT_SECONDS = 20


class Cluster(Executor):
    """`scheduler` is an address, or the .json file that a scheduler wrote. It connects for the first task."""

    def __init__(self, scheduler: str, logs: Path) -> None:
        self.scheduler, self.logs = scheduler, logs

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_on_worker, self.logs, partial(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect. The cluster is the user's, and stays up."""
        if "_executor" in vars(self):
            vars(self).pop("_executor").shutdown(wait)
            vars(self).pop("_client").close()

    @cached_property
    def _executor(self) -> Any:
        return self._client.get_executor(pure=False)

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise RetinabookError(
                "A scheduler needs Dask. Install it with: pip install distributed"
            ) from None
        where = {"address": self.scheduler}
        try:
            if self.scheduler.endswith(".json"):
                where = {"scheduler_file": str(Path(self.scheduler).expanduser().resolve(strict=True))}
            return Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RetinabookError(
                f"No Dask scheduler answers at {self.scheduler} ({error}). "
                "Start it, or set scheduler=null to train on this machine."
            ) from None


def _on_worker(logs: Path, task: Callable[[], Any]) -> Any:
    """Each Dask worker trains in a process of its own, so that memory is returned and a crash costs one run."""
    return _local_worker(logs).submit(task).result()


@cache
def _local_worker(logs: Path) -> LocalWorker:
    # Dask's workers are daemons, which may start no process.
    multiprocessing.current_process().daemon = False
    worker = LocalWorker(logs / f"{socket.gethostname()}-{os.getpid()}.log")
    Finalize(worker, worker.stop_worker, exitpriority=100)  # Or the closing worker would wait for it.
    return worker
