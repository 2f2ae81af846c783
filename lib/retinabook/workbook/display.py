"""What a notebook's cells show."""

import contextlib
import html
import os
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, display

STATUS_VARIABLE = "RETINABOOK_STATUS"
SHOWN_ROWS = 80


def headless() -> bool:
    """Whether the runner, and not a person, is executing this notebook."""
    return STATUS_VARIABLE in os.environ


def note(text: str) -> None:
    display({"text/html": f"<p><em>{html.escape(text)}</em></p>", "text/plain": text}, raw=True)


def warning(text: str) -> None:
    display({"text/html": f'<p class="notice"><b>{html.escape(text)}</b></p>', "text/plain": text}, raw=True)


def picture(path: Path, description: str) -> None:
    display(Image(path.read_bytes(), metadata={"alt": description}))


def table(rows: pd.DataFrame, caption: str) -> str:
    """Show a table, and return its markup, in which every cell is escaped."""
    markup = rows.to_html(index=False, border=0, na_rep="", float_format=number, max_rows=SHOWN_ROWS)
    markup = markup.replace(' style="text-align: right;"', "")
    markup = f'<p class="muted"><strong>{html.escape(caption)}</strong></p>' * bool(caption) + markup
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'))
    return markup


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


class Status:
    """One line about the training under way: in the runner's progress bar, or else in the cell."""

    def __init__(self) -> None:
        self._file = os.environ.get(STATUS_VARIABLE)
        self._line: Any = None

    def __call__(self, text: str) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                Path(self._file).write_text(text, encoding="utf-8")
        elif self._line is not None:
            self._line.update({"text/plain": text}, raw=True)
            self._line = self._line if text else None
        elif text:
            self._line = display({"text/plain": text}, raw=True, display_id=True)
