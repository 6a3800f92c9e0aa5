"""`Token`: a word in its sentence, as the analyzer and the hooks of a language see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    get_feature_values,
)
from morphdata.lexicon.paradigms import Paradigm

UNSPECIFIED: FeatureBundleSet = frozenset([""])  # Unifies with every feature bundle.
FINITE, PARTICIPLE, INFINITIVE = "VERB", "VERB_Part", "VERB_Inf"
ADJECTIVAL_TAGS = ("ADJ", PARTICIPLE)
BOUNDARY_TAG = "BOUNDARY"
_MIN_CONFIDENCE = 0.9


@dataclass(slots=True, eq=False)
class Token:
    """A tagged word. Tokens are compared and hashed by identity."""

    text: str
    lower: str
    # A Universal Dependencies tag, in which `VERB` is a finite verb and `VERB_Part`, `VERB_Inf`,
    # `VERB_Ger` and `VERB_Imp` are the other verb forms. `X` is a word that the lexicon lacks.
    tag: str
    bundles: FeatureBundleSet  # Its possible feature bundles, in any of `paradigms`.
    paradigms: Sequence[Paradigm] = ()  # Those with its tag, the most probable first.
    # The forms of the first of `paradigms`, before any elision.
    forms: Mapping[str, FeatureBundleSet] = field(default_factory=dict)
    possible_tags: frozenset[str] = frozenset()  # Of `lower`, out of context.
    confidence: float = 1.0  # The posterior probability of `tag`.
    index: int = -1  # In the sentence.
    start: int = 0  # Character offsets in the sentence.
    end: int = 0

    @property
    def lemma(self) -> str:
        return self.paradigms[0].lemma if self.paradigms else self.lower

    @property
    def is_confident(self) -> bool:
        return self.confidence >= _MIN_CONFIDENCE

    def has_only(self, **features: str) -> bool:
        """Whether each of `features` has the given value, and no other, in `bundles`."""
        return all(
            get_feature_values(self.bundles, name) == {value} for name, value in features.items()
        )


_BOUNDARY = Token("", "", BOUNDARY_TAG, UNSPECIFIED)


def get_token(tokens: Sequence[Token], index: int) -> Token:
    """Return `tokens[index]`, or an empty token tagged BOUNDARY_TAG outside the sentence."""
    return tokens[index] if 0 <= index < len(tokens) else _BOUNDARY


def get_previous_non_adverb(tokens: Sequence[Token], index: int) -> Token:
    while (token := get_token(tokens, index - 1)).tag == "ADV":
        index -= 1
    return token


def get_forms(paradigm: Paradigm) -> dict[str, FeatureBundleSet]:
    """Return the feature bundles of each form of `paradigm`."""
    return dict(zip(paradigm.forms, paradigm.inflection_class.bundles, strict=True))
