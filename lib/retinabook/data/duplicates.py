"""Which images are copies of one another."""

import pandas as pd

from retinabook.data.dataset import Dataset


def find_copies(dataset: Dataset) -> pd.DataFrame:
    """Pairs of copies, as `kind`, `image`, `other` and `detail`."""
    rows = dataset.manifest.sort_values("image")
    first = rows.groupby("hash")["image"].transform("first")
    pairs = pd.DataFrame({"kind": "exact_duplicate", "image": rows["image"], "other": first})
    return pairs[pairs["image"] != pairs["other"]].assign(detail="identical bytes").reset_index(drop=True)
