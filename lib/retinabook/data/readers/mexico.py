"""Mexico DME: B-scans with oedema, against those with neither oedema nor retinopathy."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.catalogue import CATALOGUE
from retinabook.data.folders import Folder
from retinabook.data.readers.inventory import Inventory
from retinabook.data.readers.vocabulary import EYES
from retinabook.data.tables import read_columns

TABLE = "OCT.csv"


def inventory(folder: Folder, table: Path) -> Inventory:
    """Names such as `1226_OD_o_1` give the patient and the eye."""
    listed = read_columns(table, "Name", "DME", "DR")
    parts = listed["Name"].str.split("_")
    healthy = (listed["DME"] == "0") & (listed["DR"] == "0")
    rows = pd.DataFrame(
        {
            "image": listed["Name"],
            "label": np.select([listed["DME"] == "1", healthy], ["DME", "NORMAL"], ""),
            "patient": parts.map(lambda name: name[0]),
            "eye": parts.map(lambda name: EYES.get("".join(name[1:2]).lower(), "")),
        }
    )
    found = Inventory(CATALOGUE["mexico-dme"].title, rows, ("DME", "NORMAL"), subgroups=("eye",))
    cohort = found.without(
        rows["label"] == "", "outside_cohort", "No oedema, but retinopathy is present or unknown"
    )
    return cohort.found_in(folder, within="OCT")
