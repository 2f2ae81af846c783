"""Inventory: what a reader found, before any image is opened."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from retinabook.data.folders import Folder
from retinabook.errors import RetinabookError


def exclusions(images: Iterable[str] = (), kind: str = "", detail: str | list[str] = "") -> pd.DataFrame:
    return pd.DataFrame({"image": list(images), "kind": kind, "detail": detail}, dtype=str)


@dataclass(frozen=True)
class Inventory:
    """`rows` has `image` (the file's path from the folder) and `label`, and any other manifest columns.

    `classes` fixes their order; without it, the labels present are sorted.
    """

    name: str
    rows: pd.DataFrame
    classes: tuple[str, ...] = ()
    excluded: pd.DataFrame = field(default_factory=exclusions)
    subgroups: tuple[str, ...] = ()
    private: bool = False

    def without(self, drop: pd.Series, kind: str, detail: str) -> Self:
        left_out = exclusions(self.rows.loc[drop, "image"], kind, detail)
        return replace(self, rows=self.rows[~drop], excluded=pd.concat([self.excluded, left_out]))

    def found_in(self, folder: Folder, within: str = "") -> Self:
        """Replace the names that a table gave by the files they mean, preferring those under `within`."""
        files = [_only_match(folder, name, within) for name in self.rows["image"]]
        found = pd.Series(files, index=self.rows.index, dtype=str)
        kept = self.without(found == "", "missing", "The table names it, but there is no such file")
        return replace(kept, rows=kept.rows.assign(image=found[found != ""]))


def _only_match(folder: Folder, name: str, within: str) -> str:
    matches = folder.matches(name)
    matches = [file for file in matches if f"/{within}/" in f"/{file}"] or matches
    if len(matches) > 1:
        raise RetinabookError(
            f"'{name}' could be {matches[0]} or {matches[1]} in {folder.root}. "
            "Give its folder and extension in the table, or remove one of them."
        )
    return matches[0] if matches else ""
