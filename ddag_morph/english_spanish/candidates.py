"""The candidate controllers of each verb, with features of their position relative to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ddag_morph.english_spanish.analysis import BlockAnalysis
from morphdata.languages.word_classes import (
    ADJECTIVE,
    ADVERB,
    AUXILIARY,
    FINITE,
    GERUND,
    INFINITIVE,
    NAME,
    NOUN,
    NUMBER,
    PARTICIPLE,
)
from morphdata.numeric.arrays import NO_INDEX, Array, bucket_distances, hash_columns, is_among

FEATURE_BUCKET_COUNT = 2**16  # The size of the hashed feature space.
VALUE_COUNT = 512
_ENGLISH_OFFSET, _COORDINATED_OFFSET = 128, 256


@dataclass(frozen=True)
class ControllerCandidates:
    """Each verb's candidates are contiguous. Its first is the null candidate."""

    counts: Array  # Per verb.
    feature_buckets: Array  # (candidates, features)
    values: Array  # The candidate's agreement code, below VALUE_COUNT.
    words: Array

    @property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    def repeat_by_candidate(self, per_verb: Array) -> Array:
        return np.repeat(per_verb, self.counts, axis=0)

    def select(self, verbs: Array) -> ControllerCandidates:
        counts = self.counts[verbs]
        rows = np.repeat(self._ends[verbs] - np.cumsum(counts), counts) + np.arange(counts.sum())
        return ControllerCandidates(
            counts, self.feature_buckets[rows], self.values[rows], self.words[rows]
        )

    @cached_property
    def _ends(self) -> Array:
        return np.cumsum(self.counts)

    @classmethod
    def join(cls, shards: list[ControllerCandidates]) -> ControllerCandidates:
        arrays = (
            (shard.counts, shard.feature_buckets, shard.values, shard.words) for shard in shards
        )
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))


def _follow_chain(first: Array, successor: Array, length: int) -> list[Array]:
    chain = [first]
    for _ in range(length - 1):
        chain.append(successor[chain[-1]])
    return chain


def find_candidates(analysis: BlockAnalysis) -> ControllerCandidates:
    english, spanish, links = analysis.english, analysis.spanish, analysis.alignment
    start, end = spanish.group_start[analysis.verbs], spanish.group_end[analysis.verbs]
    near = _follow_chain(
        spanish.find_previous(spanish.is_head)[start], spanish.find_previous(spanish.is_head), 4
    )
    far = _follow_chain(
        spanish.find_previous(spanish.is_unattached)[near[-1]],
        spanish.find_previous(spanish.is_unattached),
        3,
    )
    later = _follow_chain(
        spanish.find_next(spanish.is_unattached)[end], spanish.find_next(spanish.is_unattached), 2
    )
    later.append(
        np.where(spanish.is_head[spanish.right[end]], spanish.right[end], NO_INDEX)
    )  # `el pasado mes`
    pronouns = _follow_chain(
        english.find_previous(english.person > 0)[analysis.anchor],
        english.find_previous(english.person > 0),
        2,
    )
    pronouns.append(english.find_next(english.person > 0)[analysis.anchor])
    subject = np.where(english.person[analysis.subject] > 0, NO_INDEX, analysis.subject)
    table = np.stack([start, *near, *far, *later, *pronouns, subject], axis=1)
    verb, rank = np.nonzero(table >= 0)
    word, is_english = table[verb, rank], rank > len(near + far + later)
    word[rank == 0] = NO_INDEX
    target = np.where(is_english, links.to_target[word * is_english], word)
    source = np.where(is_english, word, links.to_source[target])
    coordinated = _classify_coordination(analysis, target, start[verb])
    values = np.where(
        is_english,
        _ENGLISH_OFFSET + english.person[source] * 8 + english.shape[source],
        spanish.encode_agreement(target),
    )
    values += _COORDINATED_OFFSET * ((coordinated > 0) & (coordinated < 3))
    columns = [
        *_generate_position_templates(analysis, verb, rank, target, source),
        (coordinated, rank > 7),
        (values, rank * 0),
    ]
    feature_buckets = [
        hash_columns(np.full(len(verb), index), *template).astype(np.uint16)
        for index, template in enumerate(columns)
    ]
    words = np.where(is_english, english.word[source], spanish.word[target]).astype(np.uint32)
    return ControllerCandidates(
        np.bincount(verb, minlength=len(table)),
        np.stack(feature_buckets, 1),
        values.astype(np.int16),
        words,
    )


def _classify_coordination(analysis: BlockAnalysis, words: Array, verbs: Array) -> Array:
    """Return 1 for a phrase that `y` joins to a later one, 2 to an earlier one, 3 if unclear."""
    spanish = analysis.spanish
    is_conjunct = spanish.is_unattached & spanish.match_words("y", "e", "ni")[spanish.opener]
    later = spanish.find_next(is_conjunct)[words]
    earlier = spanish.find_previous(spanish.is_unattached)[words]
    is_same_clause = (
        spanish.counters["finite"].count_between(words, later)
        + spanish.counters["openers"].count_between(words, later)
        == 0
    )
    first = spanish.is_unattached[words] & is_same_clause & ((later < verbs) | (words > verbs))
    is_parallel = (spanish.determiner[later] >= 0) == (spanish.determiner[words] >= 0)
    second = is_conjunct[words] & (spanish.counters["finite"].count_between(earlier, words) == 0)
    second &= ~is_among(spanish.category, FINITE, INFINITIVE, PARTICIPLE)[spanish.opener[earlier]]
    return np.select([first & is_parallel, second, first], [1, 2, 3], 0)


def _generate_position_templates(
    analysis: BlockAnalysis, verb: Array, rank: Array, word: Array, aligned: Array
) -> Iterator[tuple[Array, ...]]:
    english, spanish = analysis.english, analysis.spanish
    verb_token, anchor = analysis.verbs[verb], analysis.anchor[verb]
    start, english_start = spanish.group_start[verb_token], english.group_start[anchor]
    before, opener, left = spanish.previous[start], spanish.opener[word], word < start
    function_word = spanish.word * ~is_among(
        spanish.category, NOUN, NAME, ADJECTIVE, FINITE, PARTICIPLE, INFINITIVE, GERUND, NUMBER
    )
    between = {
        name: counter.count_between(word, start) for name, counter in spanish.counters.items()
    }
    yield (rank,)
    yield (bucket_distances(word - start) * (word >= 0),)
    yield (between["finite"], between["openers"], between["stops"])
    yield (between["commas"], between["coordinators"])
    yield (between["free"], between["infinitives"], left)
    yield (function_word[opener], spanish.category[opener])
    yield (spanish.category[spanish.previous[opener]], spanish.category[opener])
    yield (function_word[spanish.determiner[word]],)
    yield (spanish.category[word], function_word[word])
    following = spanish.find_next(~is_among(spanish.category, ADJECTIVE, NAME, ADVERB, NOUN))[word]
    yield (spanish.category[following], following == before)
    yield (function_word[before], spanish.category[before])
    yield (spanish.category[spanish.previous[before]], spanish.category[before])
    yield (
        spanish.category[verb_token],
        spanish.category[start],
        verb_token == start,
        spanish.category[spanish.next[spanish.group_end[verb_token]]],
    )
    yield (spanish.clitic_before[start],)
    yield (spanish.lemma[spanish.group_end[verb_token]],)
    yield (spanish.lemma[start], spanish.tense[start] == 10)

    between = {
        name: counter.count_between(aligned, english_start)
        for name, counter in english.counters.items()
    }
    auxiliary = np.where(
        english.category[english_start] == AUXILIARY,
        english.word[english_start],
        english.shape[english_start],
    )
    yield (bucket_distances(aligned - english_start) * (aligned >= 0), aligned >= 0)
    yield (between["finite"], between["openers"], between["stops"])
    yield (between["free"], between["commas"], english.is_unattached[aligned])
    yield (
        analysis.alignment.confidence[verb_token],
        (aligned == english.subject[anchor]) & (aligned >= 0),
        english.person[english.subject[anchor]] > 0,
    )
    yield (english.category[english.opener[aligned]], english.category[english.next[aligned]])
    yield (
        english.category[english_start],
        english.category[english.previous[english_start]],
        english.is_passive(anchor),
    )
    yield (auxiliary, english.shape[aligned], english.person[aligned])
    # Whether a verb closer to the English word is aligned to another Spanish verb.
    competitor = analysis.alignment.to_target[
        english.group_end[english.find_next(english.finite)[aligned]]
    ]
    yield (
        np.sign(spanish.group_start[competitor] - start) * (competitor >= 0),
        competitor >= 0,
        rank > 9,
    )
    if analysis.spanish_trees:
        tree = analysis.english_tree
        yield (
            (tree.subject[anchor] == aligned) & (aligned >= 0),
            tree.subject[anchor] >= 0,
            tree.coordinated[aligned],
        )
        yield (tree.relation[aligned], tree.head[aligned] == anchor)
        yield (tree.tag[english_start], tree.tag[aligned])
        for tree in analysis.spanish_trees:
            yield (
                (tree.subject[verb_token] == word) & (word >= 0),
                tree.subject[verb_token] >= 0,
                tree.coordinated[word],
            )
            yield (tree.relation[word], tree.head[word] == spanish.group_end[verb_token])
