"""Tables in, figures out."""

import ast
import importlib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _modules() -> dict[str, str]:
    """Each figure's module. `__all__` is read from the source, since some modules are slow to import."""
    return {
        name: path.stem
        for path in Path(__file__).parent.glob("[a-z]*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        for name in ast.literal_eval(node.value)
    }


def __getattr__(name: str) -> Any:
    """`plots.confusion` and the rest, from whichever module of this package lists them."""
    if name not in _modules():
        raise AttributeError(f"retinabook.plots has no figure named {name}")
    return getattr(importlib.import_module(f"{__name__}.{_modules()[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_modules())
