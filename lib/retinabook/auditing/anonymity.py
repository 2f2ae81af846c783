"""An audit that can leave the clinic: pseudonyms for every name, and no way back to the files."""

from dataclasses import replace

import pandas as pd

from retinabook.auditing.examination import Audit
from retinabook.auditing.findings import KINDS
from retinabook.files import fingerprint

IDS = ("patient", "group", "family", "site", "device", "source")


def anonymous(audit: Audit) -> tuple[Audit, dict[str, dict[str, str]]]:
    """The audit under pseudonyms, and each id column's key to them.

    Labels, partitions, eye and sex are kept. Other subgroups, such as age, are dropped.
    Pseudonyms are numbered in an order that only the holder of the whole data set can reproduce.
    """
    rows, excluded = audit.dataset.manifest, audit.dataset.excluded
    salt = fingerprint(rows["image"].tolist(), rows["hash"].tolist())
    names = _pseudonyms(pd.concat([rows["image"], excluded["image"]]), "image", salt)
    keys = {column: _pseudonyms(rows[column], column, salt) for column in IDS if column in rows}
    ids = {column: rows[column].map(key) for column, key in keys.items()}
    subgroups = tuple(each for each in audit.dataset.subgroups if each in ("eye", "sex", "site", "device"))
    kept = rows[["label", "partition", "hash", "width", "height", *subgroups]]
    manifest = kept.assign(image=rows["image"].map(names), **ids).sort_values("image", ignore_index=True)

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        columns = {column: table[column].map(names) for column in ("image", "other") if column in table}
        return table.assign(**columns).sort_values("image")

    # A reader's own words about a bad file may quote its name or header.
    excluded = renamed(excluded.assign(detail=excluded["kind"].map(KINDS).fillna("")))
    dataset = replace(
        audit.dataset, name="pseudonymised data", manifest=manifest, excluded=excluded, subgroups=subgroups
    )
    return replace(
        audit, dataset=dataset, copies=renamed(audit.copies), suspects=renamed(audit.suspects)
    ), keys


def _pseudonyms(values: pd.Series, prefix: str, salt: str) -> dict[str, str]:
    order = sorted(set(values) - {""}, key=lambda value: fingerprint(salt, prefix, value))
    width = len(str(len(order)))
    return {"": ""} | {value: f"{prefix}-{number:0{width}d}" for number, value in enumerate(order, 1)}
