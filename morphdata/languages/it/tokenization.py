"""Italian tokenization conventions."""

from morphdata.languages.conventions import NO_MATCH, Conventions

CONVENTIONS = Conventions(
    clitic_space=r"(?<=')(?:(?<=\b[cdlmnstv]')|(?<=ll'|un'|st'|tt'|nt'|ch'|nz'|om'|ov'|os'))"
    r" (?=[^\W\d_])",
    elided_word=r"[cdlmnstv]|un|(?:a|co|da|de|ne|su|que)ll|quest",
    word_punctuation=NO_MATCH,
    marker=r"\b(?:un|\w+ll|quest)'\w\w",
)
