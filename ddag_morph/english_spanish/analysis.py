"""The input of all verb features: shallow parses of the English and the simplified Spanish."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ddag_morph.english_spanish import placeholder
from ddag_morph.english_spanish.conjugation import PARTICIPLE
from ddag_morph.english_spanish.lexicon import SpanishLexicon
from ddag_morph.english_spanish.spanish_syntax import SpanishSyntax, SpanishVocabulary
from morphdata.alignment.links import Alignment, Links
from morphdata.analysis.external_taggers import Parse, parse_lines
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.en.syntax import EnglishSyntax
from morphdata.languages.word_classes import RELATIVE
from morphdata.numeric.arrays import NO_INDEX, Array, TokenPositions

_SUBJECT_RELATIONS = ["nsubj", "nsubjpass", "csubj", "csubjpass"]
_SUBJECT_SHARING_RELATIONS = ["aux", "auxpass", "cop", "xcomp", "conj", "acomp", "neg", "advmod"]
_MODIFIER_RELATIONS = ["relcl", "acl", "amod"]
_MAX_INHERITANCE_DEPTH = 4  # The number of heads through which a word can inherit a subject.
# Indices in `PERSON_NUMBER` and `NUMBER_GENDER`: the third person and the masculine.
_SINGULAR_CLASSES, _PLURAL_CLASSES = (2, 0), (5, 2)


@dataclass(frozen=True)
class DependencyTree:
    """An external parser's output. Each array ends in a sentinel entry for NO_INDEX."""

    tag: Array
    lemma: Array
    relation: Array
    head: Array
    subject: Array  # Of the clause that each word heads or supports.
    coordinated: Array

    @classmethod
    def from_parse(cls, parse: Parse, is_relative_pronoun: Array) -> DependencyTree:
        head, relations = np.append(parse.head, NO_INDEX), np.append(parse.relation, "")
        subject, coordinated = np.full(len(head), NO_INDEX), np.zeros(len(head), bool)
        subjects = np.flatnonzero(np.isin(relations, _SUBJECT_RELATIONS))
        subject[head[subjects]] = subjects
        coordinated[head[relations == "conj"]] = True
        is_modifier = np.isin(relations, _MODIFIER_RELATIONS) & (
            (subject < 0) | is_relative_pronoun[subject]
        )
        subject[is_modifier] = head[is_modifier]
        shares_subject = np.isin(relations, _SUBJECT_SHARING_RELATIONS)
        for _ in range(_MAX_INHERITANCE_DEPTH):
            subject = np.where(shares_subject & (subject < 0), subject[head], subject)
        # Hash each name by summing the two 64-bit halves of its first 16 bytes.
        relation = relations.astype("S16").view(np.uint64).reshape(-1, 2).sum(1)
        tag, lemma = (np.append(column, np.uint64(0)) for column in (parse.tag, parse.lemma))
        return cls(tag, lemma, relation, head, subject, coordinated)

    @classmethod
    def create_empty(cls, positions: TokenPositions, tag: Array, lemma: Array) -> DependencyTree:
        no_index = np.full(len(positions.index), NO_INDEX)
        return cls(tag, lemma, no_index, no_index, no_index, np.zeros(len(no_index), bool))


class BlockAnalysis:
    """The shallow parses of both sides, their alignment, and each verb's English anchor."""

    def __init__(
        self,
        source: TokenizedCorpus,
        target: TokenizedCorpus,
        links: Links,
        vocabulary: SpanishVocabulary,
    ):
        self.english = english = EnglishSyntax(source)
        self.spanish = spanish = SpanishSyntax(target, vocabulary)
        self.alignment = Alignment(links, english, spanish, source.starts)
        english.analyze(spanish.category[self.alignment.to_target])
        self.english_tree = DependencyTree.create_empty(
            english, english.category * 8 + english.shape, english.stem
        )
        self.spanish_trees: list[DependencyTree] = []
        self.verbs = verbs = spanish.verbs
        # The English verb: an auxiliary is often aligned less confidently than its main verb.
        aligned = self.alignment.to_source
        anchor = np.where(aligned[verbs] >= 0, aligned[verbs], aligned[spanish.group_end[verbs]])
        self.anchor = np.where(anchor >= 0, anchor, self.alignment.anchor[verbs])

    @property
    def subject(self) -> Array:
        """Each verb's English subject: the parser's, if there is one."""
        parsed = self.english_tree.subject[self.anchor]
        return np.where(parsed >= 0, parsed, self.english.subject[self.anchor])

    def add_parses(
        self,
        source: TokenizedCorpus,
        target: TokenizedCorpus,
        lexicon: SpanishLexicon,
        models: Sequence[str],
    ) -> None:
        """Parse the English, and the Spanish with all verbs singular and with all verbs plural."""
        parse = parse_lines(models[0], _split_lines(source), lemmas=True)
        self.english_tree = DependencyTree.from_parse(
            parse, self.english.lexical_category == RELATIVE
        )
        for finite, participle in (_SINGULAR_CLASSES, _PLURAL_CLASSES):
            types = [
                _inflect_placeholder(word, lexicon, finite, participle) for word in target.types
            ]
            lines = _split_lines(TokenizedCorpus(types, target.ids, target.lengths))
            parse = parse_lines(models[1], lines, lemmas=False)
            self.spanish_trees.append(
                DependencyTree.from_parse(parse, self.spanish.category == RELATIVE)
            )


def _split_lines(corpus: TokenizedCorpus) -> list[list[str]]:
    return [line.split(" ") for line in corpus if line]


def _inflect_placeholder(word: str, lexicon: SpanishLexicon, finite: int, participle: int) -> str:
    if (verb := placeholder.parse_placeholder(word)) is None:
        return word
    return lexicon.inflect(verb, participle if verb.tense == PARTICIPLE else finite)[0]
