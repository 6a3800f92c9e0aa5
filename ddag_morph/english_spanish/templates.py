"""The categorical features of each verb: one hash per template."""

import numpy as np

from ddag_morph.english_spanish.analysis import BlockAnalysis
from ddag_morph.features.templates import TemplateColumns
from morphdata.languages.word_classes import (
    ADJECTIVE,
    AUXILIARY,
    CLITIC,
    COMMA,
    COORDINATOR,
    DETERMINER,
    NOUN,
    PARTICIPLE,
    PREPOSITION,
    PRONOUN,
)
from morphdata.numeric.arrays import NO_INDEX, bucket_distances, hash_spans, is_among


def generate_paper_templates(analysis: BlockAnalysis) -> TemplateColumns:
    """The three groups of Hernández Huerta et al. (2010)."""
    english, spanish = analysis.english, analysis.spanish
    verbs, anchors = analysis.verbs, analysis.anchor
    tuple_indices, source_spans, target_spans = analysis.alignment.extract_tuples()
    sources = hash_spans(english.word, *source_spans)
    targets = hash_spans(spanish.word, *target_spans)
    current = tuple_indices[verbs]
    has_previous = target_spans[0, current] > spanish.start[verbs]
    for tuples, is_present in ((current, True), (current - 1, has_previous)):
        yield sources[tuples] * is_present, targets[tuples] * is_present
        yield (sources[tuples] * is_present,)
        yield (targets[tuples] * is_present,)

    clitic = np.where(spanish.category[spanish.left] == CLITIC, spanish.left, NO_INDEX)
    pronoun = np.where(spanish.person[spanish.previous] > 0, spanish.previous, NO_INDEX)
    yield (spanish.word[clitic[verbs]], spanish.word[clitic[clitic[verbs]]], spanish.clitics[verbs])
    yield (spanish.word[pronoun[verbs]],)
    yield (spanish.after_haber[verbs],)
    yield (spanish.lemma[verbs],)

    first, last = english.group_start[anchors], english.group_end[anchors]
    after = english.right[last]
    yield (hash_spans(english.word, np.maximum(first, 0), np.where(anchors >= 0, last + 1, 0)),)
    yield (english.word[anchors],)
    yield (english.word[first],)
    yield (analysis.english_tree.tag[first], analysis.english_tree.tag[anchors])
    yield (analysis.english_tree.lemma[anchors],)
    yield (english.pronoun[analysis.subject],)
    yield (english.word[after] * is_among(english.category, CLITIC, PRONOUN)[after],)
    yield (english.is_passive(anchors),)


def generate_spanish_templates(analysis: BlockAnalysis) -> TemplateColumns:
    spanish, verbs = analysis.spanish, analysis.verbs
    word, lemma, category = spanish.word, spanish.lemma, spanish.category
    left = spanish.left[verbs]
    right = spanish.right[verbs]
    before = spanish.previous[verbs]
    after = spanish.next[verbs]
    end = spanish.group_end[verbs]
    after_group = spanish.next[end]
    clitic = spanish.clitic_before[verbs]
    yield (word[verbs],)
    yield (spanish.tense[verbs],)
    yield (word[left],)
    yield (word[right],)
    yield (word[spanish.left[left]],)
    yield (word[spanish.right[right]],)
    yield (lemma[before], category[verbs])
    yield (lemma[before], spanish.tense[verbs])
    yield (lemma[verbs], word[left])
    yield (lemma[verbs], word[right])
    yield (lemma[verbs], lemma[end])
    yield (lemma[verbs], clitic, category[after])
    yield (lemma[end], clitic)
    yield (word[spanish.left[left]], word[left])
    yield (category[spanish.previous[before]], category[before], clitic, category[after])
    yield (spanish.clitics[verbs], spanish.clitics[end], end == verbs)
    yield (spanish.encode_agreement(before), category[before])
    # A predicate agrees with the subject.
    predicate = spanish.find_next(is_among(category, NOUN, ADJECTIVE, PRONOUN, DETERMINER))[end]
    distance = bucket_distances(predicate - end) * (predicate >= 0)
    yield (lemma[end], spanish.encode_agreement(after_group), category[after_group])
    yield (lemma[end], spanish.encode_agreement(predicate), np.minimum(distance, 4))
    yield (clitic, spanish.encode_agreement(after_group), category[after_group], end == verbs)
    adjective = spanish.find_next(category == ADJECTIVE)[end]
    yield (
        spanish.adjective[adjective],
        bucket_distances(adjective - end) * (adjective >= 0),
        word[after_group] * is_among(category, COORDINATOR, COMMA)[after_group],
    )
    adjective = spanish.find_previous(category == ADJECTIVE)[verbs]
    yield (
        spanish.adjective[adjective],
        bucket_distances(verbs - adjective) * (adjective >= 0),
        category[before],
    )
    for search in (spanish.find_previous, spanish.find_next):
        for mask in (
            spanish.person > 0,
            spanish.match_words("usted", "ustedes", "señoría", "señorías", "vos", "tú"),
        ):
            nearest = search(mask)[verbs]
            yield (
                word[nearest],
                spanish.counters["finite"].count_between(nearest, verbs),
                category[spanish.left[nearest]] == PREPOSITION,
            )
    yield (
        spanish.encode_agreement(spanish.find_previous(spanish.is_unattached)[verbs]),
        spanish.counters["finite"].count_between(
            spanish.find_previous(spanish.is_unattached)[verbs], verbs
        ),
    )
    yield (
        spanish.encode_agreement(spanish.find_previous(spanish.is_head)[verbs]),
        category[before],
    )
    yield (
        spanish.encode_agreement(spanish.find_next(spanish.is_head)[end]),
        category[after_group],
        clitic,
    )


def generate_english_templates(analysis: BlockAnalysis) -> TemplateColumns:
    english, spanish = analysis.english, analysis.spanish
    verbs, anchors = analysis.verbs, analysis.anchor
    word = english.word
    category = english.category
    confidence = analysis.alignment.confidence[verbs]
    first, subject = english.group_start[anchors], english.subject[anchors]
    before, after = english.previous[first], english.next[first]
    clitic = spanish.clitic_before[verbs]
    pronoun = english.pronoun[subject]
    auxiliary = np.where(category[first] == AUXILIARY, word[first], english.shape[first])
    aligned = analysis.alignment.to_target[subject]
    yield (word[before],)
    yield (word[english.left[anchors]],)
    yield (word[english.right[anchors]],)
    yield (word[english.previous[before]], category[before])
    yield (word[before], word[first])
    yield (word[first], word[after])
    yield (auxiliary, category[first], confidence)
    yield (auxiliary, spanish.lemma[verbs])
    yield (word[anchors], spanish.lemma[verbs])
    yield (word[subject], confidence > 1)
    yield (pronoun, english.shape[subject], category[before], confidence)
    yield (pronoun, spanish.lemma[verbs])
    yield (pronoun, spanish.lemma[spanish.group_end[verbs]])
    yield (pronoun, clitic, spanish.category[spanish.previous[verbs]])
    yield (
        pronoun,
        spanish.tense[verbs],
        spanish.lemma[spanish.previous[verbs]] * (spanish.category[verbs] == PARTICIPLE),
    )
    yield (
        pronoun,
        spanish.encode_agreement(aligned),
        bucket_distances(aligned - verbs) * (aligned >= 0),
    )
    yield (english.is_passive(anchors), clitic, english.shape[subject], pronoun)
    for search in (english.find_previous, english.find_next):
        nearest = search(english.person > 0)[anchors]
        is_unaligned = analysis.alignment.to_target[nearest] == NO_INDEX
        yield (
            word[nearest],
            english.counters["finite"].count_between(nearest, first),
            confidence > 1,
            is_unaligned,
        )
        yield (
            word[nearest],
            bucket_distances(nearest - anchors) * (nearest >= 0),
            spanish.category[spanish.previous[verbs]],
        )
    yield (
        word[english.start[anchors]] * (anchors >= 0),
        spanish.counters["finite"].count_between(spanish.start[verbs], verbs),
    )
    yield (word[english.right[english.group_end[anchors]]], spanish.lemma[verbs])


def generate_address_templates(analysis: BlockAnalysis) -> TemplateColumns:
    """English `you` has four translations, which only the rest of the sentence disambiguates."""
    english, spanish = analysis.english, analysis.spanish
    verbs, anchors = analysis.verbs, analysis.anchor
    subject = english.subject[anchors]
    addressed = np.where(
        english.person[subject] == 2, 1, 2 * ((subject < 0) | (spanish.tense[verbs] == 10))
    )
    length = bucket_distances(spanish.end[verbs] - spanish.start[verbs])
    yield addressed, length
    for syntax, tokens, words in (
        (spanish, verbs, "te tu tus ti contigo tú tuyo tuya"),
        (spanish, verbs, "os vuestro vuestra vuestros vuestras vosotros vosotras vos"),
        (
            spanish,
            verbs,
            "usted ustedes ud. uds. señor señora señoría señorías señores sr. sra. colegas",
        ),
        (spanish, verbs, "su sus le les"),
        (english, anchors, "your yourself yourselves guys sir please both two all"),
    ):
        is_marker = syntax.match_words(*words.split())
        nearest = syntax.find_previous(is_marker)[tokens]
        yield (
            addressed,
            syntax.word[np.where(nearest >= 0, nearest, syntax.find_next(is_marker)[tokens])],
        )
    yield addressed, spanish.lemma[verbs]
    yield (
        addressed,
        spanish.lemma[spanish.group_end[verbs]],
        spanish.clitics[spanish.group_end[verbs]],
    )


def generate_parser_templates(analysis: BlockAnalysis) -> TemplateColumns:
    english, spanish = analysis.english, analysis.spanish
    tree = analysis.english_tree
    verbs, anchors = analysis.verbs, analysis.anchor
    subject, confidence = tree.subject[anchors], analysis.alignment.confidence[verbs]
    aligned = analysis.alignment.to_target[subject]
    pronoun = english.pronoun[subject]
    clitic = spanish.clitic_before[verbs]
    yield (english.word[subject],)
    yield (tree.tag[subject], pronoun, tree.coordinated[subject], confidence)
    yield (tree.tag[subject], pronoun, clitic, tree.relation[subject])
    yield (
        spanish.encode_agreement(aligned),
        tree.coordinated[subject],
        spanish.is_unattached[aligned],
    )
    yield (pronoun, spanish.lemma[verbs])
    yield (tree.relation[anchors], tree.tag[anchors], tree.tag[english.group_start[anchors]])
    subjects = [parsed.subject[verbs] for parsed in analysis.spanish_trees]
    for parsed, words in zip(analysis.spanish_trees, subjects, strict=True):
        yield (
            spanish.encode_agreement(words),
            spanish.category[words],
            parsed.coordinated[words],
            words < verbs,
        )
    yield (*map(spanish.encode_agreement, subjects), pronoun)


CONTEXT_GENERATORS = [
    generate_spanish_templates,
    generate_english_templates,
    generate_address_templates,
]
