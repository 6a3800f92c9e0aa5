"""Compile lexicon entries into paradigms and inflection classes, for any language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, count, groupby
from operator import itemgetter

from morphdata.languages.casing import lowercase_text
from morphdata.lexicon.diacritics import create_respeller
from morphdata.lexicon.feature_bundles import (
    AGREEMENT_FEATURES,
    FeatureBundleSet,
    expand_bundles,
    format_class_label,
    get_feature_values,
    get_sort_key,
    parse_bundle,
)
from morphdata.lexicon.paradigms import InflectionClass, ParadigmTable
from morphdata.lexicon.table import Analyses, Entry
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.tokenization.placeholders import LEMMA_PATTERN

type BundlesByForm = dict[str, FeatureBundleSet]
type Groups = dict[tuple[str, str], BundlesByForm]  # By category and lemma.

# Further agreement features, with the UniMorph tags in `MorphAnalysis.other_tags` that mark them.
_OTHER_FEATURES = {
    "animacy": "ANIM|INAN|HUM|NHUM",
    "clusivity": "INCL|EXCL",
    "definite": "DEF|INDF|SPEC|NSPEC",
    "polite": "INFM",
}
# These do not depend on agreement, so they remain in a word's placeholder.
_INHERENT_FEATURES = {"NOUN": ("gender", "animacy"), "PRON": ("person",), "DET": ("person",)}
_LEMMATIZED_TAGS = frozenset(["NOUN", "VERB"])  # Those to which `keep_lemmas` applies.
_WORD = re.compile(r"[^\s\d_.]*[^\W\d_][^\s\d_.]*")
# A variant spelling is rare below either threshold: a count, and a ratio to the main spelling's.
_MIN_VARIANT_COUNT, _MAX_VARIANT_RATIO = 3, 100


def compile_paradigms(
    entries: Iterable[Entry],
    counts: Mapping[str, int],
    casing_language: str | None = None,
    *,
    keep_lemmas: bool = False,
) -> ParadigmTable:
    """Group the entries of a `LexiconIndex` into paradigms.

    Args:
        entries: The entries to compile.
        counts: A text's word frequencies, which select among the spellings of one form. The words
            must be lowercased as `lowercase_text` does for `casing_language`.
        casing_language: The language whose case mappings apply.
        keep_lemmas: A single-form noun or verb paradigm keeps its lemma, if it has only one, so
            that its other genders and tenses can be found. By default the form is the lemma.
    """
    groups: Groups = defaultdict(dict)
    lemmas_by_form = defaultdict(set)
    lowercase = lru_cache(2**10)(lambda word: lowercase_text(word, casing_language))
    # A lexicon lists a form's entries consecutively, and many forms have the same analyses.
    for (form, lemma), form_entries in groupby(entries, itemgetter(0, 1)):
        if form.isalpha() or _WORD.fullmatch(form):
            form, lemma = lowercase(form), lowercase(lemma)
            tags, bundles_by_category = _group_analyses(tuple(map(itemgetter(2), form_entries)))
            for tag in tags & _LEMMATIZED_TAGS if keep_lemmas else ():
                lemmas_by_form[tag, form].add(lemma)
            for category, bundles in bundles_by_category.items():
                forms = groups[category, lemma]
                forms[form] = _merge_bundles(forms[form], bundles) if form in forms else bundles
    groups = _remove_omitted_marks(groups, counts)
    _merge_noun_genders(groups)
    all_bundles = frozenset().union(
        *{bundles for forms in groups.values() for bundles in forms.values()}
    )
    class_indices: dict[InflectionClass, int] = {}
    records = []
    for (category, lemma), all_forms in groups.items():
        for forms in _separate_rare_spellings(lemma, all_forms, counts):
            words = sorted(forms, key=lambda word: (-counts.get(word, 0), len(word), word))
            form_bundles = tuple(forms[word] for word in words)
            inflection_class, order = _create_inflection_class(category, form_bundles, all_bundles)
            class_index = class_indices.setdefault(inflection_class, len(class_indices))
            headword = lemma if len(words) > 1 else words[0]
            records.append(
                "\t".join([str(class_index), headword, *(words[index] for index in order)])
            )
    records, inflection_classes = list(dict.fromkeys(records)), list(class_indices)
    for record_index, record in enumerate(records if keep_lemmas else ()):
        class_id, _, form, *other_forms = record.split("\t")
        lemmas = lemmas_by_form.get((inflection_classes[int(class_id)].tag, form), ())
        if not other_forms and len(lemmas) == 1:
            records[record_index] = "\t".join([class_id, *lemmas, form])
    return ParadigmTable(inflection_classes, records)


def _remove_omitted_marks(groups: Groups, counts: Mapping[str, int]) -> Groups:
    """Respell the forms and lemmas without the vowel or stress marks that the text omits."""
    entries = ((form, lemma) for (_, lemma), forms in groups.items() for form in forms)
    if (respell := create_respeller(counts, entries)) is None:
        return groups
    respelled_groups: Groups = defaultdict(dict)
    for (category, lemma), forms in groups.items():
        respelled_forms = respelled_groups[category, respell(lemma)]
        for form, bundles in zip(map(respell, forms), forms.values(), strict=True):
            respelled_forms[form] = _merge_bundles(respelled_forms.get(form, bundles), bundles)
    return respelled_groups


@cache
def _merge_bundles(left: FeatureBundleSet, right: FeatureBundleSet) -> FeatureBundleSet:
    """Cached, so that equal sets share one object."""
    return left | right


@lru_cache(2**14)
def _group_analyses(
    entry_analyses: tuple[Analyses, ...],
) -> tuple[frozenset[str], dict[str, FeatureBundleSet]]:
    """Return the word classes of one form's entries, and the form's bundles in each category."""
    bundles_by_category: dict[str, FeatureBundleSet] = {}
    for category, bundles in map(categorize_analysis, chain.from_iterable(entry_analyses)):
        merged_bundles = bundles_by_category.get(category, bundles)
        bundles_by_category[category] = _merge_bundles(merged_bundles, bundles)
    return frozenset(analyses[0].tag for analyses in entry_analyses), bundles_by_category


@cache
def categorize_analysis(analysis: MorphAnalysis) -> tuple[str, FeatureBundleSet]:
    """Return the category of the paradigm that `analysis` belongs to, and its bundles there."""
    tag, features, other_tags = analysis.tag, dict(analysis.features), []
    for other_tag in analysis.other_tags:
        names = [name for name, tags in _OTHER_FEATURES.items() if re.fullmatch(tags, other_tag)]
        if names and (names != ["definite"] or tag == "ADJ"):
            features.setdefault(names[0], other_tag.capitalize())
        else:
            other_tags.append(other_tag)
    agreement_features = {
        name: values.split(",")
        for name, values in features.items()
        if name in (*AGREEMENT_FEATURES, *_OTHER_FEATURES)
    }
    if tag in ("PRON", "DET") and features.get("person") in ("1", "2"):
        inherent_names: Sequence[str] = sorted(agreement_features)  # `I` and `we` are two lexemes.
    else:
        inherent_names = [name for name in _INHERENT_FEATURES.get(tag, ()) if name in features]
    other_names = sorted(features.keys() - agreement_features.keys())
    if tag == "PRON":  # Its person does not depend on agreement with adjacent words.
        agreement_features.pop("person", None)
    values = [features[name] for name in (*inherent_names, *other_names)]
    components = re.findall("[A-Za-z0-9]+", " ".join([tag, *values, *other_tags]))
    category = "_".join(component for component in components if component != "Fin")
    return category, expand_bundles(agreement_features)


def _merge_noun_genders(groups: Groups) -> None:
    """Make a noun form that is spelled alike in two genders ambiguous between them."""
    categories_by_lemma = defaultdict(list)
    for category, lemma in groups:
        if re.fullmatch("NOUN(_(Masc|Fem|Neut))+", category):
            categories_by_lemma[lemma].append(category)
    for lemma, categories in categories_by_lemma.items():
        if len(categories) == 1:
            continue
        tables = [groups[category, lemma] for category in categories]
        for forms in tables:
            for form in forms:
                forms[form] = frozenset().union(*(table[form] for table in tables if form in table))
        if all(forms == tables[0] for forms in tables):
            genders = {gender for category in categories for gender in category.split("_")[1:]}
            for category in categories:
                del groups[category, lemma]
            groups["_".join(["NOUN", *sorted(genders, reverse=True)]), lemma] = tables[0]


def _separate_rare_spellings(
    lemma: str, forms: BundlesByForm, counts: Mapping[str, int]
) -> list[BundlesByForm]:
    """Return the paradigm, then a single-form one for each form that is never to be generated."""
    if len(forms) > 1 and not re.fullmatch(LEMMA_PATTERN, lemma):
        return [{form: bundles} for form, bundles in forms.items()]
    if len(set(forms.values())) == len(forms):
        return [forms]
    spellings = defaultdict(list)
    for form, bundles in forms.items():
        spellings[bundles].append(form)
    if len(spellings) == 1:  # Variant spellings with equal features are not a paradigm.
        return [{form: bundles} for form, bundles in forms.items()]
    paradigm, rare_forms, stem = {}, [], lemma[:-1]
    for bundles, words in spellings.items():
        words.sort(
            key=lambda word: (-counts.get(word, 0), not word.startswith(stem), len(word), word)
        )
        min_count = max(_MIN_VARIANT_COUNT, counts.get(words[0], 0) / _MAX_VARIANT_RATIO)
        for word in words:
            if word == words[0] or counts.get(word, 0) >= min_count:
                paradigm[word] = bundles
            else:
                rare_forms.append({word: bundles})
    return [paradigm, *rare_forms]


@cache
def _create_inflection_class(
    category: str, listed_bundles: tuple[FeatureBundleSet, ...], all_bundles: FeatureBundleSet
) -> tuple[InflectionClass, list[int]]:
    """Return the inflection class, and the order in which it lists the forms.

    A form's label is the first of its bundles that labels no earlier form. Syncretism therefore
    adds no classes, and a word needs only as many SVM evaluations as it has forms.
    """
    bundles = _expand_unspecified_features(listed_bundles, all_bundles)
    order = sorted(range(len(bundles)), key=lambda index: sorted(map(get_sort_key, bundles[index])))
    bundles = [bundles[index] for index in order]
    inherent_features, labels = _INHERENT_FEATURES.get(category.partition("_")[0], ()), []
    for index, form_bundles in enumerate(bundles):
        names = [
            format_class_label(bundle, inherent_features)
            for bundle in sorted(form_bundles, key=get_sort_key)
        ]
        is_variant_spelling = index > 0 and bundles[index - 1] == form_bundles
        numbered_names = (f"{names[0]}/{suffix}" for suffix in count(2))
        candidates = chain(() if is_variant_spelling else names, numbered_names)
        labels.append(next(name for name in candidates if name not in labels))
    return InflectionClass(category, tuple(labels), tuple(bundles)), order


def _expand_unspecified_features(
    listed_bundles: Sequence[FeatureBundleSet], all_bundles: FeatureBundleSet
) -> list[FeatureBundleSet]:
    """Give a form without a feature each value of it that no more specific form has."""
    paradigm_bundles = frozenset().union(*listed_bundles)
    values = {
        # A paradigm may mark only one value, as with the feminine `sa` beside `son` and `ses`.
        name: get_feature_values(all_bundles, name) if len(feature_values) == 1 else feature_values
        for name in AGREEMENT_FEATURES
        if (feature_values := get_feature_values(paradigm_bundles, name))
    }
    results = []
    for bundles in listed_bundles:
        expanded: set[str] = set()
        for bundle in bundles:
            specified = {name: [value] for name, value in parse_bundle(bundle).items()}
            expanded |= expand_bundles({**values, **specified}) if specified else {bundle}
        results.append(frozenset(expanded - (paradigm_bundles - bundles)) or frozenset(expanded))
    return results
