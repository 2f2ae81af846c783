"""The most memory that this process holds while it does something."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil


def peak_memory(work: Callable[[], object], interval: float = 0.001) -> int:
    """Resident bytes, libraries included, sampled every `interval` seconds: the system's own peak can't be reset."""
    process, done = psutil.Process(), threading.Event()

    def watch() -> int:
        peak = process.memory_info().rss
        while not done.wait(interval):
            peak = max(peak, process.memory_info().rss)
        return max(peak, process.memory_info().rss)

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            work()
        finally:
            done.set()
        return watching.result()
