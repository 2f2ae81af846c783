"""Profiles, the notebook session, the papermill runner and all HTML."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`Book`, loaded only when asked for, so that light commands stay light."""
    if name != "Book":
        raise AttributeError(name)
    from retinabook.workbook.book import Book

    return Book
