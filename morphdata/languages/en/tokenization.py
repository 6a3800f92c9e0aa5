"""English tokenization conventions."""

from morphdata.languages.conventions import NO_MATCH, Conventions

CONVENTIONS = Conventions(
    clitic_space=r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)|(?<=\w') (?=s\b)",
    word_punctuation=NO_MATCH,
    marker=r"\w'(?:s|t|re|ve|ll|d|m)\b",
)
