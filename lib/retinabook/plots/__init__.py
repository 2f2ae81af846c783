"""Tables in, figures out."""

import importlib
import pkgutil
from typing import Any


def __getattr__(name: str) -> Any:
    """`plots.confusion` and the rest, found in whichever module of this package lists them."""
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
    raise AttributeError(f"retinabook.plots has no figure named {name}")
