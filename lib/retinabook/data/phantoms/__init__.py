"""Synthetic OCT B-scans and fundus photographs, written as files in the real sets' layouts."""

from retinabook.data.phantoms.writing import FAULTS, MARKER, MASKS, NAMES, write_phantoms

__all__ = ["FAULTS", "MARKER", "MASKS", "NAMES", "write_phantoms"]
