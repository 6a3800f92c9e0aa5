"""The lexicon index: from a form to its analyses, and from a lemma and features to its forms."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from morphdata.files.text import casefold_word, expand_ligatures, get_lowercase_spellings
from morphdata.languages.casing import detect_casing_language, lowercase_text
from morphdata.lexicon.compiler import compile_lexicons
from morphdata.lexicon.diacritics import (
    detect_omitted_accents,
    get_lookup_key,
    has_compatible_marks,
    strip_accents,
    strip_optional_marks,
)
from morphdata.lexicon.table import Entry, get_form_key
from morphdata.lexicon.unimorph.download import is_unimorph_name

# A text in which a smaller fraction of tokens is capitalized has been lowercased.
_MIN_CAPITALIZED_FRACTION = 0.005
_SAMPLE_SIZE = 2_000


class SpellingConventions(NamedTuple):
    """How a text's spelling differs from a lexicon's."""

    is_lowercased: bool = False  # The lexicon capitalizes nouns, as in German; the text does not.
    omitted_accents: frozenset[str] = frozenset()  # Combining characters, such as Latin's macron.
    casing_language: str | None = None


_SAME_SPELLING = SpellingConventions()


class LexiconIndex:
    """One or more lexicons, searchable by form and by lemma. `load_lexicon` creates it.

    Args:
        paths: Files in any format of docs/lexicons.md, or names such as `unimorph:deu`.
        encoding: The character encoding of the files that are not CoNLL-U.

    Attributes:
        paths: The inputs.
        treebanks: The inputs that are in CoNLL-U.
        name: The inputs' names, joined by `+`.
        digest: Eight hexadecimal digits that identify the inputs' content.
        cache_key: The inputs' full hashes and encodings, for caches of derived data.
    """

    def __init__(self, paths: Path | Sequence[Path], encoding: str = "utf-8"):
        self.paths = [paths] if isinstance(paths, Path) else list(paths)
        self.name = "+".join(
            str(path) if is_unimorph_name(path) else path.name for path in self.paths
        )
        compiled = compile_lexicons(self.paths, encoding)
        self._tables, self.treebanks, self.digest, self.cache_key = compiled
        self._entries_by_key: dict[str, list[Entry]] = {}

    @property
    def entry_count(self) -> int:
        return sum(map(len, self._tables))

    def analyze(self, form: str, conventions: SpellingConventions = _SAME_SPELLING) -> list[Entry]:
        """Look up a word as a text spells it.

        A capital may start a sentence or a name, so such a word also has the entries of its
        lowercase spelling. Ligatures, vowel points and stress marks may differ from the lexicon's.

        Args:
            form: One word.
            conventions: The text's spelling, from `detect_conventions`.

        Returns:
            The matching entries in file order, each with its lemma and analyses.
        """
        # The Lefff lists `=` and `<` as verbs.
        if not any(map(str.isalpha, form)) or not (candidates := self._get_candidates(form)):
            return []
        if all(entry.form == form for entry in candidates):
            return list(candidates)
        unmarked_form = strip_optional_marks(form)
        spellings = {unmarked_form, lowercase_text(unmarked_form, conventions.casing_language)}
        if conventions.casing_language is None:
            spellings |= get_lowercase_spellings(unmarked_form)
        if unmarked_form.isupper():
            spellings |= {unmarked_form[0] + spelling[1:] for spelling in spellings}
        spellings = set(map(expand_ligatures, spellings))

        def is_match(entry: Entry) -> bool:
            listed = strip_accents(strip_optional_marks(entry.form), conventions.omitted_accents)
            return expand_ligatures(listed) in spellings or (
                conventions.is_lowercased
                and listed.istitle()
                and entry.analyses[0].tag != "PROPN"
                and casefold_word(listed) == casefold_word(form)
            )

        entries = [entry for entry in candidates if entry.form == form or is_match(entry)]
        if unmarked_form == form:
            return entries
        exact_entries = [
            entry for entry in entries if casefold_word(entry.form) == casefold_word(form)
        ]
        return exact_entries or [
            entry for entry in entries if has_compatible_marks(form, entry.form)
        ]

    def inflect(
        self,
        lemma: str,
        features: Mapping[str, str],
        tag: str | None = None,
        *,
        exact: bool = False,
    ) -> list[str]:
        """Generate the forms of a lemma that have some feature values.

        Args:
            lemma: As the lexicon spells it.
            features: Universal Dependencies values by lowercase name: `{"number": "Plur"}`.
            tag: If given, the required word class, such as `NOUN`.
            exact: Exclude a form that also has other values of a feature, as in `Masc,Fem`.

        Returns:
            The distinct forms in file order; none for an unknown lemma.
        """

        def has_value(values: str, value: str) -> bool:
            return values == value or (not exact and value in values.split(","))

        forms = (
            entry.form
            for entry in self.get_lemma_entries([lemma])
            for analysis in entry.analyses
            if tag in (None, analysis.tag)
            and all(
                has_value(analysis.all_features.get(name, ""), value)
                for name, value in features.items()
            )
        )
        return list(dict.fromkeys(forms))

    def iter_entries(self, types: Collection[str] | None = None) -> Iterator[Entry]:
        """Yield all entries, or those whose casefolded form is in `types`, in file order.

        A form that is in `types` only without its vowel points or stress marks loses them.
        """
        if types is None:
            return chain.from_iterable(self._tables)

        @cache
        def list_spellings(form: str) -> list[str]:
            spellings = dict.fromkeys([form, strip_optional_marks(form)])
            return [spelling for spelling in spellings if casefold_word(spelling) in types]

        return (
            entry if form == entry.form else entry._replace(form=form)
            for entry in self._find_form_entries(set(map(get_lookup_key, types)))
            for form in list_spellings(entry.form)
        )

    def get_lemma_entries(self, lemmas: Iterable[str]) -> Iterator[Entry]:
        """Yield every entry of `lemmas`, in file order."""
        keys = set(lemmas)
        return chain.from_iterable(
            table.get_entries(table.lemma_index.find_indices(keys)) for table in self._tables
        )

    def count_entries(self, tag: str) -> int:
        """Count the entries whose first analysis has the Universal Dependencies `tag`."""
        return sum(int(table.get_tag_mask(tag).sum()) for table in self._tables)

    def sample_forms(self) -> list[str]:
        """Return the forms of evenly spaced entries."""
        return [
            entry.form
            for table in self._tables
            for entry in table.get_entries(slice(0, None, 1 + len(table) // _SAMPLE_SIZE))
        ]

    def detect_conventions(self, word_counts: Mapping[str, int]) -> SpellingConventions:
        """Compare the lexicon's spelling with that of the text whose words are `word_counts`."""
        keys = {word: get_form_key(word) for word in map(casefold_word, word_counts)}
        self._cache_entries(keys.values())
        entries = {word: self._entries_by_key[key] for word, key in keys.items()}
        spellings = {
            word: {
                (casefold_word(entry.form), casefold_word(entry.lemma)) for entry in word_entries
            }
            for word, word_entries in entries.items()
        }
        nouns = [
            entry.form for entry in chain(*entries.values()) if entry.analyses[0].tag == "NOUN"
        ]
        capitalized_count = sum(count for word, count in word_counts.items() if word[0].isupper())
        return SpellingConventions(
            is_lowercased=2 * sum(noun[0].isupper() for noun in nouns) > len(nouns)
            and capitalized_count < _MIN_CAPITALIZED_FRACTION * sum(word_counts.values()),
            omitted_accents=detect_omitted_accents(spellings),
            casing_language=detect_casing_language(list(word_counts)),
        )

    def _get_candidates(self, word: str) -> list[Entry]:
        """Return the entries that differ from `word` at most in letter case and diacritics."""
        if (key := get_form_key(word)) not in self._entries_by_key:
            self._cache_entries([key])
        return self._entries_by_key[key]

    def _cache_entries(self, keys: Iterable[str]) -> None:
        """One call for many `keys` is several times as fast as a call for each."""
        groups = {key: list[Entry]() for key in keys if key not in self._entries_by_key}
        for table in self._tables:
            indices, counts = table.form_index.find_groups(groups)
            entries = table.get_entries(indices)
            for group, count in zip(groups.values(), counts.tolist(), strict=True):
                group.extend(islice(entries, count))
        self._entries_by_key.update(groups)

    def _find_form_entries(self, keys: Collection[str]) -> Iterator[Entry]:
        return chain.from_iterable(
            table.get_entries(table.form_index.find_indices(keys)) for table in self._tables
        )
