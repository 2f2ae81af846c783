"""Groups: the images that must stay on one side of any split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

TIES = ("patient", "volume", "group")


def join(rows: pd.DataFrame, pairs: pd.DataFrame, ties: Sequence[str] = TIES) -> np.ndarray:
    """Name each row's group: rows join through `pairs` (image, other) and equal values in a `ties` column.

    Groups are numbered by their first image name, so the names reveal nobody and ignore the rows' order.
    """
    names = pd.Index(rows["image"])
    links = [np.stack([names.get_indexer(pairs["image"]), names.get_indexer(pairs["other"])])]
    links += [_links(rows, column) for column in ties if column in rows]
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1], dtype=bool), tuple(ends)), shape=(len(rows), len(rows)))
    component = connected_components(graph, directed=False)[1]
    order = names.argsort()
    numbers = np.empty(len(rows), dtype=np.int64)
    numbers[order] = pd.factorize(component[order])[0] + 1
    return np.array([f"g{number:06d}" for number in numbers], dtype=object)


def _links(rows: pd.DataFrame, column: str) -> np.ndarray:
    """Link each row to the first with its value. A volume's name need only be unique within its patient."""
    values = rows[column].fillna("").astype(str)
    known = np.flatnonzero((values != "").to_numpy())
    keys = rows["patient"] + "/" + values if column == "volume" else values
    _, first, code = np.unique(pd.factorize(keys.iloc[known])[0], return_index=True, return_inverse=True)
    return np.stack([known, known[first[code]]])
