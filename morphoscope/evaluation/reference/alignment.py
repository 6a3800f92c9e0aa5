"""Align the words of a hypothesis with those of a reference by lemma."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from heapq import nsmallest
from itertools import accumulate, pairwise

from morphdata.analysis.disambiguation import DisambiguatedSentence, Lexeme
from morphdata.analysis.noun_phrases import NounPhrase
from morphdata.analysis.unification import select_features
from morphdata.languages.tokens import Token, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable

_MAX_CANDIDATE_COUNT = 12  # For each word, which keeps the time linear in the length of a line.
_MAX_HEAD_DISTANCE = 6
_MIN_STEM_LENGTH, _MAX_ENDING_LENGTH = 4, 2
_MIN_LINKED_FRACTION = 0.93  # Of the words of two parallel lines.
_CLAUSE_PUNCTUATION = frozenset(",.;:!?()")
_NOMINAL_TAGS = ("NOUN", "PROPN", "PRON")


class Alignment:
    """A one-to-one alignment.

    Attributes:
        links: The index of the hypothesis token, by the index of the reference token.
        substitutions: For each link between different lemmas, the hypothesis word's bundles.
    """

    def __init__(self, hypothesis: DisambiguatedSentence, reference: DisambiguatedSentence):
        self.hypothesis, self.reference = hypothesis, reference
        self.substitutions: dict[int, FeatureBundleSet] = {}
        if [item.lower for item in hypothesis.tokens] == [item.lower for item in reference.tokens]:
            self.links = {index: index for index in range(len(reference.tokens))}
        else:
            self.links = self._select_links(self._list_candidates())
            self._link_by_position()

    def _list_candidates(self) -> list[Collection[int]]:
        """Return the hypothesis tokens that have the form or a lemma of each reference token.

        Their tags are ignored, since an inflection error may mislead the tagger.
        """
        hypothesis, reference = self.hypothesis, self.reference
        indices = defaultdict[str | Lexeme, list[int]](list)
        for token, lexemes in zip(hypothesis.tokens, hypothesis.possible_lexemes, strict=True):
            indices[token.lower].append(token.index)
            for lexeme in lexemes:
                indices[lexeme].append(token.index)
        candidates: list[Collection[int]] = []
        for token, word in zip(reference.tokens, reference.words, strict=True):
            matches = set(indices.get(token.lower, ()))
            for lexeme in word.lexemes:
                matches.update(indices.get(lexeme, ()))
            if len(matches) > _MAX_CANDIDATE_COUNT:
                center = token.index * len(hypothesis.tokens) // len(reference.tokens)
                distances = ((abs(index - center), index) for index in matches)
                matches = {index for _, index in nsmallest(_MAX_CANDIDATE_COUNT, distances)}
            candidates.append(matches)
        return candidates

    def _select_links(self, candidates: Sequence[Collection[int]]) -> dict[int, int]:
        """Link greedily, first the pairs whose neighbors can be linked too."""
        hypothesis_tokens, reference_tokens = self.hypothesis.tokens, self.reference.tokens
        token_count, phrases = len(hypothesis_tokens), self.reference.phrases_by_index
        padded = [(), (-1,), *candidates, (token_count,), ()]
        pairs = []
        for token, matches in zip(reference_tokens, candidates, strict=True):
            index, phrase = token.index, phrases.get(token.index)
            center = (index + 0.5) * token_count / len(reference_tokens) - 0.5
            for match in matches:
                score = (
                    (match - 1 in padded[index + 1])
                    + (match + 1 in padded[index + 3])
                    + 0.5 * ((match - 2 in padded[index]) + (match + 2 in padded[index + 4]))
                    + 0.3 * (hypothesis_tokens[match].lower == token.lower)
                    - abs(match - center) / token_count
                )
                if phrase and (offset := phrase.head.index - index):
                    score += 2 * (match + offset in candidates[phrase.head.index])
                pairs.append((-score, index, match))
        links, linked_matches = dict[int, int](), set[int]()
        for _, index, match in sorted(pairs):
            if index not in links and match not in linked_matches:
                links[index] = match
                linked_matches.add(match)
        return links

    def _link_by_position(self) -> None:
        """Link two words between the same neighbors, if their lemmas are unreliable."""
        links, linked_matches = self.links, set(self.links.values())
        for index, word in enumerate(self.reference.words):
            if not word.inflection or index in links or (index and index - 1 not in links):
                continue
            match = links[index - 1] + 1 if index else 0
            if links.get(index + 1) != match + 1 or match in linked_matches:
                continue
            bundles = self._get_class_bundles(match, word.word_class)
            if word.word_class == "PRON":
                is_linked = _is_other_pronoun_form(word.bundles, bundles)
            else:
                # A derived noun, such as that for a woman, may have another gender.
                genders = select_features(bundles, ("gender",))
                is_derived = word.word_class == "NOUN" and not is_unifiable(genders, word.bundles)
                is_linked = not is_derived and self._has_same_stem(index, match)
            if bundles and is_linked:
                links[index] = match
                self.substitutions[index] = bundles

    def _has_same_stem(self, index: int, match: int) -> bool:
        """Whether two words, of which one has a guessed lemma, differ only in their endings."""
        words = [self.reference.tokens[index].lower, self.hypothesis.tokens[match].lower]
        if all(map(self.reference.disambiguator.has_all_readings, words)):
            return False
        stem_length = max(_MIN_STEM_LENGTH, max(map(len, words)) - _MAX_ENDING_LENGTH)
        return words[0][:stem_length] == words[1][:stem_length]

    def _get_class_bundles(self, match: int, word_class: str) -> FeatureBundleSet:
        lexemes = self.hypothesis.possible_lexemes[match]
        return frozenset[str]().union(*(lexemes[key] for key in lexemes if key[0] == word_class))

    def find_head(self, index: int, phrase: NounPhrase) -> Token | None:
        """Return the hypothesis's noun, if the link of the dependent at `index` modifies it."""
        match, head_match = self.links[index], self.links.get(phrase.head.index)
        if head_match is None:
            return None
        tokens = self.hypothesis.tokens
        start, end = sorted([match, head_match])
        reference_start, reference_end = sorted([index, phrase.head.index])
        if (match < head_match) != (index < phrase.head.index) or end - start > _MAX_HEAD_DISTANCE:
            return None
        inner_links = {self.links.get(inner) for inner in range(reference_start, reference_end)}
        for token in tokens[start + 1 : end]:
            if token.index not in inner_links and token.tag not in ("ADJ", "VERB_Part", "NUM"):
                return None
        return tokens[head_match]

    def get_prepositions(self, index: int) -> tuple[str, str]:
        """Return the preposition, or "", of the linked words at the reference index `index`."""
        reference, hypothesis = self.reference, self.hypothesis
        phrase, match = reference.phrases_by_index.get(index), self.links[index]
        if phrase is None:
            return _get_preposition(reference, index), _get_preposition(hypothesis, match)
        indices = range(phrase.first_index, phrase.head.index + 1)
        first_match = min([match, *(self.links.get(inner, match) for inner in indices)])
        return _get_preposition(reference, indices[0]), _get_preposition(hypothesis, first_match)

    def is_parallel(self, index: int) -> bool:
        """Whether the clauses of a link have the same lemmas, other than their prepositions.

        The rest of the line must have nearly the same lemmas, since it may determine a tense or
        a case in this clause.
        """
        reference_clauses, hypothesis_clauses, clause_pairs = self._clauses
        return (reference_clauses[index], hypothesis_clauses[self.links[index]]) in clause_pairs

    def has_same_antecedents(self, index: int) -> bool:
        """Whether every noun and pronoun before a link is linked."""
        first_index, first_match = self._first_unlinked_nominals
        return index < first_index and self.links[index] < first_match

    @cached_property
    def _first_unlinked_nominals(self) -> list[int]:
        sides = [(self.reference, set(self.links)), (self.hypothesis, set(self.links.values()))]
        return [
            min(
                (
                    token.index
                    for token in sentence.tokens
                    if token.tag in _NOMINAL_TAGS and token.index not in linked_indices
                ),
                default=len(sentence.tokens),
            )
            for sentence, linked_indices in sides
        ]

    @cached_property
    def _clauses(self) -> tuple[list[int], list[int], set[tuple[int, int]]]:
        """The clause index of each reference and hypothesis token, and the parallel pairs."""
        clause_indices, sizes = [], []
        for sentence in (self.reference, self.hypothesis):
            clause_indices.append(_index_clauses(sentence.tokens))
            pairs = zip(sentence.tokens, clause_indices[-1], strict=True)
            sizes.append(Counter(clause for token, clause in pairs if _is_content(token)))
        reference_counts, hypothesis_counts = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        for index, match in self.links.items():
            pair = clause_indices[0][index], clause_indices[1][match]
            reference_counts[pair] += _is_content(self.reference.tokens[index])
            hypothesis_counts[pair] += _is_content(self.hypothesis.tokens[match])
        parallel_pairs = {
            pair
            for pair, count in reference_counts.items()
            if count == sizes[0][pair[0]] and hypothesis_counts[pair] == sizes[1][pair[1]]
        }
        linked_count = reference_counts.total() + hypothesis_counts.total()
        matches = [
            self.links[index]
            for index in sorted(self.links)
            if self.reference.tokens[index].tag != "PUNCT"
        ]
        linked_count -= 2 * sum(left > right for left, right in pairwise(matches))  # Reorderings.
        if linked_count < _MIN_LINKED_FRACTION * (sizes[0].total() + sizes[1].total()):
            parallel_pairs = set()
        return clause_indices[0], clause_indices[1], parallel_pairs


def _is_other_pronoun_form(expected: FeatureBundleSet, actual: FeatureBundleSet) -> bool:
    """Whether only case or gender differs. Many lexicons give each such form its own lemma."""
    return not is_unifiable(actual, expected) and any(
        is_unifiable(select_features(actual, ("number", "person", name)), expected)
        for name in ("gender", "case")
    )


def _index_clauses(tokens: Sequence[Token]) -> list[int]:
    return list(accumulate(int(token.lower in _CLAUSE_PUNCTUATION) for token in tokens))


def _is_content(token: Token) -> bool:
    return token.tag not in ("PUNCT", "ADP")


def _get_preposition(sentence: DisambiguatedSentence, index: int) -> str:
    """Return the preposition that precedes the token at `index`, or that is contracted with it."""
    if contraction := sentence.disambiguator.contractions.get(sentence.tokens[index].lower):
        return contraction[0]
    previous = get_token(sentence.tokens, index - 1)
    return previous.lower if previous.tag == "ADP" else ""
