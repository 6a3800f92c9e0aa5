"""Derive an EAGLES lexicon for the Spanish or Italian sample from Apertium (see its README.md).

python examples/data/make_lexicon.py es|it /usr/share/apertium
"""

import re
import subprocess
import sys
from pathlib import Path

from morphdata.files.text import read_lines, write_lines
from morphdata.tokenization.moses import MosesTokenizer

output_directory, language = Path(__file__).parent, sys.argv[1]
package, analyzer, generator, output_name = {
    "es": ("apertium-eng-spa", "spa-eng", "eng-spa", "apertium-excerpt.tsv.gz"),
    "it": ("apertium-spa-ita", "ita-spa", "spa-ita", "apertium-italian.tsv.gz"),
}[language]
package_directory = Path(sys.argv[2], package)
TENSES = {"pri": "IP", "pii": "II", "ifi": "IS", "fti": "IF", "cni": "IC", "prs": "SP", "pis": "SI"}
GENDERS, NUMBERS = {"m": "M", "f": "F", "mf": "C"}, {"sg": "S", "pl": "P", "sp": "N"}
VERB_CODES = {"<inf>": "N0000", "<ger>": "G0000"}
for number in ("sg", "pl"):
    VERB_CODES |= {
        f"<pp><{gender}><{number}>": f"P00{NUMBERS[number]}{GENDERS[gender]}" for gender in "mf"
    }
    for tense, code in (TENSES | {"imp": "M0"}).items():
        VERB_CODES |= {
            f"<{tense}><p{person}><{number}>": f"{code}{person}{NUMBERS[number]}0"
            for person in "123"
        }
UNINFLECTED_CODES = {
    "adv": "RG",
    "preadv": "RG",
    "pr": "SPS00",
    "cnjcoo": "CC",
    "cnjsub": "CS",
    "cnjadv": "CS",
}


def run_transducer(option, transducer, lines):
    command = ["lt-proc", option, package_directory / transducer]
    text = "".join(f"{line}\t\n" for line in lines)  # The tab prevents multiword matches.
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return output.replace("\t", "").splitlines()


tokenize = MosesTokenizer(language).split_line
lines = read_lines(output_directory / f"europarl.{language}.gz")
tokens = {word.lower() for line in lines for word in tokenize(line)}
words = sorted(word for word in tokens if word.removesuffix("'").isalpha())
entries, verbs = set(), set()


def analyze_words(words):
    analyses = run_transducer("-a", f"{analyzer}.automorf.bin", (f"{word} ;" for word in words))
    for word, analysis in zip(words, analyses, strict=True):
        for lemma, category, other_tags in re.findall(
            r"/(\w+)<(\w+)>([^/$]*)", analysis.split("$")[0]
        ):
            # Italian's `della` inflects as its article does.
            if language == "it" and (fused := re.fullmatch(r"\+(\w+)<det>(.*)", other_tags)):
                lemma, category, other_tags = f"{lemma}_{fused[1]}", "det", fused[2]
            yield word, lemma, category, other_tags


def build_paradigm_queries(lemma, category, other_tags):
    stem = re.sub("<(m|f|mf|sg|pl|sp)>", "", other_tags)
    genders = re.findall("<(m|f|mf)>", other_tags) if category == "n" else GENDERS
    return [
        f"^{lemma}<{category}>{stem}<{gender}><{number}>$"
        for gender in genders
        for number in NUMBERS
    ]


word_analyses = set(analyze_words(words))
lemmas = {(lemma, category) for _, lemma, category, _ in word_analyses}
queries = {
    query
    for _, lemma, category, other_tags in word_analyses
    if category in ("n", "adj", "det")
    for query in build_paradigm_queries(lemma, category, other_tags)
}
generated_forms = {
    form.lstrip("~") for form in run_transducer("-g", f"{generator}.autogen.bin", sorted(queries))
}
word_analyses |= {
    analysis
    for analysis in analyze_words(sorted(filter(str.isalpha, generated_forms)))
    if analysis[1:3] in lemmas
}
for word, lemma, category, other_tags in word_analyses:
    tags = re.findall(r"<(\w+)>", other_tags)
    gender = next((GENDERS[tag] for tag in tags if tag in GENDERS), "C")
    number = next((NUMBERS[tag] for tag in tags if tag in NUMBERS), "N")
    codes = {
        "n": "NC{}000",
        "adj": "AQ0{}0",
        "det": "DI0{}0",
        "prn": "PI0{}000",
        **UNINFLECTED_CODES,
    }
    if category.startswith("vb"):
        verbs.add((lemma, category))
    elif category in codes:
        entries.add((word, lemma, codes[category].format(gender + number)))

verb_cells = [
    (lemma, category, cell)
    for lemma, category in sorted(verbs)
    if lemma != "hay"
    for cell in VERB_CODES
]
forms = run_transducer(
    "-g",
    f"{generator}.autogen.bin",
    (f"^{lemma}<{category}>{cell}$" for lemma, category, cell in verb_cells),
)
for (lemma, _, cell), form in zip(verb_cells, forms, strict=True):
    if form.isalpha():
        entries.add((form, lemma, f"VM{VERB_CODES[cell]}"))
        # Apertium generates only the subjunctive in -ra.
        if language == "es" and cell.startswith("<pis>"):
            entries.add(
                (re.sub("ra(?=(s|mos|is|n)?$)", "se", form), lemma, f"VM{VERB_CODES[cell]}")
            )
rows = sorted(entries, key=lambda entry: (entry[1], entry[2], entry[0]))
write_lines(output_directory / output_name, map("\t".join, rows))
