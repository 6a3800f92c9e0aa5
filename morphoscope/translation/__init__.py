"""Greedy decoding and forced decoding of a text, with any model."""
