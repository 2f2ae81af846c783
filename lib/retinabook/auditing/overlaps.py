"""Patients and copies that are in two places, or under two labels or ids.

Rows are a manifest with `family`, which is equal for copies. A place is a partition, a set, or both.
"""

import pandas as pd

from retinabook.auditing.findings import findings
from retinabook.data.splits import ROLES


def places(rows: pd.DataFrame) -> pd.Series:
    """Each row's place, ordered so that training comes first."""
    source = rows["source"] if "source" in rows else pd.Series("", index=rows.index)
    names = (source + " " + rows["partition"]).str.strip().replace("", "no partition")
    rank = rows["partition"].map({role: index for index, role in enumerate(ROLES)})
    order = names[rank.sort_values(kind="stable").index].unique()
    return names.astype(pd.CategoricalDtype(order, ordered=True))


def leaks(rows: pd.DataFrame) -> pd.DataFrame:
    """A finding for each image whose patient, or a copy of which, is in an earlier place."""
    rows = rows.assign(place=places(rows)).sort_values(["place", "image"])
    found = []
    for kind, key, words in (("patient_leak", "patient", "its patient"), ("copy_leak", "family", "a copy")):
        odd = _unlike_the_first(rows[rows[key] != ""], key, "place")
        pairs = zip(odd["place"], odd["first_place"], strict=True)
        details = [f"in {here}, and {words} is in {there}" for here, there in pairs]
        found.append(findings(kind, odd["image"], odd["first_image"], details))
    return pd.concat(found)


def conflicts(rows: pd.DataFrame) -> pd.DataFrame:
    """A finding for each copy whose label, or patient, is not that of its family's first image."""
    rows = rows.sort_values("image")
    labels = _unlike_the_first(rows, "family", "label")
    pairs = zip(labels["label"], labels["first_label"], strict=True)
    details = [f"labelled {own}, and its copy {other}" for own, other in pairs]
    patients = _unlike_the_first(rows[rows["patient"] != ""], "family", "patient")
    joined = "filed under two patients, who now share a group"
    return pd.concat(
        [
            findings("label_conflict", labels["image"], labels["first_image"], details),
            findings("patient_conflict", patients["image"], patients["first_image"], joined),
        ]
    )


def overlap_table(rows: pd.DataFrame) -> pd.DataFrame:
    """For each two places that share anything, how many images of one have their patient or a copy in the other."""
    parts = dict(list(rows.groupby(places(rows), observed=True)))
    table = [
        (
            here,
            there,
            len(own),
            (own["patient"].isin(other["patient"]) & (own["patient"] != "")).sum(),
            own["family"].isin(other["family"]).sum(),
        )
        for here, own in parts.items()
        for there, other in parts.items()
        if here != there
    ]
    columns = ["images of", "compared with", "images", "patient shared", "copy shared"]
    return pd.DataFrame([row for row in table if any(row[3:])], columns=columns)


def _unlike_the_first(rows: pd.DataFrame, key: str, column: str) -> pd.DataFrame:
    first = rows.drop_duplicates(key)[[key, "image", column]].set_index(key).add_prefix("first_")
    both = rows.join(first, on=key)
    return both[both[column] != both[f"first_{column}"]]
