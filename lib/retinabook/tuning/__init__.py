"""Hyperparameter searches whose trials are stored runs."""
