"""Lexicon formats, tag sets and the paradigm index. `loading.load_lexicon` is the entry point."""
