"""Dataset: the manifest that every reader yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from retinabook.data.cache import Rows
from retinabook.data.store import stored_images
from retinabook.errors import RetinabookError

if TYPE_CHECKING:
    from retinabook.data.splits import Split


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled images, one manifest row each.

    Every manifest has these columns, with "" for unknown text:

    - `image`: a unique name, relative to the data set's folder
    - `label`, `patient`, `partition` (the publisher's: train, validation or test)
    - `path`, `frame`: where the pixels are. `path` is never written to an output
    - `hash`: names the content, and is equal for byte-identical files
    - `width`, `height`, `mode`, `bytes`, `white_border`: facts about the source file

    It may also have `eye`, `visit`, `volume`, `site`, `device`, and the columns named in `subgroups`.
    `excluded` lists what was left out, as `image`, `kind` and `detail`. `identities` lets
    `retinabook.data.pseudonyms.align` recognise a DICOM patient in another data set.
    """

    name: str
    manifest: pd.DataFrame
    classes: tuple[str, ...]
    cache: Path
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["image", "kind", "detail"]))
    subgroups: tuple[str, ...] = ()
    synthetic: bool = False
    private: bool = False
    identities: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.manifest)

    @property
    def title(self) -> str:
        """The name that figures and tables show."""
        return f"synthetic {self.name} phantoms" if self.synthetic else self.name

    @property
    def has_patients(self) -> bool:
        """Whether every image has a patient id, without which no split is known to be patient-disjoint."""
        return bool((self.manifest["patient"] != "").all())

    def images(self, size: int, rows: pd.DataFrame | None = None) -> Rows:
        return stored_images(self.manifest if rows is None else rows, size, self.cache)

    def where(self, keep: pd.Series | np.ndarray) -> Self:
        return replace(self, manifest=self.manifest[keep].reset_index(drop=True))

    def select(self, classes: Sequence[str]) -> Self:
        """Only these classes, in this order."""
        if absent := [name for name in classes if name not in self.classes]:
            raise RetinabookError(
                f"{self.title} has no class {', '.join(absent)}. Its classes are {', '.join(self.classes)}."
            )
        return replace(self.where(self.manifest["label"].isin(classes)), classes=tuple(classes))

    def relabel(self, column: str) -> Self:
        """Labels from another column, without the rows whose new label is not one of the classes."""
        relabelled = replace(self, manifest=self.manifest.assign(label=self.manifest[column]))
        return relabelled.select(self.classes)

    def split(self, by: str = "patient", **options: Any) -> "Split":
        """Assign each image a role. See `retinabook.data.splits.split` for the options."""
        from retinabook.data.splits import split

        return split(self, by, **options)
