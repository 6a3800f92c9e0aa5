"""Labels for the tokens of a text, and their simplest sources: tables and per-token files."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from morphdata.corpus.sentences import CorpusBuilder, TokenizedCorpus
from morphdata.errors import InputError
from morphdata.files.text import casefold_word, normalize_text, read_lines, split_words

UNLABELLED, AMBIGUOUS = -1, -2
# The value of a feature that a lexicon omits: `enfant` has either gender.
UNDERSPECIFIED = "either"
# A word's possible values for a feature. None is an analysis to which the feature does not apply.
type ValueSet = frozenset[str | None]
# How R, pandas, spreadsheets and databases write an empty field.
_NULL_VALUES = {"", "_", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
# These also mean an empty field, unless the labels are symbols themselves, as in `+` and `-`.
_NULL_SYMBOLS = {"-", "--", "–", "—", "?", "."}


class MissingFeatureError(InputError):
    """The labels or the text have too few instances of a feature to probe it."""


@dataclass(frozen=True)
class Labels:
    """One feature's labels for the tokens of a text."""

    classes: list[str]
    codes: NDArray[np.int32]  # (tokens,): an index into `classes`, UNLABELLED or AMBIGUOUS.
    ambiguous_only_classes: list[str]  # Values that occur only in ambiguous tokens.

    @classmethod
    def from_values(cls, values: Sequence[ValueSet], indices: NDArray[np.integer]) -> Labels:
        """Label each token with the item of `values` at its entry of `indices` (tokens,)."""
        value_sets = set(values)
        names = {name for value_set in value_sets for name in value_set if name is not None}
        classes = sorted(name for name in names if frozenset([name]) in value_sets)
        code_table = {
            value_set: AMBIGUOUS if value_set - {None} else UNLABELLED for value_set in value_sets
        }
        code_table.update({frozenset([name]): index for index, name in enumerate(classes)})
        codes = np.array([code_table[value_set] for value_set in values], dtype=np.int32)
        return cls(classes, codes[indices], sorted(names - {*classes, UNDERSPECIFIED}))


class LabelSource(Protocol):
    name: str  # For signatures.

    @property
    def path(self) -> object:
        """The source's name in error messages."""

    @property
    def input_paths(self) -> Sequence[Path]:
        """The files that the source reads, which no output may replace."""

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        """Return the features that the source can label in `sentences`."""

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        """Label every token. `word_classes` override the feature's default ones."""

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        """Return the lemmas of each of `sentences.types`."""


def require_feature(source: LabelSource, sentences: TokenizedCorpus, feature: str) -> None:
    if feature not in (features := source.list_features(sentences)):
        available = ", ".join(features) or "none for these words"
        raise MissingFeatureError(f"has no feature {feature}; it has: {available}", source.path)


def _reject_word_classes(source: LabelSource, word_classes: Sequence[str]) -> None:
    if word_classes:
        message = f"--word-classes {','.join(word_classes)} requires a lexicon or CoNLL-U"
        raise InputError(f"has no word classes; {message}", source.path)


def _get_null_labels(labels: Iterable[str]) -> set[str]:
    """Return the strings that mean "no label" in a column with these `labels`."""
    other_labels = set(labels) - _NULL_VALUES - _NULL_SYMBOLS
    has_symbols = any(not any(map(str.isalnum, label)) for label in other_labels)
    return _NULL_VALUES if has_symbols else _NULL_VALUES | _NULL_SYMBOLS


class LabelSpellingValidator:
    """Rejects two spellings of one label: `Masc` among `masc` would silently be another class."""

    def __init__(self, feature: str):
        self._feature, self._labels_by_key = feature, dict[str, str]()

    def validate_label(self, label: str, path: object, line: int | None = None) -> None:
        key = re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", label.casefold())
        if (first_label := self._labels_by_key.setdefault(key, label)) != label:
            message = f"{label!r} and {first_label!r} look like one {self._feature}"
            raise InputError(f"{message}; expected one spelling for each label", path, line)


class LabelTable:
    """A header of `word` and feature names, then a row per word, split by tab, comma or semicolon.

    An empty field gives no label, and conflicting rows make a word ambiguous.
    """

    def __init__(self, path: str | Path):
        self.path, self.name, self.input_paths = Path(path), Path(path).name, [Path(path)]
        rows = _read_table(self.path)
        line_number, header = rows[0] if rows else (1, [""])
        header = [name.lower() for name in header]
        self._features = [name for name in header if name not in ("", "word")]
        if not self._features or any(header.count(name) != 1 for name in [*self._features, "word"]):
            message = f"the header must name `word` and each feature once, got {str(header)[:200]}"
            raise InputError(message, path, line_number)
        self._rows: dict[int, dict[str, str]] = {}  # By line number.
        for line_number, fields in rows[1:]:
            columns = list(zip_longest(header, fields, fillvalue=""))
            if any(field and not name for name, field in columns):
                raise InputError("has a field in a column without a header", path, line_number)
            self._rows[line_number] = dict(columns)

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        return self._features

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        require_feature(self, sentences, feature)
        _reject_word_classes(self, word_classes)
        null_labels = _get_null_labels(row[feature] for row in self._rows.values())
        validator = LabelSpellingValidator(feature)
        for line_number, row in self._rows.items():
            if row[feature] not in null_labels:
                validator.validate_label(row[feature], self.path, line_number)
        values = self._look_up_values(sentences, feature, null_labels)
        return Labels.from_values(list(map(frozenset, values)), sentences.ids)

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        if "lemma" not in self._features:
            raise InputError("has no lemma column to split by", self.path)
        return self._look_up_values(sentences, "lemma", {"", "_", "NA"})

    def _look_up_values(
        self, sentences: TokenizedCorpus, column: str, nulls: set[str]
    ) -> list[set[str]]:
        """Return the fields of each word type's rows, or of its rows in another letter case."""
        exact_values: dict[str, set[str]] = defaultdict(set)
        casefolded_values: dict[str, set[str]] = defaultdict(set)
        for row in self._rows.values():
            exact_values[row["word"]] |= {row[column]} - nulls
            casefolded_values[casefold_word(row["word"])] |= {row[column]} - nulls
        spellings = zip(sentences.types, sentences.casefolded_types, strict=True)
        return [exact_values.get(word, casefolded_values[key]) for word, key in spellings]


class TokenLabels:
    """NeuroX's label file: one sentence a line, one label a word. `_` is no label."""

    def __init__(self, path: str | Path):
        self.path, self.name, self.input_paths = Path(path), Path(path).name, [Path(path)]

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        return ["label"]

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        _reject_word_classes(self, word_classes)
        builder, rows = (
            CorpusBuilder(),
            zip_longest(read_lines(self.path), sentences.lengths.data),
        )
        for line_number, (line, word_count) in enumerate(rows, 1):
            builder.add_sentence(labels := split_words(line or ""))
            if len(labels) != (word_count := word_count or 0):
                if len(labels) < word_count:
                    token_index = sentences.starts[line_number - 1] + len(labels)
                    word = sentences.types[sentences.ids[token_index]]
                    detail = f"word {len(labels) + 1}, {word!r}, has none"
                else:
                    detail = f"the label {labels[-1]!r} has no word"
                message = f"{len(labels)} labels for the {word_count} words of the dump's line"
                raise InputError(f"{message}: {detail}", self.path, line_number)
        text = builder.build()
        null_labels, validator = _get_null_labels(text.types), LabelSpellingValidator(feature)
        first_lines = text.get_line_indices(np.unique(text.ids, return_index=True)[1]) + 1
        for label, line_number in zip(text.types, first_lines.tolist(), strict=True):
            if label not in null_labels:
                validator.validate_label(label, self.path, line_number)
        values = [frozenset({label} - null_labels) for label in text.types]
        return Labels.from_values(values, text.ids)

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        raise InputError("has no lemmas to split by", self.path)


class InMemoryLabels:
    """In-memory labels: for each feature, a list with one label a token. None is no label."""

    path = name = "labels"
    input_paths: Sequence[Path] = ()

    def __init__(self, columns: Mapping[str, Sequence[object]], lemmas: Iterable[str] | None):
        self._features = list(columns)
        self.columns = dict(columns) | ({} if lemmas is None else {"lemmas": list(lemmas)})

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        return self._features

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        require_feature(self, sentences, feature)
        _reject_word_classes(self, word_classes)
        names, indices = np.unique(list(map(str, self.columns[feature])), return_inverse=True)
        null_labels = _get_null_labels(names.tolist())
        values = [frozenset({name} - null_labels) for name in names.tolist()]
        return Labels.from_values(values, indices)

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        lemmas: list[set[str]] = [set() for _ in sentences.types]
        for type_id, lemma in zip(sentences.ids, self.columns.get("lemmas", ()), strict=False):
            lemmas[type_id].add(str(lemma))
        return lemmas


def _read_table(path: Path) -> list[tuple[int, list[str]]]:
    """Return the line number and the fields of each row that is not blank."""
    lines = {index: line for index, line in enumerate(read_lines(path), 1) if line.strip()}
    delimiter = max("\t,;", key=next(iter(lines.values()), "").count)
    rows = []
    for line_number, line in lines.items():
        try:
            # Parse each line separately, so that the word `"` cannot open a multi-line field.
            fields = next(
                csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True)
            )
        except csv.Error:
            fields = line.split(delimiter)
        if any(fields := [normalize_text(field).strip() for field in fields]):
            rows.append((line_number, fields))
    return rows
