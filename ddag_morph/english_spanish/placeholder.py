"""A simplified verb as one word of text, such as `VMSPpn[apoyar]`."""

import re
from typing import NamedTuple

from ddag_morph.english_spanish.conjugation import FINITE, PARTICIPLE
from morphdata.languages.es.function_words import CLITICS

# The marker of an imperative's reflexive pronoun, and that pronoun for each class.
REFLEXIVE, REFLEXIVES = "refl", ("me", "te", "se", "nos", "os", "se")
_TAG = f"V([MAS])(?:({'|'.join(FINITE)})pn|P00ng)"
_PRONOUNS = "|".join([REFLEXIVE, *CLITICS])
_BODY = rf"{_TAG}\[([^\W\d_]+)((?:\+(?:{_PRONOUNS}))*)\]"
_PLACEHOLDER = re.compile(_BODY, re.IGNORECASE)
PLACEHOLDER_PATTERN = rf"(?<![^\W\d_]){_BODY}(?![^\W\d_])"
FRAGMENT_PATTERN = rf"{_TAG}|V[A-Z0-9]{{2,4}}(?:pn|ng)\["


class Placeholder(NamedTuple):
    """`lemma` has the word's letter case. `verb_type` is the EAGLES type: M, A or S (`ser`)."""

    verb_type: str
    tense: str
    lemma: str
    clitics: tuple[str, ...] = ()

    def __str__(self) -> str:
        suffix = "0ng" if self.tense == PARTICIPLE else "pn"
        return f"V{self.verb_type}{self.tense}{suffix}[{'+'.join([self.lemma, *self.clitics])}]"


def parse_placeholder(word: str) -> Placeholder | None:
    if not word.endswith("]") or not (match := _PLACEHOLDER.fullmatch(word)):
        return None
    verb_type, tense, lemma, clitics = match.groups()
    return Placeholder(
        verb_type.upper(),
        (tense or PARTICIPLE).upper(),
        lemma,
        tuple(clitics.lower().split("+")[1:]),
    )
