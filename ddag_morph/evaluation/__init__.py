"""Scoring a model on a reference translation, and exporting its samples."""
