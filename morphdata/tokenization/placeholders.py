"""A simplified word as text, such as `NOUN_Fem[maison]` or `VERB_Ind_Pres[parler]`."""

import re
from dataclasses import dataclass

_ESCAPE = "\\"
_CATEGORY = r"(?:NOUN|VERB|ADJ|DET|PRON)(?:_[a-z0-9]+)*"
LEMMA_PATTERN = r"[^\s\[\]+<>&\\`{}]+"
PLACEHOLDER_PATTERN = rf"(?<![^\W\d_])({_CATEGORY})\[({LEMMA_PATTERN})\]"
FRAGMENT_PATTERN = rf"{_CATEGORY}\[|(?:NOUN|VERB|ADJ|DET|PRON)(?:_[a-z0-9]+)+\b"
# A placeholder of any model format.
ANY_PLACEHOLDER = re.compile(
    r"((?<![^\W\d_])(?:V[MAS]\w{2,3}(?:pn|ng)|(?:NOUN|VERB|ADJ|DET|PRON)(?:_\w+)?)\[[^\s\[\]]+\])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PlaceholderSyntax:
    """The patterns of placeholders. They ignore letter case, since a pipeline may lowercase."""

    complete_pattern: re.Pattern[
        str
    ]  # A complete placeholder, with any escape characters before it.
    # Any part of a tag: a subword model may truncate a placeholder, or join it to its neighbor.
    fragment_pattern: re.Pattern[str]

    @classmethod
    def from_patterns(cls, complete_pattern: str, fragment_pattern: str) -> PlaceholderSyntax:
        complete = re.compile(rf"(?i)\\*(?:{complete_pattern})")
        return cls(complete, re.compile(fragment_pattern, re.IGNORECASE))

    def escape(self, word: str) -> str:
        """Escape an ordinary word that would be parsed as a placeholder."""
        return _ESCAPE + word if self.fragment_pattern.search(word) else word

    def is_escaped(self, word: str) -> bool:
        return word.startswith(_ESCAPE) and bool(self.fragment_pattern.search(word))

    def strip_tags(self, word: str) -> str:
        """Remove the tags and brackets of a malformed placeholder."""
        while self.fragment_pattern.search(word):
            word = re.sub(r"[\[\]+]|&#9[13];", "", self.fragment_pattern.sub("", word))
        return word or "<unk>"


DEFAULT_SYNTAX = PlaceholderSyntax.from_patterns(PLACEHOLDER_PATTERN, FRAGMENT_PATTERN)


def match_default_case(template: str, word: str) -> str:
    """Return `word` in the letter case of `template`, as models of format 1 do."""
    if template.isupper() and len(template) > 1:
        return word.upper()
    return word.capitalize() if template[:1].isupper() else word
