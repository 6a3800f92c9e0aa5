"""Decide which words of a translation change their inflection when its source is edited."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, product
from typing import NamedTuple

from morphdata.analysis.disambiguation import DisambiguatedSentence, Lexeme
from morphdata.analysis.training import train_analyzer
from morphdata.annotation import Lexicon
from morphdata.annotation.label_sources import get_class_name
from morphdata.annotation.labels import require_feature
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.files.text import extract_words
from morphdata.languages.sources import detect_language
from morphdata.lexicon.feature_bundles import FeatureBundleSet, get_feature_values
from morphoscope.contrast.types import SourceEdit

_MAX_SPAN_LENGTH = 5  # In words. A longer differing span is a paraphrase, whatever its forms.
_FUNCTION_WORD_CLASSES = {"DET", "ADP", "PRON"}

type _ValuesByLexeme = dict[Lexeme, frozenset[str]]


@dataclass(frozen=True)
class TranslationChange:
    """A translation, and the alternative that the edited source makes more probable.

    If the change is decided, the alternative differs only in the spans whose inflection changes.
    Otherwise it is the whole translation of the edited source, and the forms are None.
    """

    translation: str
    changed_translation: str
    form: str | None = None  # The longest changed word, before and after the edit.
    changed_form: str | None = None

    @property
    def is_decided(self) -> bool:
        return self.form is not None

    def occurs_in(self, translation: str) -> bool:
        """Return whether `translation` has gained an occurrence of `changed_form`."""
        if self.changed_form is None:
            raise ValueError("an undecided change has no changed_form to count")
        original_count = extract_words(self.translation).count(self.changed_form)
        return extract_words(translation).count(self.changed_form) > original_count


class _Form(NamedTuple):
    """A token, with the values of the feature that it can have as a form of each lexeme."""

    words: list[str]  # As `extract_words` spells the token.
    lexeme: Lexeme  # The most probable one.
    in_context: _ValuesByLexeme
    in_isolation: _ValuesByLexeme
    is_known: bool


def find_undecided_change(translation: str, edited: str) -> TranslationChange | None:
    """Contrast the two translations as they are, unless they have the same words."""
    is_changed = extract_words(translation) != extract_words(edited)
    return TranslationChange(translation, edited) if is_changed else None


class InflectionMatcher:
    """Two forms must share a lexeme and differ in the feature, not opposite to the edit."""

    def __init__(
        self,
        lexicon: Lexicon,
        feature: str,
        translations: Sequence[str],
        language: str | None = None,
    ):
        """Train the analyzer on `translations`. `language` is detected if it is None."""
        builder = CorpusBuilder()
        for translation in translations:
            builder.add_sentence(extract_words(translation))
        require_feature(lexicon, builder.build(), feature)
        code = detect_language(translations, language, any_text=True)
        self._analyzer = train_analyzer(translations, language=code, lexicon=lexicon.index)
        self._feature = feature

    def find_change(
        self, translation: str, edited: str, edit: SourceEdit
    ) -> TranslationChange | None:
        """Keep only the inflection changes, since a small model paraphrases after any edit.

        Returns:
            A decided change; an undecided one if a replaced word may be an inflection that the
            analyzer cannot identify; or None if the translation is at most reworded.
        """
        if not (undecided_change := find_undecided_change(translation, edited)):
            return None
        old_words, new_words = translation.split(), edited.split()
        if not (old_words and new_words):
            return None
        old_forms, new_forms = map(self._list_forms, self._analyzer.analyze([translation, edited]))
        added_words = Counter(extract_words(edited)) - Counter(extract_words(translation))
        opcodes = SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
        changed_words, form_pairs, has_undecided_pair = list[str](), [], False
        for tag, start, end, new_start, new_end in opcodes:
            decisions = {}
            if tag == "replace" and max(end - start, new_end - new_start) <= _MAX_SPAN_LENGTH:
                old_span = chain.from_iterable(old_forms[index] for index in range(start, end))
                new_span = chain.from_iterable(new_forms[i] for i in range(new_start, new_end))
                decisions = dict(self._compare_spans(list(old_span), list(new_span), edit))
            span_pairs = [pair for pair in decisions if decisions[pair] and pair[1] in added_words]
            has_undecided_pair |= None in decisions.values()
            changed_words += new_words[new_start:new_end] if span_pairs else old_words[start:end]
            form_pairs += span_pairs
        for pair in sorted(form_pairs, key=lambda pair: -min(map(len, pair))):
            change = TranslationChange(translation, " ".join(changed_words), *pair)
            if change.occurs_in(change.changed_translation):
                return change
        return undecided_change if has_undecided_pair else None

    def _list_forms(self, sentence: DisambiguatedSentence) -> dict[int, list[_Form]]:
        """Return the forms in each space-separated word, by its index."""
        starts = [match.start() for match in re.finditer(r"\S+", sentence.text)]
        forms = defaultdict[int, list[_Form]](list)
        tokens = zip(sentence.tokens, sentence.words, sentence.possible_lexemes, strict=True)
        for token, word, lexemes in tokens:
            if any(map(str.isalpha, token.text)):
                form = _Form(
                    extract_words(token.text),
                    (word.word_class, word.lemma),
                    self._collect_values([(lexeme, word.bundles) for lexeme in word.lexemes]),
                    self._collect_values(list(lexemes.items())),
                    bool(lexemes),
                )
                forms[bisect_right(starts, token.start) - 1].append(form)
        return forms

    def _collect_values(
        self, analyses: Sequence[tuple[Lexeme, FeatureBundleSet]]
    ) -> _ValuesByLexeme:
        """Lexicons often make `la` its own lemma, so function words are keyed by their class."""
        values_by_lexeme: _ValuesByLexeme = {}
        for (word_class, lemma), bundles in analyses:
            key = word_class, "" if word_class in _FUNCTION_WORD_CLASSES else lemma
            if values := get_feature_values(bundles, self._feature):
                names = frozenset(get_class_name(self._feature, value) for value in values)
                values_by_lexeme[key] = values_by_lexeme.get(key, frozenset()) | names
        return values_by_lexeme

    def _compare_spans(
        self, old_span: Sequence[_Form], new_span: Sequence[_Form], edit: SourceEdit
    ) -> Iterator[tuple[tuple[str, str], bool | None]]:
        """Yield each pair of a removed and an added word, with `_is_inflection` of the two."""
        old_words, new_words = (
            Counter(word for form in span for word in form.words) for span in (old_span, new_span)
        )
        removed_words, added_words = old_words - new_words, new_words - old_words
        for old, new in product(old_span, new_span):
            before = max(filter(removed_words.get, old.words), key=len, default=None)
            after = max(filter(added_words.get, new.words), key=len, default=None)
            if before and after:
                yield (before, after), _is_inflection(old, new, edit)


def _is_inflection(old: _Form, new: _Form, edit: SourceEdit) -> bool | None:
    """Return None if the analyzer can neither confirm nor exclude that the feature changed."""

    def follows_edit(before: frozenset[str], after: frozenset[str]) -> bool:
        return not (edit.changed_value in before and edit.value in after)

    for old_values, new_values in (
        (old.in_isolation, new.in_isolation),
        (old.in_context, new.in_context),
    ):
        for lexeme in sorted(old_values.keys() & new_values.keys()):
            if old_values[lexeme].isdisjoint(new_values[lexeme]):
                return follows_edit(old_values[lexeme], new_values[lexeme])
    if not (old.is_known and new.is_known) or any(
        len(old.in_context[lexeme] | new.in_context[lexeme]) > 1
        for lexeme in old.in_context.keys() & new.in_context.keys()
    ):
        return None
    (word_class, lemma), (new_class, new_lemma) = old.lexeme, new.lexeme
    if word_class != new_class or lemma == new_lemma:
        return False
    if word_class in ("DET", "PRON"):
        return None  # A lexicon does not record whose gender or number `sein` and `ihr` express.
    before, after = old.in_context.get(old.lexeme), new.in_context.get(new.lexeme)
    if word_class == "NOUN" and before and after and before.isdisjoint(after):
        # `Lehrer` to `Lehrerin`, or `père` to `mère`, cannot be told from a choice of synonym.
        return None if follows_edit(before, after) else False
    return False
