"""Training, evaluating and applying a model on the user's own images."""
