"""One trainer for every recipe, and the store of its runs."""
