"""CSDI: fundus photographs whose expert cataract scores, from 0 to 10, are cut into four grades."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.catalogue import CATALOGUE
from retinabook.data.folders import Folder
from retinabook.data.readers.inventory import Inventory
from retinabook.data.tables import numbers, read_columns

TABLE = "CSDI_annotations.csv"
GRADES = ("Normal", "Mild", "Moderate", "Severe")
CUTS = (3, 5, 7)
PATIENT = r"^(?!NL_)([A-Z]+)(?![A-Za-z])"


def inventory(folder: Folder, table: Path) -> Inventory:
    """A name's leading capitals are the patient. `cataract_*` and `NL_*` have none."""
    listed = read_columns(table, "id", "score")
    score = numbers(listed["score"], table.name)
    rows = pd.DataFrame(
        {
            "image": listed["id"],
            "label": np.array(GRADES)[np.digitize(score, CUTS)],
            "patient": listed["id"].str.extract(PATIENT, expand=False).fillna(""),
            "score": score,
        }
    )
    found = Inventory(CATALOGUE["csdi"].title, rows, GRADES).without(
        score.isna(), "unlabelled", "It has no score"
    )
    return found.found_in(folder, within="original_images")
