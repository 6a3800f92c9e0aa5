"""The corrector's view of a lexicon: the forms that may replace a word."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from ddag_morph.corrector.paradigms import IndexedParadigmTable, link_function_words
from morphdata.analysis.analyzer import Analyzer
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.lexicon.feature_bundles import FeatureBundleSet
from morphdata.lexicon.paradigms import Paradigm, ParadigmTable

_FREQUENT_WORD_COUNT, _MAX_TAGGER_LINES, _CACHE_SIZE = 800, 15_000, 2**19
_MAX_CANDIDATES = 24


class Candidate(NamedTuple):
    """Another form of a word."""

    text: str  # As it is spelled in this context, in the word's letter case.
    word_class: str  # `InflectionClass.task`.
    old_bundles: FeatureBundleSet
    new_bundles: FeatureBundleSet
    paradigm_probability: float  # That the word belongs to this form's paradigm, out of context.


class WordContext(NamedTuple):
    """All that the candidates of a word depend on."""

    word: str
    is_initial: bool  # Whether its capital may be due to the start of a sentence.
    is_triggered: bool  # Whether the next word requires the alternate spelling.


class CorrectorAnalyzer(Analyzer):
    """An analyzer with a whole lexicon. `word_classes` are the keys of WORD_CLASSES to change."""

    lexicon: IndexedParadigmTable

    def __init__(self, language: str, word_classes: Sequence[str]):
        super().__init__(language)
        self.word_classes = tuple(word_classes)
        self.capitalizes_nouns = False
        self._tasks = {*word_classes, *["participles"] * ("verbs" in word_classes)}
        self.list_candidates = lru_cache(_CACHE_SIZE)(self._create_candidates)
        self.weigh_analyses = lru_cache(_CACHE_SIZE)(self._weigh_analyses)

    def fit_table(self, table: ParadigmTable, text: TokenizedCorpus) -> Self:
        """Index `table`, and learn the frequencies of words and analyses from `text`."""
        self.lexicon = IndexedParadigmTable.from_table(table)
        self.word_counts = Counter(text.map_words(self.lowercase_word).count_words())
        step = 1 + len(text) // _MAX_TAGGER_LINES
        sample = text.select_lines(text.lengths.nonzero()[0][::step]).replace_tokens((), ())
        self.fit_tagger(sample)
        noun_counts = Counter[bool]()
        for word, count in sample.count_words().items():
            if self.get_states(word) == {"NOUN"}:
                noun_counts[word[0].isupper()] += count
        self.capitalizes_nouns = noun_counts[True] > noun_counts[False]
        return self

    @cached_property
    def _linked_paradigms(self) -> dict[str, list[Paradigm]]:
        words = [word for word, _ in self.word_counts.most_common(_FREQUENT_WORD_COUNT)]
        return link_function_words(self.lexicon, self.language, words)

    def list_contexts(self, words: Sequence[str]) -> list[WordContext]:
        contexts, is_initial = [], True
        for word, next_word in zip(words, [*words[1:], "."], strict=False):
            is_triggered = self.triggers_alternate(next_word)
            contexts.append(WordContext(word, is_initial and not word.islower(), is_triggered))
            is_initial = word in ".!?:" or (is_initial and not word[0].isalnum())
        return contexts

    def respell_word(self, word: str, old_next_word: str, new_next_word: str) -> str:
        """Return `word` with the elision that `new_next_word` requires."""
        if self.triggers_alternate(old_next_word) == self.triggers_alternate(new_next_word):
            return word
        form = self.spell_form(self.language.get_base_forms(word.lower())[0], "", new_next_word)
        return word if form == word.lower() else self.match_case(word[0], form)

    def replace_word(self, words: Sequence[str], index: int, candidate: Candidate) -> list[str]:
        """Return `words` with `candidate` at `index`. A contraction leaves an empty word."""
        result = [*words[:index], candidate.text, *words[index + 1 :]]
        if index and (previous := words[index - 1]):
            result[index - 1] = self.respell_word(previous, words[index], candidate.text)
            contraction = self.language.contract(previous.lower(), candidate.text)
            if contraction and candidate.word_class == "determiners":
                result[index - 1 : index + 1] = self.match_case(previous, contraction), ""
        return result

    def _weigh_analyses(self, word: str) -> list[tuple[Paradigm, FeatureBundleSet, float]]:
        """Return each paradigm of `word`, with its bundles and probability, the likeliest first."""
        analyses = [analysis for analysis in self.get_candidates(word) if analysis.paradigm]
        if self.capitalizes_nouns and word.islower():
            analyses = [analysis for analysis in analyses if analysis.state != "NOUN"]
        counts = list(map(self.get_tagger().estimate_count, analyses))
        total = sum(counts)
        return [
            (analysis.paradigm, analysis.bundles, count / total)
            for analysis, count in zip(analyses, counts, strict=True)
            if analysis.paradigm
        ]

    def _create_candidates(self, context: WordContext) -> tuple[Candidate, ...]:
        word, language, tasks = context.word, self.language, self._tasks
        lower = self.lowercase_word(word)
        if word != self.match_case(word, lower):
            return ()
        if word != lower and not context.is_initial:  # It is a name, unless nouns have capitals.
            tasks = tasks & {"nouns", "determiners"} if self.capitalizes_nouns else set()
        analyses = self.weigh_analyses(word) + [
            (paradigm, paradigm.inflection_class.bundles[paradigm.forms.index(lower)], 1.0)
            for paradigm in self._linked_paradigms.get(lower, ())
        ]
        base_forms, candidates = language.get_base_forms(lower), dict[str, Candidate]()
        template = word.removesuffix("'")
        for (inflection_class, _, forms), old_bundles, probability in analyses:
            # An unknown compound has the analyses of its last component, but not its forms.
            if (task := inflection_class.task) not in tasks or set(forms).isdisjoint(base_forms):
                continue
            for form, bundles in zip(forms, inflection_class.bundles, strict=True):
                if form in base_forms or not (any(bundles) or any(old_bundles)):
                    continue
                if context.is_triggered:
                    form = language.get_alternate(form, inflection_class.tag)
                if form != lower and form not in candidates and bundles != old_bundles:
                    text = self.match_case(template, form)
                    candidates[form] = Candidate(
                        text, task or "", old_bundles, bundles, probability
                    )
        ranked = sorted(candidates, key=lambda form: -self.word_counts[form])
        return tuple(candidates[form] for form in ranked[:_MAX_CANDIDATES])
