"""Each side of a comparison in a process of its own, since TensorFlow reads its settings once."""

import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import loky

ONEDNN = {"off": "0", "on": "1"}


def apart(function: Callable[..., Any] | str, *arguments: Any, onednn: str = "on") -> Any:
    """Call a function in a new process, on the CPU. One named as `module:function` is imported only there."""
    settings = {"TF_ENABLE_ONEDNN_OPTS": ONEDNN[onednn], "CUDA_VISIBLE_DEVICES": "-1"}
    with loky.ProcessPoolExecutor(1, env=settings) as pool:
        return pool.submit(_call, function, arguments).result()


def _call(function: Callable[..., Any] | str, arguments: tuple[Any, ...]) -> Any:
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")  # Or it takes a loaded network for a leak.
    return (pkgutil.resolve_name(function) if isinstance(function, str) else function)(*arguments)


def faster(seconds: Mapping[str, float]) -> tuple[str, str]:
    """The oneDNN setting whose probe was quicker, and a description of the choice."""
    best = min(seconds, key=seconds.__getitem__)
    return best, f"{best} ({', '.join(f'{name} {value:.3g} s' for name, value in seconds.items())})"


def clocked(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """A call's seconds, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def python_seconds(*arguments: object) -> float:
    """The whole life of a new interpreter. Its output is shown only if it fails."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, arguments))} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def command_seconds(*arguments: object) -> float:
    return python_seconds("-m", "retinabook", *arguments)


def warm_up() -> None:
    """Load the libraries and fetch the weights once, so that the first side to be timed does not pay for the disk."""
    python_seconds(
        "-c",
        "import retinabook.export.conversion, retinabook.workbook.own.training\n"
        "from retinabook.models.weights import resolve\n"
        "for name in ('efficientnet-b0', 'mobilenet-v2'): resolve(name, 'hub')",
    )
