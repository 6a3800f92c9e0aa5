"""A synthetic language with three genders and three cases, and a synthetic source for it."""

import random

from tests.helpers.commands import write_text_file

GENDERS = {"MASC": "o", "FEM": "a", "NEUT": "u"}
NUMBERS, CASES = {"SG": "", "PL": "k"}, {"NOM": "", "ACC": "n", "DAT": "mi"}
PERSONS = {"1": "am", "3": "et"}
NOUNS = {"lupor": "MASC", "kanit": "MASC", "selv": "FEM", "fontan": "FEM", "templ": "NEUT"}
ADJECTIVES, VERBS = ["grand", "parv", "alb"], ["dorn", "vidal"]
SOURCE_WORDS = {word: word[::-1] + "sh" for word in (*NOUNS, *ADJECTIVES, *VERBS)}


def _inflect_modifier(stem, gender, number, case):
    return stem + GENDERS[gender] + NUMBERS[number] + CASES[case]


def _inflect_noun(stem, number, case):
    return stem + "e" + NUMBERS[number] + CASES[case]


def generate_lexicon_rows():
    """Yield UniMorph rows."""
    for number in NUMBERS:
        for case in CASES:
            for stem, gender in NOUNS.items():
                yield f"{stem}e\t{_inflect_noun(stem, number, case)}\tN;{gender};{case};{number}"
            for stem, tag in {"t": "DET", **dict.fromkeys(ADJECTIVES, "ADJ")}.items():
                for gender in GENDERS:
                    form = _inflect_modifier(stem, gender, number, case)
                    yield f"{stem}o\t{form}\t{tag};{gender};{case};{number}"
        for stem in VERBS:
            for person, ending in PERSONS.items():
                yield f"{stem}ir\t{stem}{ending}{NUMBERS[number]}\tV;IND;PRS;{person};{number}"


def _generate_phrase(rng, case):
    stem, number = rng.choice(list(NOUNS)), rng.choice(list(NUMBERS))
    adjectives = rng.sample(ADJECTIVES, rng.randrange(3))
    words = [_inflect_modifier(word, NOUNS[stem], number, case) for word in ("t", *adjectives)]
    source = [SOURCE_WORDS[word] for word in (stem, *adjectives)]
    source[0] += "lar" * (number == "PL")
    return " ".join(source), " ".join([*words, _inflect_noun(stem, number, case)]), number


def _generate_pair(rng):
    (source, subject, number), verb = _generate_phrase(rng, "NOM"), rng.choice(VERBS)
    direct_object, indirect_object = _generate_phrase(rng, "ACC"), _generate_phrase(rng, "DAT")
    count = rng.randrange(10**6)
    source += f" {SOURCE_WORDS[verb]} {direct_object[0]} ga {indirect_object[0]}, {count}."
    target = (
        f"{subject} {verb}et{NUMBERS[number]} {direct_object[1]} zu {indirect_object[1]}, {count}."
    )
    return source.capitalize(), target.capitalize()


def generate_pairs(line_count, seed):
    rng = random.Random(seed)
    return list(map(list, zip(*(_generate_pair(rng) for _ in range(line_count)), strict=True)))


def write_lexicon(directory):
    return write_text_file(directory / "lexicon.tsv", generate_lexicon_rows())
