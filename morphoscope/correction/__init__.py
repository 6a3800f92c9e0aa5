"""Morphology generation and correction: `ddag_morph`, connected to pretrained encoders."""
