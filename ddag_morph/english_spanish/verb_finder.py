"""Find the verbs of a Spanish line."""

from collections.abc import Sequence

from ddag_morph.english_spanish import disambiguation
from ddag_morph.english_spanish.conjugation import FINITE, IMPERATIVE, PARTICIPLE
from ddag_morph.english_spanish.lexicon import SpanishLexicon, get_tense_code
from ddag_morph.english_spanish.word_lists import LEMMA_RANKS
from ddag_morph.english_spanish.word_types import Verb, WordType, WordTypes
from morphdata.corpus.treebank import TreebankWord

# The weight of an external tag in the rules' scores. Taggers often tag a first word as a name.
_TAGGER_WEIGHT, _INITIAL_TAGGER_WEIGHT = 4.5, 0.25


class VerbFinder:
    def __init__(self, lexicon: SpanishLexicon):
        self.types = WordTypes(lexicon)

    def find_verbs(
        self, words: Sequence[str], tags: Sequence[TreebankWord] = ()
    ) -> list[Verb | None]:
        """Return each word's verb, or None if it is no verb or would not be restored exactly."""
        line = list(map(self.types.__getitem__, [".", ".", *words, ".", "."]))
        verbs: list[Verb | None] = [None] * len(line)
        context = disambiguation.Context(line, verbs, 0)
        for context.index, word in enumerate(line):
            tag = tags[context.index - 2] if tags and 2 <= context.index < len(line) - 2 else None
            if word.finite or word.participles:
                verbs[context.index] = _disambiguate(context, word, tag)
            elif tag and _is_verb(tag) and not (word.has_nonverbal_analysis or word.nonfinite):
                verbs[context.index] = self._create_unlisted_verb(words[context.index - 2], tag)
        return verbs[2:-2]

    def _create_unlisted_verb(self, word: str, tag: TreebankWord) -> Verb | None:
        """Return a regular verb that the lexicon lacks and the tagger has lemmatized."""
        tense, lemma = get_tense_code(tag.analysis), tag.lemma.lower()
        if tense not in (*FINITE, PARTICIPLE) or not lemma.isalpha() or lemma == word.lower():
            return None
        return self.types.create_verb(word, lemma, str(tense))


def _is_verb(tag: TreebankWord) -> bool:
    return tag.analysis.tag in ("VERB", "AUX")


def _disambiguate(
    context: disambiguation.Context, word: WordType, tag: TreebankWord | None
) -> Verb | None:
    finite = disambiguation.score_finite(context) if word.finite else -99
    participle = disambiguation.score_participle(context) if word.participles else -99
    if tag and tag.analysis.tag != "_":
        form = tag.analysis.features.get("verbform", "Fin" if _is_verb(tag) else "")
        penalty = _INITIAL_TAGGER_WEIGHT if context.starts_sentence else _TAGGER_WEIGHT
        finite += _TAGGER_WEIGHT if form == "Fin" else -penalty
        if form == "Part" or (_is_verb(tag) and not word.finite):
            participle += _TAGGER_WEIGHT
        elif tag.analysis.tag != "ADJ":
            participle -= penalty
    if max(finite, participle) <= 0:
        return None
    if participle >= finite:
        return _select_by_tag(context, word.participles, word.participles[0], tag)
    return _select_by_tag(context, word.finite, disambiguation.select_finite_analysis(context), tag)


def _select_by_tag(
    context: disambiguation.Context, verbs: Sequence[Verb], default: Verb, tag: TreebankWord | None
) -> Verb:
    """Return the analysis with the tagger's lemma and tense, unless that lemma is much rarer."""
    if tag is None or len(verbs) == 1 or default.placeholder.tense == IMPERATIVE:
        return default
    lemma, default_lemma = tag.lemma.lower(), default.placeholder.lemma.lower()
    if (lemma not in LEMMA_RANKS and default_lemma in LEMMA_RANKS) or {lemma, default_lemma} == {
        "ser",
        "ir",
    }:
        lemma = default_lemma
    tense = get_tense_code(tag.analysis)
    key = lemma, None if tense == IMPERATIVE and not context.starts_sentence else tense
    matches = (
        verb for verb in verbs if (verb.placeholder.lemma.lower(), verb.placeholder.tense) == key
    )
    return next(matches, default)
