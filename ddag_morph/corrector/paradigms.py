"""The paradigm table of a corrector, with an index that is stored so that it loads quickly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from morphdata.languages.base import Language
from morphdata.lexicon.feature_bundles import FeatureBundleSet, get_feature_values
from morphdata.lexicon.paradigms import PHRASE_SEPARATOR, InflectionClass, Paradigm, ParadigmTable
from morphdata.numeric.arrays import Array

_FUNCTION_TAGS = ("DET", "PRON")


@dataclass(frozen=True)
class IndexedParadigmTable(ParadigmTable):
    word_hashes: Array  # (entries,), sorted: of each lemma and form of each row.
    row_indices: Array  # (entries,)

    @classmethod
    def from_table(cls, table: ParadigmTable) -> IndexedParadigmTable:
        entries = (
            crc32(word.encode()) << 32 | row_index
            for row_index, row in enumerate(table.records)
            for word in row.split("\t")[1:]
        )
        hashes, indices = np.divmod(np.unique(np.fromiter(entries, np.uint64)), 2**32)
        return cls(
            table.inflection_classes,
            table.records,
            hashes.astype(np.uint32),
            indices.astype(np.int32),
        )

    def _find_paradigms(self, word: str) -> Iterator[Paradigm]:
        """A hash collision adds paradigms, which the callers' comparisons exclude."""
        word_hash = np.uint32(crc32(word.encode(errors="replace")))
        start = self.word_hashes.searchsorted(word_hash)
        end = self.word_hashes.searchsorted(word_hash, "right")
        for row_index in self.row_indices[start:end].tolist():
            row = self.records[row_index].replace(PHRASE_SEPARATOR, " ")
            class_index, lemma, *forms = row.split("\t")
            yield Paradigm(self.inflection_classes[int(class_index)], lemma, forms)


def link_function_words(
    table: ParadigmTable, language: Language, frequent_words: Sequence[str]
) -> dict[str, list[Paradigm]]:
    """Return, by word, the paradigms of function words that lexicons do not group.

    They are contractions, such as `del` with `de la`, and frequent words that are listed as
    lexemes of their own but differ only in their ending, such as `zum` and `zur`.
    """
    paradigms: dict[str, list[Paradigm]] = defaultdict(list)
    isolated: dict[tuple[str, frozenset[str]], dict[str, FeatureBundleSet]] = defaultdict(dict)
    for word in frequent_words:
        for paradigm, index in table.analyze(word):
            tag, bundles = paradigm.inflection_class.tag, paradigm.inflection_class.bundles[index]
            if tag not in _FUNCTION_TAGS or not any(bundles):
                continue
            if len(paradigm.forms) == 1 and word not in language.reflexive_pronouns:
                group = isolated[tag, get_feature_values(bundles, "person")]
                group[word] = group.get(word, frozenset()) | bundles
            for previous in frequent_words if tag == "DET" else ():
                if contraction := language.contract(previous, word):
                    forms = [
                        language.contract(previous, form) or f"{previous} {form}"
                        for form in paradigm.forms
                    ]
                    paradigms[contraction].append(paradigm._replace(forms=forms))
    for (tag, _), group in isolated.items():
        for word in group:
            forms = [form for form in group if form == word or _shares_stem(word, form, tag)]
            if len({group[form] for form in forms}) > 1:
                inflection_class = InflectionClass(tag, tuple(forms), tuple(map(group.get, forms)))  # type: ignore[arg-type]
                paradigms[word].append(Paradigm(inflection_class, word, forms))
    return dict(paradigms)


def _shares_stem(left: str, right: str, tag: str) -> bool:
    min_length = max(min(len(left), len(right)) - 1, 1 if tag == "DET" else 2)
    return left[:min_length] == right[:min_length] and abs(len(left) - len(right)) < 2
