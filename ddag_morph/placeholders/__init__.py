"""Placeholders and their inflection candidates."""
