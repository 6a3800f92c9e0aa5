"""Adapter from fairseq checkpoints to the `Model` protocol."""
