"""Running converted models without TensorFlow."""
