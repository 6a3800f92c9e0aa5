"""Train a steering direction from minimal pairs."""
