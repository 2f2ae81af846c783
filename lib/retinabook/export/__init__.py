"""Conversion for CPU inference, and its latency."""
