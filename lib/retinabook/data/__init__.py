"""From files to a manifest, a split and batches of pixels."""
