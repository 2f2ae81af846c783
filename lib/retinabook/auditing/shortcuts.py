"""How well the label can be told from facts about the file, without looking at the retina."""

import numpy as np
import pandas as pd

from retinabook.auditing.cross_fitting import FOLDS, Folds
from retinabook.auditing.findings import findings
from retinabook.data.splits import grouped_protocol
from retinabook.evaluation.cases import Cases
from retinabook.evaluation.resampling import bootstrap, percentiles

CUES = {
    "image size": ["width", "height"],
    "colour mode": ["mode"],
    "file size": ["bytes"],
    "white border": ["white_border"],
    "all four": ["width", "height", "mode", "bytes", "white_border"],
}
ORIGINS = {"site": "site", "device": "device", "data set": "source"}
COLUMNS = ["protocol", "cue", "value", "low", "high", "chance", "n"]
MARGIN = 0.05
RESAMPLES = 1000


def shortcut_table(folds: Folds | None) -> pd.DataFrame:
    """Each cue's out-of-fold balanced accuracy under a small decision tree, with a 95% interval over groups."""
    from sklearn.tree import DecisionTreeClassifier

    if folds is None:
        return pd.DataFrame(columns=COLUMNS)
    rows, width = folds.rows, len(folds.classes)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=4 * width, min_samples_leaf=3, class_weight="balanced", random_state=0
    )
    cues = CUES | {cue: [name] for cue, name in ORIGINS.items() if name in rows and rows[name].nunique() > 1}
    names, groups = rows["image"].to_numpy(), rows["group"].to_numpy()
    # A cue that tells nothing leaves the classes tied. Rounding makes every fold break the tie alike.
    answers = [folds.probabilities(tree, _numbers(rows[columns])).round(6) for columns in cues.values()]
    cases = [[Cases(names, groups, folds.truth, each)] for each in answers]
    estimates = bootstrap(cases, folds.classes, ["balanced_accuracy"], RESAMPLES, seed=0)
    protocol = grouped_protocol(rows, FOLDS)
    table = [
        (protocol, cue, estimate.value[0], *percentiles(estimate.draws[:, 0]), 1 / width, len(rows))
        for cue, estimate in zip(cues, estimates, strict=True)
    ]
    return pd.DataFrame(table, columns=COLUMNS)


def shortcut_findings(table: pd.DataFrame) -> pd.DataFrame:
    """The cues whose whole interval is clearly above chance."""
    details = [
        f"{row.cue}: balanced accuracy {row.value:.2f} (95% interval {row.low:.2f} to {row.high:.2f}), "
        f"where chance is {row.chance:.2f}"
        for row in table[table["low"] > table["chance"] + MARGIN].itertuples()
    ]
    return findings("shortcut", "", "", details)


def _numbers(facts: pd.DataFrame) -> np.ndarray:
    """Text becomes its rank by frequency, which a tree can cut anywhere and which costs one column."""
    text = facts.select_dtypes(exclude="number")
    ranks = {name: column.value_counts().index.get_indexer(column) for name, column in text.items()}
    return facts.assign(**ranks).to_numpy(dtype=np.float32)
