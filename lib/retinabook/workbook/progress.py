"""The terminal's progress bar: which notebook, which training, and the time remaining."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from tqdm import tqdm

LOG_SECONDS = 30


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.{1 if seconds < 10 * length else 0}f} {unit}"
    return f"{seconds:.0f} s"


class Progress:
    """`expected` gives each notebook's seconds. They are rescaled by the pace of those that have finished."""

    def __init__(self, expected: Mapping[str, float], status: Path) -> None:
        self.expected, self.status = expected, status
        self.taken: dict[str, float] = {}

    def remaining(self, current: str, elapsed: float) -> float:
        total = sum(self.expected.values())
        # A quarter of the whole at the expected pace steadies the estimate after one quick notebook.
        pace = (sum(self.taken.values()) + total / 4) / (
            sum(map(self.expected.__getitem__, self.taken)) + total / 4
        )
        later = sum(seconds for name, seconds in self.expected.items() if name not in (*self.taken, current))
        return pace * later + max(pace * self.expected[current] - elapsed, elapsed / 10)

    @contextlib.contextmanager
    def during(self, notebook: str) -> Iterator[None]:
        began, done = time.monotonic(), threading.Event()
        self.status.write_text("")
        ticker = threading.Thread(target=self._tick, args=(notebook, began, done), daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
            self.taken[notebook] = time.monotonic() - began

    def _tick(self, notebook: str, began: float, done: threading.Event) -> None:
        """A live bar on a terminal; in a log, a line every half minute."""
        live = sys.stderr.isatty()
        layout = "{percentage:3.0f}%|{bar:12}| {desc}"
        with tqdm(total=1, bar_format=layout, leave=False, disable=not live, dynamic_ncols=True) as bar:
            while True:
                elapsed = time.monotonic() - began
                spent, left = sum(self.taken.values()) + elapsed, self.remaining(notebook, elapsed)
                parts = [f"about {duration(left)} left", notebook, self.status.read_text("utf-8", "replace")]
                line = " · ".join(filter(None, parts))
                if live:
                    bar.n = spent / (spent + left)
                    bar.set_description_str(line)
                else:
                    print(f"  {line}", file=sys.stderr, flush=True)
                if done.wait(1 if live else LOG_SECONDS):
                    return
