"""One tag for each word type, so that translation needs no lexicon and no tagger."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ddag_morph.ngram.detokenization import JOINER
from ddag_morph.ngram.estimation.word_classes import induce_word_classes
from ddag_morph.ngram.vocabulary import RESERVED
from morphdata.analysis.external_taggers import tag_lines
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankWord, is_treebank, read_treebank
from morphdata.errors import InputError
from morphdata.files.text import casefold_word
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.numeric.arrays import Array

_SPACY_PREFIX = "spacy:"
_MAX_TAGGED_LINES, _MIN_COVERAGE = 50_000, 0.6
# Word order depends on the verb form alone. The target's tags also encode agreement.
SOURCE_FEATURES = ("verbform",)
TARGET_FEATURES = ("verbform", "person", "case", "number", "gender")

type TagDictionary = Mapping[str, str]  # By case-folded word.


def read_tag_dictionary(
    tag_source: str | None,
    text: TokenizedCorpus,
    features: tuple[str, ...],
    encoding: str,
    *,
    any_text: bool = False,
) -> TagDictionary:
    """`tag_source` is a lexicon, a CoNLL-U file or `spacy:MODEL`. None gives no tags."""

    def format_tag(analysis: MorphAnalysis) -> str:
        return ".".join([analysis.tag, *(analysis.features.get(name, "") for name in features)])

    if tag_source is None:
        return {}
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    if tag_source.startswith(_SPACY_PREFIX) or is_treebank(Path(tag_source)):
        for token in _read_tagged_tokens(tag_source, text):
            tag_counts[casefold_word(token.form)][format_tag(token.analysis)] += 1
        tags = {word: counts.most_common(1)[0][0] for word, counts in tag_counts.items()}
    else:
        for entry in LexiconIndex(Path(tag_source), encoding).iter_entries(
            set(text.casefolded_types)
        ):
            tag_counts[casefold_word(entry.form)].update(map(format_tag, entry.analyses))
        tags = {word: "/".join(sorted(counts)) for word, counts in tag_counts.items()}
    word_counts = text.map_words(casefold_word).count_words()
    words = [word for word in word_counts if word.isalpha()]
    tagged_count = sum(word_counts[word] for word in words if word in tags)
    coverage = tagged_count / max(sum(word_counts[word] for word in words), 1)
    if coverage < _MIN_COVERAGE and not any_text:
        message = f"has tags for only {coverage:.0%} of the words; expected {_MIN_COVERAGE:.0%}"
        hint = "It must be in that side's language, unless you pass --any-text"
        raise InputError(f"{message} or more. {hint}", tag_source)
    return tags


def assign_tag_ids(tags: TagDictionary, text: TokenizedCorpus) -> Array:
    """Return the tag id of each type of `text`. A word that `tags` lacks gets an induced class."""
    classes = induce_word_classes(text)
    tag_ids: dict[str, int] = {}
    for word_id, word in enumerate(text.types[len(RESERVED) :], len(RESERVED)):
        word = word.strip(JOINER)
        # A placeholder contains its tag.
        tag = word.partition("[")[0] if word.endswith("]") else tags.get(casefold_word(word))
        if tag and tags:
            classes[word_id] = -1 - tag_ids.setdefault(tag, len(tag_ids))
    return np.where(classes < 0, classes.max() - classes, classes)


def _read_tagged_tokens(tag_source: str, text: TokenizedCorpus) -> Iterable[TreebankWord]:
    if tag_source.startswith(_SPACY_PREFIX):
        lines = islice(text.iter_word_lists(), 0, None, 1 + len(text) // _MAX_TAGGED_LINES)
        return chain.from_iterable(tag_lines(tag_source.removeprefix(_SPACY_PREFIX), lines))
    return chain.from_iterable(sentence.syntactic for sentence in read_treebank(Path(tag_source)))
