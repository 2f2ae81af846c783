"""Result tables that are rewritten after every row, so that a stopped or partial run loses nothing."""

import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from retinabook.workbook.spreadsheets import write_csv


def write_rounded(table: pd.DataFrame, path: Path) -> None:
    write_csv(table.map(lambda cell: float(f"{cell:.5g}") if isinstance(cell, float) else cell), path)


class Ledger:
    """A row replaces the one with the same `key`. With `keep`, an earlier run's other rows stay."""

    def __init__(self, path: Path, key: Sequence[str], keep: bool) -> None:
        self.path, self.key = path, key
        earlier = pd.read_csv(path).to_dict("records") if keep and path.exists() else []
        self._rows = {self._name(row): row for row in earlier}

    def add(self, row: Mapping[str, Any]) -> pd.DataFrame:
        self._rows[self._name(row)] = row
        write_rounded(table := pd.DataFrame(self._rows.values()), self.path)
        return table

    def _name(self, row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[column] for column in self.key)


def run_each(names: Sequence[str], run: Callable[[str], None]) -> None:
    """One that fails does not stop the others, but the exit status says so."""
    failed, began = [], time.monotonic()
    for name in names:
        print(f"[{(time.monotonic() - began) / 60:.1f} min] {name}", flush=True)
        try:
            run(name)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    print(f"Took {(time.monotonic() - began) / 60:.1f} min.")
    if failed:
        sys.exit(f"Some failed. Repeat them with: --only {' '.join(failed)}")
