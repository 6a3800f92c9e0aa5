"""Reconcile lexicons whose tag sets, lemma conventions and coverage differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from morphdata.lexicon.formats import TREEBANK_FORMAT, UNIMORPH_FORMAT
from morphdata.lexicon.table import Analyses, Entry, EntryTable, get_form_key
from morphdata.lexicon.tagsets import MorphAnalysis

type EntriesByWord = Mapping[tuple[str, str], list[Entry]]  # By form and word class.


def merge_tables(tables: Sequence[EntryTable]) -> list[EntryTable]:
    """Adapt each table to the earlier ones, which take precedence.

    A later table takes their lemmas, and loses the entries that add nothing to them. Nouns whose
    gender is not recorded take it from any table.
    """
    renamed_tables = list(tables[:1])
    for table in tables[1:]:
        renamed_tables.append(_rename_lemmas(table, _find_shared_words(table, renamed_tables)))
    merged_tables: list[EntryTable] = []
    for table in renamed_tables:
        # In the other formats, a noun without a gender has both.
        if table.format_name in (UNIMORPH_FORMAT, TREEBANK_FORMAT):
            table = _add_noun_genders(table, renamed_tables)
        if shared_words := _find_shared_words(table, merged_tables):
            table = EntryTable.from_entries(
                table.format_name, _iter_new_entries(table, shared_words)
            )
        merged_tables.append(table)
    return merged_tables


def _find_shared_words(table: EntryTable, earlier_tables: Sequence[EntryTable]) -> EntriesByWord:
    """Return the earlier tables' entries for the forms of `table`."""
    entries = defaultdict(list)
    keys = set(map(get_form_key, table.forms)) if earlier_tables else set()
    for earlier_table in earlier_tables:
        for entry in earlier_table.get_entries(earlier_table.form_index.find_indices(keys)):
            entries[entry.form, entry.analyses[0].tag].append(entry)
    return dict(entries)


def _rename_lemmas(table: EntryTable, shared_words: EntriesByWord) -> EntryTable:
    """Rename a lemma if exactly one earlier lemma has all its shared forms, with like features."""
    candidates: dict[tuple[str, str], set[str]] = {}
    for form, lemma, analyses in table:
        if entries := shared_words.get((form, analyses[0].tag)):
            lemmas = {
                entry.lemma
                for entry in entries
                if entry.lemma == lemma or _is_compatible(entry.analyses, analyses)
            }
            key = lemma, analyses[0].tag
            candidates[key] = candidates.get(key, lemmas) & lemmas
    names = {
        key: lemmas.pop()
        for key, lemmas in candidates.items()
        if len(lemmas) == 1 and key[0] not in lemmas
    }
    renamed_entries = (
        Entry(form, names.get((lemma, analyses[0].tag), lemma), analyses)
        for form, lemma, analyses in table
    )
    return EntryTable.from_entries(table.format_name, renamed_entries) if names else table


def _get_values(analysis: MorphAnalysis, name: str) -> set[str]:
    return set(analysis.features.get(name, "").split(","))


@cache
def _is_compatible(left_analyses: Analyses, right_analyses: Analyses) -> bool:
    return any(
        all(
            _get_values(left, name) & _get_values(right, name)
            for name in left.features.keys() & right.features.keys()
        )
        for left in left_analyses
        for right in right_analyses
    )


@cache
def _is_covered(analyses: Analyses, earlier_analyses: Analyses) -> bool:
    """Return whether each of `analyses` has only feature values of one of `earlier_analyses`."""
    return all(
        any(
            all(
                _get_values(analysis, name) <= _get_values(other, name)
                for name in analysis.features
            )
            for other in earlier_analyses
        )
        for analysis in analyses
    )


def _iter_new_entries(table: EntryTable, shared_words: EntriesByWord) -> Iterator[Entry]:
    for entry in table:
        earlier_entries = [
            other
            for other in shared_words.get((entry.form, entry.analyses[0].tag), ())
            if other.lemma == entry.lemma
        ]
        if table.format_name == TREEBANK_FORMAT:
            # A dictionary lists all analyses of a form, so a treebank could only add its errors.
            # But a dictionary may omit a whole verb form, such as the inflected participles.
            is_known = any(_has_same_verb_form(entry, other) for other in earlier_entries)
        else:
            is_known = any(_is_covered(entry.analyses, other.analyses) for other in earlier_entries)
        if not is_known:
            yield entry


def _has_same_verb_form(entry: Entry, earlier_entry: Entry) -> bool:
    verb_form = entry.analyses[0].features.get("verbform")
    return any(
        verb_form is None or analysis.features.get("verbform", verb_form) == verb_form
        for analysis in earlier_entry.analyses
    )


def _add_noun_genders(table: EntryTable, tables: Sequence[EntryTable]) -> EntryTable:
    lacks_gender = np.array(["gender" not in items[0].features for items in table.analyses], bool)
    indices = np.flatnonzero(table.get_tag_mask("NOUN") & lacks_gender[table.ids[2]])
    lemmas = {table.lemmas[lemma_id] for lemma_id in np.unique(table.ids[1, indices])}
    genders: dict[str, str] = {}
    for other_table in reversed(tables):
        genders |= _get_noun_genders(other_table, lemmas)
    ids, all_analyses = table.ids.copy(), list(table.analyses)

    @cache
    def add_analyses(analyses: Analyses, gender: str) -> int:
        all_analyses.append(
            tuple(replace(item, features={**item.features, "gender": gender}) for item in analyses)
        )
        return len(all_analyses) - 1

    for index, entry in zip(indices.tolist(), table.get_entries(indices), strict=True):
        if entry.lemma in genders:
            ids[2, index] = add_analyses(entry.analyses, genders[entry.lemma])
    return replace(table, analyses=all_analyses, ids=ids)


def _get_noun_genders(table: EntryTable, lemmas: Iterable[str]) -> dict[str, str]:
    """Return the gender of each of `lemmas` that has one, or all of them, as in `Fem,Masc`."""
    genders: dict[str, set[str]] = defaultdict(set)
    for _, lemma, (analysis, *_) in table.get_entries(table.lemma_index.find_indices(lemmas)):
        if analysis.tag == "NOUN" and "gender" in analysis.features:
            genders[lemma] |= _get_values(analysis, "gender")
    return {lemma: ",".join(sorted(values)) for lemma, values in genders.items()}
