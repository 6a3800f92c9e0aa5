"""The interface of supervised taggers, and the conversion of treebank annotation to it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, Protocol

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankSentence, TreebankWord
from morphdata.lexicon.feature_bundles import format_bundle
from morphdata.lexicon.paradigms import parse_word_set
from morphdata.lexicon.tagsets import MorphAnalysis

# Features that classify a lexeme or its spelling, and those of the word's meaning.
_NON_INFLECTIONAL_FEATURES = parse_word_set(
    """abbr adptype advtype conjtype deixis emph extpos foreign hyph inflclass lgspec nametype
    nountype numform numtype numvalue parttype poss prepcase prontype punctside puncttype reflex
    style subcat typo valency variant verbtype"""
)
_VERB_TAGS = {"Part": "VERB_Part", "Inf": "VERB_Inf", "Ger": "VERB_Ger", "Conv": "VERB_Ger"}


class Prediction(NamedTuple):
    """A supervised tagger's analysis of one token."""

    tag: str  # As `Token.tag`.
    bundle: str  # Only the feature values of which the tagger is confident.
    confidence: float = 1.0  # Of `tag`.
    lemma: str | None = None


class SupervisedTagger(Protocol):
    def predict(self, text: TokenizedCorpus) -> list[Prediction]:
        """Return the analysis of each token of `text`."""


def select_inflectional_features(tag: str, features: Mapping[str, str]) -> dict[str, str]:
    """Return those of `features` that can distinguish the forms of a lemma with `tag`."""
    lexical_names = ("definite", "polarity", "polite") if tag in ("DET", "PRON") else ()
    return {
        name: value
        for name, value in features.items()
        if name not in _NON_INFLECTIONAL_FEATURES and name not in lexical_names
    }


@lru_cache(2**14)
def convert_analysis(analysis: MorphAnalysis) -> Prediction:
    """Convert a Universal Dependencies tag and features to the analyzer's conventions."""
    tag = {"AUX": "VERB", "_": "X"}.get(analysis.tag, analysis.tag)
    features = select_inflectional_features(tag, analysis.all_features)
    if tag == "VERB" and "mood" in features:
        features.setdefault("verbform", "Fin")
    if tag == "VERB":
        finite_tag = "VERB_Imp" if features.get("mood") == "Imp" else "VERB"
        tag = _VERB_TAGS.get(features.get("verbform", ""), finite_tag)
    return Prediction(tag, format_bundle(features))


def iter_surface_words(
    sentence: TreebankSentence,
) -> Iterator[tuple[TreebankWord, list[TreebankWord]]]:
    """Yield each surface word with its syntactic words.

    A contraction has the lemma and the analysis of its verb or noun, or else of its last word.
    """
    surface, syntactic, index = sentence.surface, sentence.syntactic, 0
    for word, next_word in zip(surface, [*surface[1:], None], strict=True):
        start, index = index, index + 1
        while index < len(syntactic) and (
            next_word is None or syntactic[index].line_number < next_word.line_number
        ):
            index += 1
        components = syntactic[start:index]
        if len(components) > 1:
            heads = (item for item in components if item.analysis.tag in ("VERB", "AUX", "NOUN"))
            word = next(heads, components[-1])._replace(form=word.form)
        yield word, components
