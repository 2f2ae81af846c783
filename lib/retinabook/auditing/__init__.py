"""What is wrong with a data set, found before any model is trusted."""
