"""Validation of a text's language and alignment."""
