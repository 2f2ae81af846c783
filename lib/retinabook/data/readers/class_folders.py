"""A folder per class, with or without train, validation and test folders above or below it."""

from itertools import takewhile

import pandas as pd

from retinabook.data.folders import Folder
from retinabook.data.readers.inventory import Inventory
from retinabook.data.readers.vocabulary import EYES, one_spelling, partition_of
from retinabook.data.tables import key
from retinabook.errors import RetinabookError

MOST_INNER_CLASSES = 16


def by_folder(images: list[str]) -> pd.DataFrame:
    """Each image with its `partition`, and the other `folders` above it that are not common to all."""
    parents = [image.rpartition("/")[0] for image in images]
    parts = {parent: [part.strip() for part in parent.split("/") if part] for parent in set(parents)}
    partitions = {
        parent: next(filter(None, map(partition_of, path[::-1])), "") for parent, path in parts.items()
    }
    others = {parent: [part for part in path if not partition_of(part)] for parent, path in parts.items()}
    nested = [path for path in others.values() if path]
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*nested, strict=False)))
    shared -= all(len(path) == shared for path in nested)
    return pd.DataFrame(
        {
            "image": pd.Series(images, dtype=str),
            "partition": pd.Series([partitions[parent] for parent in parents], dtype=str),
            "folders": pd.Series([tuple(others[parent][shared:]) for parent in parents], dtype=object),
        }
    )


def inventory(folder: Folder, name: str) -> Inventory:
    """The first folder in which the paths differ names the class."""
    rows = by_folder(folder.images)
    folders = rows.pop("folders")
    _refuse_classes_at_two_depths(folder, set(folders))
    rows["label"] = one_spelling(pd.Series([path[0] if path else "" for path in folders], dtype=str))
    found = Inventory(name, rows, private=True)
    return found.without(rows["label"] == "", "unlabelled", "It is in no class folder")


def _refuse_classes_at_two_depths(folder: Folder, paths: set[tuple[str, ...]]) -> None:
    """In `north/DME`, `north/NORMAL`, `south/DME`, the class could be either part."""
    pairs = {path[:2] for path in paths if len(path) > 1 and key(path[1]) not in EYES}
    outer, inner = sorted({pair[0] for pair in pairs}), sorted({pair[1] for pair in pairs})
    if 1 < len(inner) <= MOST_INNER_CLASSES and len(pairs) >= 1.5 * len(inner):
        raise RetinabookError(
            f"In {folder.root}, the classes could be the outer folders ({', '.join(outer[:4])}) or the inner "
            f"ones ({', '.join(inner[:4])}). Add a table with image and label columns."
        )
