"""Heat maps that show where a model looks."""
