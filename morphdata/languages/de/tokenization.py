"""German tokenization conventions."""

from morphdata.languages.conventions import NO_MATCH, Conventions

CONVENTIONS = Conventions(word_punctuation=NO_MATCH)
