"""retinabook's verbs. Each loads its libraries only when it is first used."""

import importlib
from typing import Any

_VERBS = {
    "run": "workbook.runner",
    "init": "workbook.runner",
    "fetch": "data.fetching",
    "audit": "workbook.audit_report",
    "train": "workbook.own.training",
    "evaluate": "workbook.own.evaluating",
    "predict": "workbook.own.predicting",
}
__all__ = ["audit", "evaluate", "fetch", "init", "predict", "run", "train"]


def __getattr__(name: str) -> Any:
    if name not in _VERBS:
        raise AttributeError(f"retinabook has no verb named {name}")
    return getattr(importlib.import_module(f"retinabook.{_VERBS[name]}"), name)
