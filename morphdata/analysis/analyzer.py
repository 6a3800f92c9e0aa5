"""`Analyzer`: from lines of text to analyzed sentences, and from new forms back to text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from morphdata.analysis.disambiguation import DisambiguatedSentence, Disambiguator
from morphdata.analysis.predictions import SupervisedTagger
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.errors import InputError
from morphdata.languages.tokens import UNSPECIFIED, Token, get_forms, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet
from morphdata.lexicon.loading import LexiconLike, load_lexicon
from morphdata.lexicon.paradigms import Paradigm
from morphdata.tokenization.spans import TYPOGRAPHIC_APOSTROPHE, SpanTokenizer
from morphdata.tokenization.tokens import Tokens, is_raw_text

_CACHE_SIZE = 2**15


class _TokenType(NamedTuple):
    """The leading fields of `Token`, which depend only on its text and its tagger state."""

    text: str
    lower: str
    tag: str
    bundles: FeatureBundleSet
    paradigms: Sequence[Paradigm]
    forms: Mapping[str, FeatureBundleSet]
    possible_tags: frozenset[str]


class Analyzer(WordAnalyzer):
    """Find tags, noun phrases, subjects and agreement relations, and reinflect words.

    It needs a lexicon and unlabeled text, and no treebank. See docs/languages.md.
    `morphdata.analysis.training.train_analyzer` also uses treebanks and spaCy pipelines.
    """

    supervised_tagger: SupervisedTagger | None = None  # Replaces `tagger` in `analyze`.

    @cached_property
    def disambiguator(self) -> Disambiguator:
        return Disambiguator(self)

    @cached_property
    def _get_token_type(self) -> Callable[[str, str], _TokenType]:
        return lru_cache(_CACHE_SIZE)(self._create_token_type)

    @classmethod
    def from_lines(
        cls,
        lines: Sequence[str],
        *,
        lexicon: LexiconLike,
        language: str,
        encoding: str = "utf-8",
    ) -> Self:
        """Train an analyzer on `lines`.

        Args:
            lines: Raw or tokenized sentences, including those to analyze. More improve the tags.
            lexicon: One or more lexicons in any supported format.
            language: A language code or name.
            encoding: The encoding of `lexicon`.

        Returns:
            The trained analyzer.
        """
        analyzer = cls(language)
        text = SpanTokenizer(analyzer.code)(lines).words
        if not len(text.ids):
            raise InputError("lines has no words; expected text to train the tagger on")
        return analyzer.fit(load_lexicon(lexicon, encoding), [text])

    def analyze(self, lines: Sequence[str]) -> Iterator[DisambiguatedSentence]:
        """Tokenize and analyze `lines`.

        Args:
            lines: Raw or tokenized sentences, without line breaks.

        Returns:
            An iterator with one `DisambiguatedSentence` for each line.
        """
        return self.analyze_tokens(SpanTokenizer(self.code)(lines), is_raw=is_raw_text(lines))

    def analyze_tokens(
        self, tokenized: Tokens, *, is_raw: bool, first_line: int = 0
    ) -> Iterator[DisambiguatedSentence]:
        """Like `analyze`, for a tokenized block that follows `first_line` other lines."""
        if not len(tokenized.words):
            return
        predictions, get_type = None, self._get_token_type
        if self.supervised_tagger is None:
            tagged = self.tag(tokenized.words)
            states = (tagged.candidates[index].state for index in tagged.candidate_indices.tolist())
            confidences = iter(tagged.confidences.tolist())
        else:
            predictions = self.supervised_tagger.predict(tokenized.words)
            states = (prediction.tag for prediction in predictions)
            confidences = (prediction.confidence for prediction in predictions)
        spans = zip(tokenized.starts.tolist(), tokenized.ends.tolist(), strict=True)
        lines = zip(tokenized.text.split("\n"), tokenized.words.iter_word_lists(), strict=True)
        offset = token_count = 0
        for line_number, (text, words) in enumerate(lines, first_line + 1):
            tokens = [
                Token(
                    *get_type(word, next(states)),
                    confidence=next(confidences),
                    index=index,
                    start=start - offset,
                    end=end - offset,
                )
                for index, (word, (start, end)) in enumerate(zip(words, spans, strict=False))
            ]
            self._add_alternate_bundles(tokens)
            self.language.refine_tokens(tokens)
            sentence = DisambiguatedSentence(self, line_number, text, tokens, is_raw)
            sentence.disambiguator = self.disambiguator
            if predictions is not None:
                sentence.predictions = predictions[token_count : token_count + len(tokens)]
            yield sentence
            offset, token_count = offset + len(text) + 1, token_count + len(tokens)

    def get_tags(self, text: TokenizedCorpus) -> list[str]:
        """Return `Token.tag` for each token of `text`, which may have any tokenization."""
        tagged = self.tag(text)
        pairs = zip(text.ids.tolist(), tagged.candidate_indices.tolist(), strict=True)
        get_tag = cache(_get_tag)
        return [get_tag(text.types[word], tagged.candidates[index].state) for word, index in pairs]

    def _create_token_type(self, text: str, state: str) -> _TokenType:
        lower, tag = self.lowercase_word(text), _get_tag(text, state)
        candidates = [item for item in self.get_candidates(text) if item.state == state]
        if self.supervised_tagger is not None and tag == "PRON":  # It has no pronoun types.
            candidates = [item for item in self.get_candidates(text) if item.state[:4] == tag]
        paradigms = [candidate.paradigm for candidate in candidates if candidate.paradigm]
        if tag == "PUNCT" or not paradigms:
            return _TokenType(text, lower, tag, UNSPECIFIED, [], {}, self.get_states(lower))
        bundles = frozenset[str]().union(*(candidate.bundles for candidate in candidates))
        # A compound is known only by its last component, whose forms are not the compound's.
        is_listed = any(form in paradigms[0].forms for form in self.language.get_base_forms(lower))
        forms = get_forms(paradigms[0]) if is_listed else {}
        return _TokenType(text, lower, tag, bundles, paradigms, forms, self.get_states(lower))

    def _add_alternate_bundles(self, tokens: Sequence[Token]) -> None:
        """A determiner may be the alternate spelling of another form, as `el` is in `el agua`."""
        for token, next_token in pairwise(tokens):
            if token.tag == "DET":
                for form, bundles in token.forms.items():
                    if self.spell_form(form, token.tag, next_token.lower) == token.lower:
                        token.bundles |= bundles

    def reinflect(
        self, sentence: AnalyzedSentence, forms: Mapping[int, str]
    ) -> dict[int, str] | None:
        """Spell new forms in their context, with letter case and elision.

        Args:
            sentence: The sentence to edit. It is not modified.
            forms: Keys of `Token.forms`, by token index.

        Returns:
            The new text of each token that changes, by index, for `sentence.replace_tokens`. It
            includes a preceding token whose elision changes. None if tokens would have to be
            joined or split.
        """
        language, tokens, replacements = self.language, sentence.tokens, dict[int, str]()
        for index in sorted({*forms, *(index - 1 for index in forms if index)}, reverse=True):
            token, old_next_word = tokens[index], get_token(tokens, index + 1).lower
            next_word = self.lowercase_word(replacements.get(index + 1, old_next_word))
            if index in forms:
                base_forms = [forms[index]]
            elif self.triggers_alternate(old_next_word) != self.triggers_alternate(next_word):
                base_forms = language.get_base_forms(token.lower)
            else:
                continue
            if len(base_forms) > 1:
                return None
            form = self.spell_form(base_forms[0], token.tag, next_word)
            if form == token.lower:
                continue
            previous_word = language.get_base_forms(get_token(tokens, index - 1).lower)[0]
            is_contracted = token.tag == "DET" and language.contract(previous_word, form)
            is_attached = sentence.is_raw or sentence.text[token.end : token.end + 1] != " "
            changes_spacing = is_attached and form.endswith("'") != token.lower.endswith("'")
            if " " in form or is_contracted or changes_spacing:
                return None
            if not language.can_precede(form, next_word):
                return None
            form = self.match_case(token.text.removesuffix("'"), form)
            if TYPOGRAPHIC_APOSTROPHE in sentence.text[token.start : token.end]:
                form = form.replace("'", TYPOGRAPHIC_APOSTROPHE)
            replacements[index] = form
        return replacements


def _get_tag(word: str, state: str) -> str:
    """Map a tagger state to a tag: pronoun types and frequent unknown words have states too."""
    if not any(map(str.isalnum, word)):
        return "PUNCT"
    if word[0].isdigit():
        return "NUM"
    return "PRON" if state.startswith("PRON") else "X" if state.startswith("=") else state
