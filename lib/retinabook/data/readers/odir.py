"""ODIR-5K, as the cataract paper's cohort: patients with cataract, and others with a normal fundus."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.catalogue import CATALOGUE
from retinabook.data.folders import Folder
from retinabook.data.readers.inventory import Inventory
from retinabook.data.tables import numbers, read_columns

TABLE = "full_df.csv"
SIDES = ("Left", "Right")
COLUMNS = (
    "ID",
    "Patient Age",
    "Patient Sex",
    "C",
    *(f"{side}-{column}" for side in SIDES for column in ("Fundus", "Diagnostic Keywords")),
)


def eyes(path: Path) -> pd.DataFrame:
    """One row per eye, from Kaggle's table (a row per usable photograph) or ODIR's own (a row per patient).

    `label` is the paper's, which describes the patient and is "" outside its cohort. `eye_label` is the eye's own.
    """
    table = read_columns(path, *COLUMNS)
    keywords = {side: table[f"{side}-Diagnostic Keywords"] for side in SIDES}
    either_normal = (keywords["Left"] + " " + keywords["Right"]).str.contains("normal fundus")
    label = np.select([numbers(table["C"], path.name) == 1, either_normal], ["Cataract", "Normal"], "")
    sides = []
    for side, own in keywords.items():
        findings = [own.str.contains("cataract"), own == "normal fundus"]
        rows = pd.DataFrame(
            {
                "image": table[f"{side}-Fundus"],
                "label": label,
                "patient": table["ID"],
                "eye": side.lower(),
                "age": numbers(table["Patient Age"], path.name),
                "sex": table["Patient Sex"],
                "eye_label": np.select(findings, ["Cataract", "Normal"], "Other finding"),
            }
        )
        sides.append(rows[rows["image"] == table["filename"]] if "filename" in table else rows)
    return pd.concat(sides).sort_index(kind="stable").reset_index(drop=True)


def inventory(folder: Folder, table: Path) -> Inventory:
    rows = eyes(table)
    found = Inventory(
        CATALOGUE["odir5k"].title, rows, ("Normal", "Cataract"), subgroups=("eye", "age", "sex")
    )
    cohort = found.without(
        rows["label"] == "", "outside_cohort", "No cataract, and no eye with a normal fundus"
    )
    return cohort.found_in(folder, within="preprocessed_images")
