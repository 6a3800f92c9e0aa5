"""Measure the validity of contrastive pairs against gold trees, and print a sample.

Usage: python benchmarks/pair_validity.py DATA [--sample] [--languages fr de es]
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path

import conllu
from conllu import Token, TokenList

from morphdata.files.text import read_lines
from morphdata.lexicon.index import LexiconIndex
from morphoscope.contrast.grammar.pairs import CATEGORIES, make_pairs
from morphoscope.contrast.types import Pair

LANGUAGES = {
    "fr": ("French", "lexicon-fr/lefff-3.4.mlex.gz"),
    "de": ("German", "lexicon-de/deu.tsv.gz"),
    "es": ("Spanish", "lexicon-es/es.tsv.gz"),
}
SEED, SAMPLE_PER_TEXT = 1, 50
# For each relation: the features to compare, and the tags of the analyses to consider.
CHECKED_FEATURES = {
    "subject-verb": (("person", "number"), ("VERB",)),
    "determiner-noun": (("gender", "number", "case"), ("DET", "ADJ")),
    "adjective-noun": (("gender", "number", "case"), ("DET", "ADJ", "VERB")),
    "tense": (("tense", "mood"), ("VERB",)),
}


def read_trees(data: Path, name: str, code: str) -> list[TokenList]:
    path = data / "ud" / f"{name}-PUD" / f"{code}_pud-ud-test.conllu.gz"
    return conllu.parse("\n".join(read_lines(path)))


def iterate_surface_tokens(tree: TokenList) -> Iterator[tuple[int, int, list[Token]]]:
    """Yield each surface token's start, end and syntactic words. A contraction has two."""
    text, end, last = tree.metadata["text"], 0, 0
    words = {token["id"]: token for token in tree}
    for token in tree:
        index = token["id"]
        first, mark, final = index if isinstance(index, tuple) else (index, "-", index)
        if mark == "-" and first > last:
            start = text.index(token["form"], end)
            end, last = start + len(token["form"]), final
            yield start, end, [words[word_id] for word_id in range(first, final + 1)]


def find_gold_words(tree: TokenList, pair: Pair) -> tuple[Token | None, list[Token]]:
    """Return the changed word, and all words that are spelled like its controller."""
    letters = enumerate(zip_longest(pair.reference, pair.contrastive))
    first_difference = next(index for index, (expected, actual) in letters if expected != actual)
    word, controllers = None, []
    for start, end, words in iterate_surface_tokens(tree):
        surface_form = pair.reference[start:end]
        if surface_form == pair.word and start <= first_difference <= end:
            word = words[-1]
        elif pair.controller and surface_form.strip("-") == pair.controller.strip("-"):
            controllers.append(words[-1])
    return word, controllers


def is_related(tree: TokenList, relation: str, word: Token, controller: Token) -> bool:
    words = {token["id"]: token for token in tree}

    def follow_relations(token: Token, *relations: str) -> Token:
        while token["deprel"].partition(":")[0] in relations:
            token = words[token["head"]]
        return token

    controller = follow_relations(controller, "flat")
    if relation == "determiner-noun":
        return bool(word["head"] == controller["id"])
    if relation == "adjective-noun" and follow_relations(word, "conj")["head"] == controller["id"]:
        return True
    predicate = follow_relations(word, "aux", "cop")
    if relation == "adjective-noun":
        predicate = follow_relations(predicate, "xcomp")
    if predicate["deprel"] == "acl:relcl" and predicate["head"] == controller["id"]:
        return True
    is_subject = controller["deprel"].startswith(("nsubj", "expl"))
    return is_subject and controller["head"] == predicate["id"]


def get_features(token: Token) -> dict[str, str]:
    return {name.lower(): value for name, value in (token["feats"] or {}).items()}


def has_compatible_analysis(
    lexicon: LexiconIndex, form: str, relation: str, gold: Mapping[str, str]
) -> bool:
    """A feature that the lexicon or the tree leaves out counts against the pair."""
    features, tags = CHECKED_FEATURES[relation]
    for analysis in (analysis for entry in lexicon.analyze(form) for analysis in entry.analyses):
        is_finite = analysis.features.get("verbform") == "Fin"
        if analysis.tag in tags and is_finite == (tags == ("VERB",)):
            shared = [name for name in features if name in gold and name in analysis.features]
            if all(
                set(gold[name].split(",")) & set(analysis.features[name].split(","))
                for name in shared
            ):
                return True
    return False


def evaluate_pair(lexicon: LexiconIndex, tree: TokenList, pair: Pair) -> tuple[bool, bool]:
    """Whether the tree has the relation, and whether the changed form is ruled out as well."""
    relation = pair.category.split()[0]
    word, controllers = find_gold_words(tree, pair)
    if word is None:
        return False, False
    gold = get_features(word)
    if relation == "tense":
        has_relation = word["upos"] in ("VERB", "AUX") and "mood" in gold
    else:
        related = [other for other in controllers if is_related(tree, relation, word, other)]
        has_relation = bool(related)
        gold = (get_features(related[0]) if related else {}) | gold
    return has_relation, has_relation and not has_compatible_analysis(
        lexicon, pair.changed or "", relation, gold
    )


def print_gold_check(lexicon: LexiconIndex, trees: list[TokenList], pairs: list[Pair]) -> None:
    counts, related, valid = Counter[str](), Counter[str](), Counter[str]()
    for pair in pairs:
        has_relation, is_valid = evaluate_pair(lexicon, trees[(pair.line or 0) - 1], pair)
        for name in (pair.category, "all"):
            counts[name] += 1
            related[name] += has_relation
            valid[name] += is_valid
    print(f"{'category':24}{'pairs':>7}{'relation':>10}{'and form':>10}")
    for name in (*CATEGORIES, "all"):
        if count := counts[name]:
            print(f"{name:24}{count:7}{related[name] / count:10.1%}{valid[name] / count:10.1%}")


def print_sample(pairs: list[Pair]) -> None:
    for pair in random.Random(SEED).sample(pairs, SAMPLE_PER_TEXT):
        print(f"{pair.category}: {pair.word} > {pair.changed} ({pair.controller})")
        print(f"  {pair.source}\n  {pair.contrastive}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", action="store_true", help="print 100 pairs a language")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    options = parser.parse_args()
    english = {
        tree.metadata["sent_id"]: tree.metadata["text"]
        for tree in read_trees(options.data, "English", "en")
    }
    for code in options.languages:
        name, lexicon = LANGUAGES[code][0], options.data / LANGUAGES[code][1]
        trees = read_trees(options.data, name, code)
        source = [english[tree.metadata["sent_id"]] for tree in trees]
        start = time.perf_counter()
        pairs = make_pairs(source, [tree.metadata["text"] for tree in trees], lexicon, code)
        distant = sum((pair.distance or 0) > 1 for pair in pairs) / len(pairs)
        seconds = time.perf_counter() - start
        print(f"\n{name} PUD: {len(pairs):,} pairs in {seconds:.1f} s, {distant:.0%} at a distance")
        print_gold_check(LexiconIndex(lexicon), trees, pairs)
        if options.sample:
            tatoeba = options.data / f"tatoeba-en{code}"
            print_sample(pairs)
            texts = tatoeba / "test.en.gz", tatoeba / f"test.{code}.gz"
            print_sample(make_pairs(*texts, lexicon, code))


if __name__ == "__main__":
    main()
