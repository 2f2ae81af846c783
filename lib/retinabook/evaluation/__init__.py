"""Metrics, intervals and tests, all read from a table of predictions."""
