"""Activation patching: locate the source states that determine a translation's inflection."""
