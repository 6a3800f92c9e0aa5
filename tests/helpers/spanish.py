"""A toy English-Spanish corpus in which the subject determines every verb form."""

import random

from ddag_morph.english_spanish.conjugation import (
    CELLS,
    NUMBER_GENDER,
    PERSON_NUMBER,
    get_regular_form,
)
from tests.helpers.commands import write_text_file

VERBS = {"apoyar": "support", "comprar": "buy", "vender": "sell", "recibir": "receive"}
NOUNS = {"libro": "book", "coche": "car", "mesa": "table", "silla": "chair"}
PRONOUNS = ["I", "thou", "he", "we", "ye", "they"]
SER = ["soy", "eres", "es", "somos", "sois", "son"]


def generate_lexicon_rows():
    for lemma in VERBS:
        for tense, index in CELLS:
            endings = {"P0": f"0{NUMBER_GENDER[index % 4]}", "N0": "000", "G0": "000"}
            code = tense.replace("SS", "SI") + endings.get(tense, f"{PERSON_NUMBER[index]}0")
            if (tense, index) != ("M0", 0):
                yield f"{get_regular_form(lemma, (tense, index))}\t{lemma}\tVM{code}"
    yield from (f"{form}\tser\tVSIP{name}0" for form, name in zip(SER, PERSON_NUMBER, strict=True))
    for noun in NOUNS:
        gender = "MF"[noun.endswith("a")]
        yield from (f"{noun}\t{noun}\tNC{gender}S000", f"{noun}s\t{noun}\tNC{gender}P000")


def _generate_pair(rng, corruption_rng=None):
    """`corruption_rng` draws the Spanish verbs' classes at random, and changes nothing else."""

    def generate_noun_phrase():
        noun, plural = rng.choice(list(NOUNS)), rng.randrange(2)
        class_index = 2 * plural + noun.endswith("a")
        article, ending = ["el", "la", "los", "las"][class_index], "s" * plural
        return f"the {NOUNS[noun]}{ending}", f"{article} {noun}{ending}", class_index

    def select_class(gold_class, class_count):
        return corruption_rng.randrange(class_count) if corruption_rng else gold_class

    lemma, person, number = rng.choice(list(VERBS)), rng.randrange(6), rng.randrange(10**6)
    english, spanish, class_index = generate_noun_phrase()
    if rng.random() < 0.6:
        verb = get_regular_form(lemma, ("IF", select_class(person, 6))).capitalize()
        return (
            f"{PRONOUNS[person]} will {VERBS[lemma]} {english} in {number} .",
            f"{verb} {spanish} en {number} .",
        )
    copula, participle = (
        SER[select_class(5 if class_index > 1 else 2, 6)],
        get_regular_form(lemma, ("P0", select_class(class_index, 4))),
    )
    english += f" {'are' if class_index > 1 else 'is'} {VERBS[lemma]}ed in {number} ."
    return english, f"{spanish} {copula} {participle} en {number} ."


def write_toy_corpus(stem, line_count, seed, misinflect=False):
    rng, other_rng = random.Random(seed), random.Random(1) if misinflect else None
    sides = zip(*(_generate_pair(rng, other_rng) for _ in range(line_count)), strict=True)
    return [
        write_text_file(stem.with_suffix(suffix), side)
        for suffix, side in zip((".en", ".es"), sides, strict=True)
    ]
