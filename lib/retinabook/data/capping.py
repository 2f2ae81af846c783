"""A smaller data set made of whole patients."""

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError

FIRST_PATIENTS = 5
LARGE_SHARE = 0.02


def cap(rows: pd.DataFrame, max_images: int, seed: int) -> pd.DataFrame:
    """At most `max_images` rows. Each class of each partition gets a few patients, then about its own share.

    A patient who would fill over 2% of the cap is taken last, since some have hundreds of scans.
    """
    if len(rows) <= max_images:
        return rows
    unit = rows["patient"].where(rows["patient"] != "", "/" + rows["image"])
    stratum = rows["partition"] + "/" + rows["label"]
    table = pd.DataFrame({"unit": unit, "stratum": stratum, "total": stratum.map(stratum.value_counts())})
    # A patient in several classes counts for the rarest.
    units = table.sort_values(["total", "stratum"]).groupby("unit")["stratum"].agg(["first", "size"])
    units = units.iloc[np.random.default_rng(seed).permutation(len(units))]
    units["large"] = units["size"].where(
        units["size"] > max(LARGE_SHARE * max_images, units["size"].median()), 0
    )
    units = units.sort_values("large", kind="stable")
    sizes = units.groupby("first")["size"]
    units["turn"] = sizes.cumcount().clip(upper=FIRST_PATIENTS)
    units["progress"] = (sizes.cumsum() - units["size"]) / sizes.transform("sum")
    chosen, room = [], max_images
    for name, size in units.sort_values(["turn", "progress"], kind="stable")["size"].items():
        if size <= room:
            chosen.append(name)
            room -= size
    kept = rows[unit.isin(chosen)]
    if lost := sorted(set(rows["label"]) - set(kept["label"])):
        raise RetinabookError(
            f"max_images={max_images} leaves no whole patient for {', '.join(lost)}. Choose a larger number."
        )
    return kept
