"""The errors that commands show to users without a traceback."""

import difflib
from collections.abc import Iterable


class RetinabookError(Exception):
    """A fault in what the user supplied. The message names the file or setting, the cause and the remedy."""


class DivergedError(RetinabookError):
    """A training whose loss became infinite or undefined."""


class DiskFullError(RetinabookError):
    """No room to write, which no later run would get past either."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: its nearest valid spelling, or all the valid names."""
    names = list(choices)
    nearest = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
