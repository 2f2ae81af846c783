"""The table of findings, and what each kind means."""

from typing import Any

import pandas as pd

COLUMNS = ["kind", "image", "other", "detail"]
KINDS = {
    "unreadable": "The file is damaged, or is not a supported image",
    "missing": "The table names a file that is not there",
    "unlabelled": "The image has no label",
    "repeated_name": "The listing has this name more than once",
    "exact_duplicate": "The file has the same bytes as another",
    "near_duplicate": "The image is an edited copy of another, or an all but identical retake",
    "label_conflict": "A copy of the image has another label",
    "patient_conflict": "A copy of the image is filed under another patient",
    "patient_leak": "The image's patient is also in another partition or set",
    "copy_leak": "A copy of the image is in another partition or set",
    "shortcut": "A fact about the file predicts the label",
    "label_error": "A model that never saw this patient is sure of another label",
    "outlier": "The image looks unlike all other patients' images",
}


def findings(kind: str, image: Any, other: Any, detail: Any) -> pd.DataFrame:
    """Rows of one kind. Each column is one text, or a sequence with a value for each row."""
    values = (each if isinstance(each, str) else list(each) for each in (kind, image, other, detail))
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)), dtype=str)
