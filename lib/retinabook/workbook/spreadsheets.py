"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from retinabook.files import write_text

FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the table whole or not at all, without its index.

    Text that a spreadsheet would run as a formula gains a leading apostrophe. Numbers are left alone.
    """
    cells = table.rename(columns=_as_text)
    for position, dtype in enumerate(cells.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells.isetitem(position, cells.iloc[:, position].astype(object).map(_as_text))
    text = cells.to_csv(index=False, lineterminator="\r\n")
    # Excel reads UTF-8 only after a byte-order mark.
    write_text(Path(path), text if text.isascii() else "\ufeff" + text)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
