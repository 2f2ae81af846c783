"""Tables for reading, made from the table that `score` returns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.metrics import metric_title

MISSING = "missing from this split"


def interval(value: float, low: float, high: float) -> str:
    """A figure and its interval in words: 0.953 (0.921 to 0.978)."""
    if pd.isna(value):
        return "not defined"
    return f"{value:z.3f}" if pd.isna(low) or pd.isna(high) else f"{value:z.3f} ({low:z.3f} to {high:z.3f})"


def figure(scores: pd.DataFrame, metric: str) -> str:
    """The first model's value and interval for one metric, in words."""
    return interval(*metric_rows(scores, [metric]).iloc[0][["value", "low", "high"]])


def metric_rows(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """The rows of these metrics, each of which must have been scored."""
    scored = scores["metric"].unique().tolist()
    for name in metrics:
        if name not in scored:
            raise RetinabookError(f"The scores hold no '{name}'. {suggest(name, scored)}")
    return scores[scores["metric"].isin(metrics)]


def class_rows(scores: pd.DataFrame, kinds: Sequence[str]) -> pd.DataFrame:
    """The per-class rows of metrics such as "f1", with the class in a column of its own."""
    parts = scores["metric"].str.partition(":")
    rows = scores.assign(metric=parts[0], **{"class": parts[2]})[parts[2] != ""]
    if rows.empty:
        raise RetinabookError("The scores hold no per-class metric. Score with metrics=None to get them all.")
    return metric_rows(rows, kinds)


def summary(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A row per model and a column per metric; with several seeds, also the first metric's spread."""
    rows = []
    for names, own in _groups(metric_rows(scores, metrics), ["model"]):
        row = names | _cells(own, metrics) | {"n": own["n"].max()}
        if scores["seeds"].max() > 1:
            spread = own["spread"][own["metric"] == metrics[0]].max()
            row["Seeds"] = own["seeds"].max()
            row[f"{metric_title(metrics[0])}, SD over seeds"] = "" if np.isnan(spread) else f"{spread:.3f}"
        rows.append(row)
    return pd.DataFrame(rows)


def per_class(scores: pd.DataFrame, metrics: Sequence[str] = ("precision", "recall", "f1")) -> pd.DataFrame:
    """A row per model and class. A class without cases is said to be missing."""
    groups = _groups(class_rows(scores, metrics), ["model", "class"])
    return pd.DataFrame([names | _cells(own, metrics) | {"n": own["n"].max()} for names, own in groups])


def f1_variance_shares(scores: pd.DataFrame) -> pd.DataFrame:
    """Each class's share of the squared deviations of per-class F1 across models; NaN if none differ."""
    values = class_rows(scores, ["f1"]).groupby("class", sort=False)["value"]
    squares = (values.var(ddof=0) * values.count()).round(15)
    return (squares / squares.sum()).rename("share").reset_index()


def _groups(scores: pd.DataFrame, keys: list[str]) -> list[tuple[dict[str, object], pd.DataFrame]]:
    """Rows grouped by `keys`, and by data set and protocol where the table has several."""
    keys = [key for key in ("dataset", "protocol") if scores[key].nunique() > 1] + keys
    titles = ["Data" if key == "dataset" else key.capitalize() for key in keys]
    return [(dict(zip(titles, names, strict=True)), own) for names, own in scores.groupby(keys, sort=False)]


def _cells(rows: pd.DataFrame, metrics: Sequence[str]) -> dict[str, object]:
    cells = {
        row.metric: interval(row.value, row.low, row.high) if row.n else MISSING for row in rows.itertuples()
    }
    return {metric_title(name): cells.get(name, "") for name in metrics}
