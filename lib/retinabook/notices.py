"""What the user should hear about while the work goes on, such as a damaged file that was made again."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Notice(NamedTuple):
    """A `failure` means that something which was asked for is missing from the results."""

    text: str
    failure: bool = False


Listener = Callable[[Notice], object]
_listeners: list[Listener] = [lambda heard: print(heard.text, file=sys.stderr)]


def notice(text: str, failure: bool = False) -> None:
    _listeners[-1](Notice(text, failure))


def listen(listener: Listener) -> None:
    """From now on, notices go to `listener` in place of the error stream."""
    _listeners[0] = listener


@contextmanager
def collected() -> Iterator[list[Notice]]:
    """Hold back a block's notices, so that a worker can send them home."""
    heard: list[Notice] = []
    _listeners.append(heard.append)
    try:
        yield heard
    finally:
        _listeners.pop()
