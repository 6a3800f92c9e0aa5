"""The word-level half of `Analyzer`: lexicon lookup, spelling and tagging."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Self

from morphdata.analysis.agreement_patterns import AgreementPatterns
from morphdata.analysis.on_demand_paradigms import OnDemandParadigmTable
from morphdata.analysis.predictions import select_inflectional_features
from morphdata.analysis.tagger import TagCandidate, TaggedText, Tagger
from morphdata.corpus.sentences import TokenizedCorpus, sample_uniformly
from morphdata.files.text import casefold_word
from morphdata.languages.base import get_language
from morphdata.languages.casing import lowercase_text, match_case
from morphdata.lexicon.feature_bundles import format_bundle, get_feature_values
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigm_builder import categorize_analysis, compile_paradigms
from morphdata.lexicon.paradigms import Paradigm, ParadigmTable
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.lexicon.unimorph.schema import get_dimension

_MAX_TAGGER_TOKENS = 500_000
_MIN_DETERMINER_FRACTION = 0.05  # Of the tokens, in a language that has articles.
# The tagger states that words outside a short training text may need.
_COMMON_STATES = ("ADJ", "ADP", "ADV", "DET", "NOUN", "PRON", "VERB", "VERB_Inf", "VERB_Part")
_CACHE_SIZE, _ON_DEMAND_CACHE_SIZE = 2**18, 2**15


class WordAnalyzer:
    """A language, the paradigms of its lexicon, and a tagger."""

    def __init__(self, language: str, *, use_known_tags: bool = True):
        """Create an analyzer without a lexicon, which `fit` adds.

        Args:
            language: A language code or name. Any language works from its lexicon alone.
            use_known_tags: Whether to apply `Language.known_tags` and `Language.refine_entries`.
                DDAG models are trained without them.
        """
        self.language = get_language(language)
        self.code = self.language.code
        self.casing_language: str | None = self.code or None  # None: Unicode's case mappings.
        self.lexicon = ParadigmTable([], [])
        self.tagger: Tagger | None = None
        self.word_counts = Counter[str]()  # Of the lowercase words that `fit` has seen.
        self.agreement_patterns: AgreementPatterns | None = None  # Replace the language's rules.
        # For each paradigm category, the bundle of the features that its forms' bundles omit.
        self.category_features: dict[str, str] = {}
        self._use_known_tags = use_known_tags
        self._known_tags = self.language.known_tags if use_known_tags else {}
        self.get_candidates = lru_cache(_CACHE_SIZE)(self._rank_candidates)
        self.triggers_alternate = lru_cache(_CACHE_SIZE)(self._is_trigger)

    def fit(
        self, lexicon: LexiconIndex, texts: Sequence[TokenizedCorpus], *, on_demand: bool = False
    ) -> Self:
        """Load the paradigms of the words of `texts`, and train the tagger on a sample of them.

        Args:
            lexicon: A lexicon of the language.
            texts: Tokenized, unlabeled text in blocks. Without `on_demand`, it must include the
                text to analyze.
            on_demand: Load the paradigms of other words when they are looked up.

        Returns:
            This analyzer.
        """
        for text in texts:
            self.word_counts.update(text.map_words(self.lowercase_word).count_words())
        keys = {
            casefold_word(key)
            for word in self.word_counts
            for key in self.language.list_lookup_keys(word)
        }
        # Compiling the whole lexicon would take many times as long.
        lemmas = {entry.lemma for entry in lexicon.iter_entries(keys)}
        entries = self.prepare_entries(lexicon.get_lemma_entries(lemmas))
        self.lexicon = self._compile_entries(entries, self.word_counts)
        if on_demand:
            self._enable_loading(lexicon, keys, lemmas)
        self.noun_count = lexicon.count_entries("NOUN")
        sample = sample_uniformly(texts, [len(text.ids) for text in texts], _MAX_TAGGER_TOKENS)
        self.fit_tagger(TokenizedCorpus.concatenate(sample))
        return self

    def export_state(self) -> dict[str, Any]:
        """Return what `fit` has computed with `on_demand`, as JSON."""
        return {
            "word_counts": self.word_counts,
            "paradigms": self.lexicon.to_json(),
            "category_features": self.category_features,
            "loaded_words": list(map(sorted, self._loaded_words)),
            "noun_count": self.noun_count,
            "tagger": self.get_tagger().to_json(),
        }

    def restore_state(self, content: dict[str, Any], lexicon: LexiconIndex) -> None:
        """Use the result of `export_state` instead of calling `fit` with `lexicon`."""
        self.word_counts, self.noun_count = Counter(content["word_counts"]), content["noun_count"]
        self.lexicon = ParadigmTable.from_json(content["paradigms"])
        self.category_features = content["category_features"]
        self._enable_loading(lexicon, *map(set, content["loaded_words"]))
        self.tagger = Tagger.from_json(content["tagger"])

    def _compile_entries(
        self, entries: Iterable[Entry], counts: Mapping[str, int]
    ) -> ParadigmTable:
        def record_categories() -> Iterator[Entry]:
            for entry in entries:
                for analysis in entry.analyses:
                    if categorize_analysis(analysis)[0] not in self.category_features:
                        self._record_category(analysis)
                yield entry

        language = self.casing_language
        return compile_paradigms(record_categories(), counts, language, keep_lemmas=True)

    def _record_category(self, analysis: MorphAnalysis) -> None:
        category, bundles = categorize_analysis(analysis)
        features = select_inflectional_features(analysis.tag, analysis.all_features)
        names = [
            name
            for name in features
            if not get_feature_values(bundles, name) and _is_in_category(analysis, name)
        ]
        self.category_features[category] = format_bundle({name: features[name] for name in names})

    def _enable_loading(
        self, lexicon: LexiconIndex, loaded_keys: set[str], loaded_lemmas: set[str]
    ) -> None:
        self._loaded_words = loaded_keys, loaded_lemmas
        added_words = {entry[:2] for entry in self.language.correct_entries([])}

        @lru_cache(_ON_DEMAND_CACHE_SIZE)
        def load_table(form: str) -> ParadigmTable | None:
            if (key := casefold_word(form)) in loaded_keys:
                return None
            lemmas = {entry.lemma for entry in lexicon.iter_entries({key})} - loaded_lemmas
            if not lemmas:
                return None
            entries = self.language.correct_entries(lexicon.get_lemma_entries(lemmas))
            entries = self.language.refine_entries(entries)
            return self._compile_entries(
                (entry for entry in entries if entry[:2] not in added_words), {form: 1}
            )

        table = self.lexicon
        self.lexicon = OnDemandParadigmTable(table.inflection_classes, table.records, load_table)
        self.look_up = lru_cache(_ON_DEMAND_CACHE_SIZE)(self.look_up)  # type: ignore[method-assign]

    def fit_tagger(self, text: TokenizedCorpus) -> None:
        extra_states = _COMMON_STATES if isinstance(self.lexicon, OnDemandParadigmTable) else ()
        self.tagger = Tagger.fit(text, self.look_up, self.lexicon.inflection_classes, extra_states)

    def prepare_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Apply the language's lexicon hooks, and add the known words that the lexicon lacks."""
        entries = self.language.correct_entries(entries)
        if not self._use_known_tags:
            yield from entries
            return
        missing = {(word, tag) for word, tags in self._known_tags.items() for tag in tags}
        for entry in self.language.refine_entries(entries):
            missing.discard((entry.form, entry.analyses[0].tag))
            yield entry
        for word, tag in sorted(missing):
            yield Entry(word, word, (MorphAnalysis(tag, {}),))

    @cached_property
    def noun_count(self) -> int:
        """The size of the lexicon, from which the text checks derive the coverage to expect."""
        return self.lexicon.count_paradigms("NOUN")

    @cached_property
    def has_case(self) -> bool:
        noun_classes = (shape for shape in self.lexicon.inflection_classes if shape.tag == "NOUN")
        return any(
            get_feature_values(bundles, "case")
            for shape in noun_classes
            for bundles in shape.bundles
        )

    @cached_property
    def has_articles(self) -> bool:
        counts = self.word_counts
        determiner_count = sum(counts[word] for word in counts if "DET" in self.get_states(word))
        return determiner_count > _MIN_DETERMINER_FRACTION * counts.total()

    @cached_property
    def indicative_tenses(self) -> frozenset[str]:
        categories = (shape.category.split("_") for shape in self.lexicon.inflection_classes)
        return frozenset(
            value for values in categories if values[:2] == ["VERB", "Ind"] for value in values[2:]
        )

    def lowercase_word(self, word: str) -> str:
        return lowercase_text(word, self.casing_language)

    def match_case(self, template: str, word: str) -> str:
        """Return the lowercase `word` in the letter case of `template`."""
        return match_case(template, word, self.casing_language)

    def look_up(self, word: str) -> list[tuple[Paradigm, int]]:
        """Return the paradigms that contain `word`, in any letter case, with its form index."""
        word = self.lowercase_word(word)
        matches = self.language.look_up(self.lexicon, word)
        if not (known_tags := self._known_tags):
            return matches
        tags = known_tags.get(word) or known_tags.get(self.language.get_base_forms(word)[0])
        return [match for match in matches if not tags or match[0].inflection_class.tag in tags]

    def is_known_word(self, word: str) -> bool:
        return bool(self.look_up(word))

    def _rank_candidates(self, word: str) -> list[TagCandidate]:
        """Return the analyses of `word` out of context, the most frequent first."""
        tagger = self.get_tagger()
        return sorted(tagger.list_candidates(word, self.look_up), key=tagger.estimate_count)[::-1]

    def get_states(self, word: str) -> frozenset[str]:
        """Return the tagger states that `word` can have."""
        return frozenset(candidate.state for candidate in self.get_candidates(word))

    def get_tagger(self) -> Tagger:
        if self.tagger is None:
            raise RuntimeError("the analyzer has no tagger; call `fit` first")
        return self.tagger

    def tag(self, text: TokenizedCorpus, hints: Sequence[str] | None = None) -> TaggedText:
        """Select an analysis for each token. `hints` has an external tagger's tag for each."""
        return self.get_tagger().tag(text, self.look_up, hints)

    def _is_trigger(self, word: str) -> bool:
        """Whether the word before `word`, in any letter case, takes its alternate spelling."""
        word, tag = word.lower(), self.language.trigger_tag
        return self.language.is_trigger(word) and (tag is None or tag in self.get_states(word))

    def spell_form(self, form: str, tag: str, next_word: str) -> str:
        """Return the lowercase `form` as it is spelled before `next_word`."""
        alternate = self.language.get_alternate(form, tag)
        return alternate if alternate != form and self.triggers_alternate(next_word) else form


def _is_in_category(analysis: MorphAnalysis, name: str) -> bool:
    """Whether the paradigm category of `analysis` determines its value of the feature `name`."""
    if name in analysis.features:
        return True
    values = {name: analysis.extra_features[name]}
    feature_tags = MorphAnalysis.from_features(analysis.tag, values, values).other_tags
    return any(
        tag in feature_tags
        or get_dimension(tag) == name
        or ("[" in name and tag.startswith(("PSS", "ARG")))  # UniMorph's possessors and arguments.
        for tag in analysis.other_tags
    )
