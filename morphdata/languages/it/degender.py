"""The first paper's IT*: Italian with masculine agreement throughout."""

from collections import Counter

import regex

from morphdata.files.text import normalize_text
from morphdata.languages.casing import match_case
from morphdata.languages.it.agreement import AgreementClassifier
from morphdata.languages.it.lexicon import ItalianLexicon

# An apostrophe after a consonant is an elision; after a vowel it closes a quotation.
_TOKEN = regex.compile(
    r"[\p{L}--ʼ](?:\p{Cf}*[[\p{L}\p{M}]--ʼ])*(?:(?<![aeiouAEIOU])['‘’ʼ])?|\d+|[^\s\p{Cf}]",
    regex.VERSION1,
)


def degender_line(lexicon: ItalianLexicon, line: str, outcome_counts: Counter[str]) -> str:
    """Return `line` with masculine agreement, and add its words to `outcome_counts`."""
    tokens = list(_TOKEN.finditer(line))
    words = [normalize_text(token[0]) for token in tokens]
    classifier = AgreementClassifier(words, lexicon)
    # Only tokenized text has a space after `l'`; in raw text an added elision joins the next word.
    is_tokenized = "' " in normalize_text(line) or line.rstrip("\r\n").endswith((" .", " ?", " !"))
    apostrophe = "’" if "’" in line else "'"
    segments, copied_end = [], 0
    for index, word in enumerate(words):
        if not word[0].isalpha():
            classifier.skip_punctuation(index)
            continue
        masculine, outcome = classifier.classify_word(index)
        outcome_counts[outcome] += 1
        if masculine is not None:
            replacement = match_case(word, masculine, "it").replace("'", apostrophe)
            start, end = tokens[index].span()
            segments += [line[copied_end:start], replacement]
            next_character = line[end : end + 1]
            if word.endswith("'") and next_character.strip():
                segments.append(" ")
            copied_end = end + (
                masculine.endswith("'") and next_character == " " and not is_tokenized
            )
    return "".join([*segments, line[copied_end:]])
