"""Workload: the scans, split and recipes that the tasks share, and the measurements that they pass on."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from outcome import Files

from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set
from retinabook.data.splits import Split
from retinabook.files import fingerprint
from retinabook.recipe import Recipe
from retinabook.workbook.profile import load_profile
from retinabook.workbook.recipes import scaled_recipe
from retinabook.workbook.sources import divide

LOCAL = load_profile("local")
ROLES = ("train", "validation", "test")


@dataclass(frozen=True)
class Scans:
    """Where a process finds the Kermany scans, or their phantoms."""

    data: Path
    most: int | None

    def split(self, cache: Path) -> Split:
        return divide(open_set("kermany", self.data, cache=cache, max_images=self.most), LOCAL.scaling.split)


@dataclass(eq=False)
class Workload:
    """`kept` outlasts the run and `scratch` does not. `earlier` names the measurements of an earlier run."""

    data: Path | None
    small: bool
    keep_peers: bool
    kept: Path
    scratch: Path
    earlier: set[str] = field(default_factory=set)
    _measured: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def scans(self) -> Scans:
        if self.data is None:
            write_phantoms(self.scratch, "kermany", patients=40 if self.small else 400)
        return Scans(self.data or self.scratch, 80 if self.small else LOCAL.max_images["kermany"])

    @cached_property
    def split(self) -> Split:
        return self.scans.split(self.scratch / "cache")

    @cached_property
    def files(self) -> Files:
        rows, classes = {role: self.split.rows(role) for role in ROLES}, pd.Index(self.split.dataset.classes)
        return Files(
            {role: each["path"].tolist() for role, each in rows.items()},
            {role: classes.get_indexer(each["label"]) for role, each in rows.items()},
            len(classes),
        )

    @property
    def kind(self) -> str:
        return "synthetic scans" if self.split.dataset.synthetic else "Kermany scans"

    @property
    def counts(self) -> list[int]:
        return [len(self.files.paths[role]) for role in ROLES]

    def recipe(self, source: str, **changes: Any) -> Recipe:
        """As the `local` profile trains it."""
        recipe = scaled_recipe(source, LOCAL).replace(**changes)
        return recipe.replace(size=64, epochs=3, views=2) if self.small else recipe

    def empty_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def once(self, name: str, measure: Callable[[], Any], reuse: bool = False) -> Any:
        """Measure at most once in a run. With `reuse`, an earlier run's measurement on these scans serves."""
        if name not in self._measured:
            rows = [self.split.rows(role)["hash"].tolist() for role in ROLES]
            path = self.kept / f"{fingerprint(name, self.small, rows)}.pickle"
            if reuse and path.exists():
                self.earlier.add(name)
                return pickle.loads(path.read_bytes())
            self._measured[name] = measure()
            self.kept.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(self._measured[name]))
        return self._measured[name]

    def dated(self, name: str) -> str:
        return ", timed in an earlier run" if name in self.earlier else ""
