"""Who and what is in a data set. Each table starts with a `dataset` column, so that several can be stacked."""

from itertools import pairwise

import pandas as pd

from retinabook.data.dataset import Dataset

MOST_VALUES = 12
REASONS = {
    "missing": "file missing",
    "outside_cohort": "outside the cohort",
    "label_conflict": "copies with conflicting labels",
    "duplicate": "spare copies",
    "hold_out": "overlap with the hold-out",
    "listed": "listed by name only",
}


def class_counts(dataset: Dataset) -> pd.DataFrame:
    """`images` and known `patients` of each `class`. A patient may count in several."""
    rows = dataset.manifest
    known = rows[rows["patient"] != ""]
    counts = {"images": rows.groupby("label").size(), "patients": known.groupby("label")["patient"].nunique()}
    table = pd.DataFrame(counts).reindex(list(dataset.classes)).fillna(0).astype(int)
    return _titled(dataset, table.rename_axis("class").reset_index())


def patient_counts(dataset: Dataset) -> pd.DataFrame:
    """How many `patients` have each number of `images`."""
    sizes = dataset.manifest["patient"][dataset.manifest["patient"] != ""].value_counts()
    table = sizes.value_counts().sort_index().rename_axis("images").reset_index(name="patients")
    return _titled(dataset, table)


def subgroup_counts(dataset: Dataset) -> pd.DataFrame:
    """Images of each class in each subgroup. A number with many values, such as age, is cut at its quartiles."""
    rows, parts = dataset.manifest, {}
    for column in dataset.subgroups:
        values = rows[column]
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > MOST_VALUES:
            edges = values.quantile([0.25, 0.5, 0.75]).unique()
            names = [f"up to {edges[0]:g}", *(f"over {a:g}, to {b:g}" for a, b in pairwise(edges))]
            values = pd.cut(
                values, [-float("inf"), *edges, float("inf")], labels=[*names, f"over {edges[-1]:g}"]
            )
        counts = rows.groupby([values, "label"], observed=True, dropna=False).size().unstack(fill_value=0)
        counts.index = ["unknown" if pd.isna(value) or value == "" else str(value) for value in counts.index]
        parts[column] = counts.reindex(columns=list(dataset.classes), fill_value=0)
    if not parts:
        return pd.DataFrame(columns=["dataset", "subgroup", "value"])
    table = pd.concat(parts, names=["subgroup", "value"]).rename_axis(columns=None)
    return _titled(dataset, table.reset_index(allow_duplicates=True))


def exclusion_counts(dataset: Dataset) -> pd.DataFrame:
    """For a flow chart: each `reason` for leaving images out, in order, how many it `removed`, and those `left`."""
    removed = dataset.excluded.groupby("kind", sort=False).size()
    reasons = ["", *(REASONS.get(kind, kind.replace("_", " ")) for kind in removed.index)]
    table = pd.DataFrame({"dataset": dataset.title, "reason": reasons, "removed": [0, *removed]})
    return table.assign(left=len(dataset) + removed.sum() - table["removed"].cumsum())


def _titled(dataset: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    table.insert(0, "dataset", dataset.title, allow_duplicates=True)
    return table
