"""Split an analyzed line into editable sentences, each with the pronouns of its source."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter

import numpy as np

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.languages.editing import EditableSentence, Mention, Word, WordAnalysis
from morphdata.lexicon.paradigms import Paradigm

type MentionFinder = Callable[[Sequence[str]], list[Mention]]

_SENTENCE_END = re.compile(r"[.!?…]+")
_CLOSING_MARKS = frozenset(")]»”")
# How many words a translation may lie from its expected position, if sentences cannot be paired.
_POSITION_TOLERANCE = 3
# The rules compare pairs of words, so a longer run without a final mark is not converted.
MAX_SENTENCE_LENGTH = 400


class SentenceBuilder:
    def __init__(self, analyzer: Analyzer, find_mentions: MentionFinder | None):
        self._analyzer, self._find_mentions = analyzer, find_mentions
        self._look_up = lru_cache(2**16)(self._list_analyses)

    def _list_analyses(self, word: str) -> list[WordAnalysis]:
        """Include the analyses that `Language.known_tags` hides from the tagger."""
        analyzer, tagger = self._analyzer, self._analyzer.get_tagger()

        def look_up(form: str) -> list[tuple[Paradigm, int]]:
            return analyzer.language.look_up(analyzer.lexicon, form)

        candidates = tagger.list_candidates(word, look_up) if word else []
        return [
            WordAnalysis(
                "PRON" if "PRON" in item.state else item.state, item.paradigm, item.bundles
            )
            for item in sorted(candidates, key=tagger.estimate_count, reverse=True)
            if item.paradigm
        ]

    def build_sentences(
        self, line: AnalyzedSentence, source_words: Sequence[str] | None
    ) -> list[EditableSentence]:
        words = [
            Word(
                item.text, item.lower, item.tag, -1, item.start, item.end, self._look_up(item.lower)
            )
            for item in line.tokens
        ]
        for phrase in line.noun_phrases:
            for token in (*phrase.determiners, *phrase.modifiers):
                words[token.index].controller = words[phrase.head.index]
        for subject in line.subjects:
            words[subject.verb.index].controller = words[subject.head.index]
        texts = [word.text for word in words]
        spans = list(pairwise(_find_sentence_offsets(texts)))
        mentions: Sequence[Sequence[Mention] | None] = [None] * len(spans)
        if source_words and self._find_mentions and words:
            mentions = _project_mentions(self._find_mentions(source_words), source_words, texts)
        language, get_paradigms = self._analyzer.language, self._analyzer.lexicon.get_paradigms
        return [
            EditableSentence(
                _link_words(words[start:end]), language, self._look_up, get_paradigms, items
            )
            for (start, end), items in zip(spans, mentions, strict=True)
        ]


def _link_words(words: list[Word]) -> list[Word]:
    for index, word in enumerate(words):
        word.index = index
    for left, right in pairwise([Word(), *words, Word()]):
        left.next, right.previous = right, left
    return words


def _find_sentence_offsets(words: Sequence[str]) -> list[int]:
    """Return the index at which each sentence starts, then the number of words."""
    offsets, has_ended = [0], False
    for index, word in enumerate(words):
        if _SENTENCE_END.fullmatch(word):
            has_ended = True
        elif has_ended and word not in _CLOSING_MARKS:
            if word != "," and not (word.islower() and words[index - 1] in ("...", "…")):
                offsets.append(index)
            has_ended = False
    return [*offsets, len(words)] if words else []


def _project_mentions(
    mentions: Sequence[Mention], source: Sequence[str], target: Sequence[str]
) -> list[list[Mention]]:
    """Return the mentions of each target sentence, by interpolating between punctuation marks."""
    source_offsets, target_offsets = _find_sentence_offsets(source), _find_sentence_offsets(target)
    is_paired = len(source_offsets) == len(target_offsets)
    anchors = [(0, 0), (len(source), len(target))]
    if is_paired:
        anchors = list(zip(source_offsets, target_offsets, strict=True))
    for (source_start, target_start), (source_end, target_end) in list(pairwise(anchors)):
        left = [index + 1 for index in range(source_start, source_end - 1) if source[index] == ","]
        right = [index + 1 for index in range(target_start, target_end - 1) if target[index] == ","]
        if len(left) == len(right):
            anchors += zip(left, right, strict=True)
    positions = np.interp([item.position for item in mentions], *np.transpose(sorted(anchors)))
    mentions = [
        item._replace(position=position)
        for item, position in zip(mentions, positions.tolist(), strict=True)
    ]
    tolerance, groups = 0 if is_paired else _POSITION_TOLERANCE, []
    for start, end in pairwise(target_offsets):
        first = bisect_left(mentions, start - tolerance, key=attrgetter("position"))
        last = bisect_left(mentions, end + tolerance, key=attrgetter("position"))
        groups.append(
            [item._replace(position=item.position - start) for item in mentions[first:last]]
        )
    return groups
