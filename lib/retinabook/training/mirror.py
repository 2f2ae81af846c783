"""A second copy of a run, in a folder such as Drive whose locks and renames can't be trusted."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from retinabook.files import replacing
from retinabook.notices import notice
from retinabook.training.checkpoint import epochs_in
from retinabook.training.run import FILES, Run

SECONDS_APART = 30.0


class Mirror:
    """Files are copied in place and checked when they are read. Two checkpoints take turns, so one is whole."""

    def __init__(self, run: Run, folder: Path) -> None:
        self.run, self.copy = run, Run(folder / "runs" / run.id)
        self._slots = [self.copy.folder / f"checkpoint-{turn}.safetensors" for turn in (0, 1)]
        self._copied = 0.0

    def restore(self) -> None:
        """Bring back the finished run, or else the furthest checkpoint. A training starts with this."""
        self._copied = time.monotonic()
        with self._optional():
            if self.run.finished:
                return
            if self.copy.finished:
                for name in (*FILES, self.run.seal.name):
                    self._fetch(self.copy.folder / name, self.run.folder / name)
            elif epochs_in(furthest := max(self._slots, key=epochs_in)) > epochs_in(self.run.checkpoint):
                self._fetch(furthest, self.run.checkpoint)

    def keep_checkpoint(self) -> None:
        if time.monotonic() - self._copied >= SECONDS_APART:
            with self._optional():
                self.copy.folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.run.checkpoint, min(self._slots, key=epochs_in))
            self._copied = time.monotonic()

    def keep_finished(self) -> None:
        with self._optional():
            if not self.copy.finished:
                self.copy.folder.mkdir(parents=True, exist_ok=True)
                for name in (*FILES, self.run.seal.name):
                    shutil.copyfile(self.run.folder / name, self.copy.folder / name)
            for slot in self._slots:
                slot.unlink(missing_ok=True)

    def _fetch(self, source: Path, target: Path) -> None:
        with replacing(target) as scratch:
            shutil.copyfile(source, scratch)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            notice(f"The mirror can't be used ({cause}), so new runs are only in the output folder.")
