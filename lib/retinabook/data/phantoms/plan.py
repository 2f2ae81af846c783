"""A set of phantoms before it is drawn: which files it has, and which faults are planted in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retinabook.data.phantoms.drawing import Drawing, altered


@dataclass(frozen=True)
class Cohort:
    patients: int
    scans_per_patient: float
    seed: int

    def scan_counts(self) -> list[int]:
        """At least one scan each, and `scans_per_patient` on average."""
        extra = round(self.patients * (self.scans_per_patient - 1))
        even = np.full(self.patients, 1 / self.patients)
        return (1 + np.random.default_rng(self.seed).multinomial(extra, even)).tolist()


@dataclass
class Plan:
    images: dict[str, Callable[[], Drawing]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    faults: list[dict[str, str]] = field(default_factory=list)

    def note(self, kind: str, image: str, other: str, detail: str) -> None:
        self.faults.append({"kind": kind, "image": image, "other": other, "detail": detail})

    def copy(self, source: str, name: str, detail: str, kind: str = "exact_duplicate") -> None:
        self.images[name] = self.images[source]
        self.note(kind, name, source, detail)

    def near_copy(self, source: str, name: str, detail: str, **changes: Any) -> None:
        original = self.images[source]
        self.images[name] = lambda: altered(original(), **changes)
        self.note("near_duplicate", name, source, detail)
