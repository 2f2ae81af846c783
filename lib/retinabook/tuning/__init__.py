"""Hyperparameter searches whose trials are stored runs."""

from retinabook.tuning.grid import grid_search
from retinabook.tuning.methods import METHODS, Budget
from retinabook.tuning.surrogate import importance
from retinabook.tuning.trials import Search, search

__all__ = ["METHODS", "Budget", "Search", "grid_search", "importance", "search"]
