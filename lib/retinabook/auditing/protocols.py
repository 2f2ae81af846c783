"""How much each way of splitting one data set would leak."""

from contextlib import suppress

import pandas as pd

from retinabook.auditing.examination import Audit
from retinabook.errors import RetinabookError


def leak_table(audit: Audit) -> pd.DataFrame:
    """`Split.leak` by image, as supplied and by patient, for each of those that the data allow."""
    dataset, table = audit.dataset, []
    supplied = ["supplied"] if (dataset.manifest["partition"] == "test").any() else []
    for by in ("image", *supplied, "patient"):
        with suppress(RetinabookError):
            split = dataset.split(by, copies=audit.copies)
            about = {"dataset": dataset.title, "protocol": split.protocol, "n": len(dataset)}
            table.append({**about, "tested": len(split.rows("test")), **split.leak()})
    return pd.DataFrame(table)
