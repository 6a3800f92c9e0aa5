"""Marks that a dictionary writes and a text may omit: vowel points, stress, tone and length."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import batched

import regex

from morphdata.files.text import casefold_word

# Hebrew and Syriac points, Arabic harakat and the tatweel. Hamza and madda are parts of letters.
_VOWEL_POINTS = (
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u0652\u0670\u0730-\u074a"
)
# The composed letters ѓ, ќ, ѐ and ѝ do not match, since text is in NFC.
_CYRILLIC_STRESS = r"(?<=\p{Cyrillic}\p{M}*)[\u0300\u0301\u030f\u0311]"
_OPTIONAL_MARK = regex.compile(rf"[{_VOWEL_POINTS}]|{_CYRILLIC_STRESS}")
_ANY_OPTIONAL_MARK = regex.compile(rf"[{_VOWEL_POINTS}\u0300\u0301\u030f\u0311ѐѝЀЍٱ]")
_CYRILLIC_VOWEL = regex.compile("(?i)[аеиоуъыэюяѐѝ]")
_LETTER = regex.compile(r"\X")

# Letters of one language's spelling, and a dictionary's aid in another. They match text in NFD.
_MACRON, _BREVE, _DIAERESIS = "\u0304", "\u0306", "\u0308"
_LATIN_BASES = "aeiouyæœlmnr"
_ACCENT_BASES = {
    # Grave, acute, circumflex, tilde, double grave, inverted breve and dot below.
    **dict.fromkeys("\u0300\u0301\u0302\u0303\u030f\u0311\u0323", _LATIN_BASES),
    _MACRON: f"{_LATIN_BASES}αιυаеиоур",
    _BREVE: f"{_LATIN_BASES}αιυ",
    _DIAERESIS: "е",  # Only the Russian ё.
}
_ACCENT = regex.compile(
    "(?i)" + "|".join(rf"(?<=[{bases}]\p{{M}}*){mark}" for mark, bases in _ACCENT_BASES.items())
)
# A text omits an accent if it writes it in under this fraction of the words that have it.
_MAX_WRITTEN_FRACTION = 0.05
# Word types that a lexicon matches only without its accents: the count that is evidence alone,
# and the count that is evidence if the accent is a macron or is on every word of the lexicon.
_CONCLUSIVE_TYPE_COUNT, _MIN_TYPE_COUNT = 20, 3
_BATCH_SIZE = 10_000


def strip_optional_marks(word: str) -> str:
    """Remove vowel points and Cyrillic stress marks, which everyday spelling omits."""
    if not _ANY_OPTIONAL_MARK.search(word):
        return word
    # Bulgarian ѝ and Macedonian сѐ are words of their own. In longer words the grave is stress.
    if len(_CYRILLIC_VOWEL.findall(word)) > 1:
        word = word.translate(str.maketrans("ѐѝЀЍ", "еиЕИ"))
    return _OPTIONAL_MARK.sub("", word).replace("ٱ", "ا") or word


def has_compatible_marks(word: str, form: str) -> bool:
    """For two spellings with the same letters: whether no letter has conflicting optional marks."""
    letters = (
        _LETTER.findall(spelling.replace("\u0640", "").replace("ٱ", "ا"))
        for spelling in (word, form)
    )
    return all(
        set(left[1:]) <= set(right[1:]) or set(right[1:]) <= set(left[1:])
        for left, right in zip(*letters, strict=False)
    )


def strip_accents(word: str, accents: Collection[str]) -> str:
    """Remove the combining characters in `accents`, on the letters where they can be an aid."""
    if not accents or word.isascii():
        return word
    decomposed = unicodedata.normalize("NFD", word)
    stripped = _ACCENT.sub(lambda match: "" if match[0] in accents else match[0], decomposed)
    return unicodedata.normalize("NFC", stripped)


def find_accents(word: str) -> set[str]:
    return set() if word.isascii() else set(_ACCENT.findall(unicodedata.normalize("NFD", word)))


@cache
def _get_key_replacements() -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern for the characters with a removable mark, and what remains of each."""
    code_points = [*range(0xC0, 0x750), *range(0x1E00, 0x2000)]
    replacements = {"ٱ": "ا", "ѐ": "е", "ѝ": "и"} | dict.fromkeys(_ACCENT_BASES, "")
    for character in map(chr, code_points):
        if _OPTIONAL_MARK.match(character):
            replacements[character] = ""
        elif find_accents(character):
            replacements[character] = unicodedata.normalize("NFD", character)[0]
    return re.compile(f"[{''.join(replacements)}]"), replacements


def get_lookup_key(text: str) -> str:
    """Remove every mark that some text omits. `text` is casefolded, and may be a whole lexicon.

    Spellings that can match share a key, and so do others: it only narrows a search.
    """
    if text.isascii():
        return text
    pattern, replacements = _get_key_replacements()
    return pattern.sub(lambda match: replacements[match[0]], text)


def detect_omitted_accents(entries: Mapping[str, Collection[tuple[str, str]]]) -> frozenset[str]:
    """Return the accents that a lexicon writes as an aid, and that a text's spelling lacks.

    `entries` maps each casefolded word type of the text to the casefolded (form, lemma) pairs
    that share its lookup key. Latin `rosārum` then labels `rosarum`, but Spanish `papá` does not
    label `papa`: a Spanish text writes its accents.
    """
    written_counts = _count_accents(entries)
    unmatched = {
        word: pairs
        for word, pairs in entries.items()
        if pairs and all(form != word for form, _ in pairs)
    }
    listed_counts = _count_accents(
        " ".join(form for form, _ in pairs) for pairs in unmatched.values()
    )
    accents = frozenset(
        accent
        for accent, count in listed_counts.items()
        if written_counts[accent] < _MAX_WRITTEN_FRACTION * count
    )
    recovered = {
        word: matches
        for word, pairs in unmatched.items()
        if (matches := [pair for pair in pairs if strip_accents(pair[0], accents) == word])
    }
    if len(recovered) >= _CONCLUSIVE_TYPE_COUNT:
        return accents
    pairs = [pair for matches in recovered.values() for pair in matches]
    all_pairs = [pair for matches in entries.values() for pair in matches]
    length_count = sum(_MACRON in find_accents(matches[0][0]) for matches in recovered.values())
    if not any(find_accents(lemma) & accents for _, lemma in all_pairs):
        # The headwords have the everyday spelling, as in UniMorph's Latin and Lithuanian.
        listed_forms = {form for form, _ in all_pairs}
        has_accented_headword = any(
            strip_accents(form, accents) == lemma and lemma not in listed_forms
            for form, lemma in pairs
        )
        is_aid = has_accented_headword or length_count > 0
    else:
        # As in UniMorph's Slovene.
        is_fully_accented = all(
            find_accents(form) and find_accents(lemma) for form, lemma in all_pairs
        )
        is_aid = (len(recovered) if is_fully_accented else length_count) >= _MIN_TYPE_COUNT
    return accents - {_DIAERESIS} if is_aid else frozenset()


def create_respeller(
    words: Collection[str], entries: Iterable[tuple[str, str]]
) -> Callable[[str], str] | None:
    """Return a function that removes from a lexicon's forms the marks that a text omits.

    `words` are the text's word types, and `entries` the lexicon's (form, lemma) pairs. Return None
    if the two have one spelling.
    """
    keys = {word: get_lookup_key(word) for word in map(casefold_word, words)}
    pairs_by_key, text_keys = defaultdict(set), set(keys.values())
    for batch in batched(entries, _BATCH_SIZE, strict=False):
        # One call for a whole batch is several times as fast as one for each word.
        forms, lemmas = (casefold_word("\n".join(column)) for column in zip(*batch, strict=True))
        columns = (text.split("\n") for text in (get_lookup_key(forms), forms, lemmas))
        for key, form, lemma in zip(*columns, strict=True):
            if key in text_keys:
                pairs_by_key[key].add((form, lemma))
    accents = detect_omitted_accents({word: pairs_by_key[key] for word, key in keys.items()})
    written_count = sum(strip_optional_marks(word) != word for word in keys)
    listed_count = sum(
        any(strip_optional_marks(form) != form for form, _ in pairs)
        for pairs in pairs_by_key.values()
    )
    if listed_count > 2 * written_count:
        return lambda form: strip_accents(strip_optional_marks(form), accents)
    return (lambda form: strip_accents(form, accents)) if accents else None


def _count_accents(words: Iterable[str]) -> Counter[str]:
    return Counter(accent for word in words for accent in find_accents(word))
