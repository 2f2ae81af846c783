"""Heat maps that show where a network looked. Keras starts only when one is computed."""

from retinabook.explain.cases import Cases, explain_cases, explain_sample
from retinabook.explain.maps import METHODS, blank, heat_maps

__all__ = ["METHODS", "Cases", "blank", "explain_cases", "explain_sample", "heat_maps"]
