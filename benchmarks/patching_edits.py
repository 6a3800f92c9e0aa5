"""Count the edits that patching discards, and how the analyzer decides changed forms.

python -m benchmarks.patching_edits DATA [--translated-edits N]
"""

import argparse
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import morphoscope as ms
from benchmarks.markdown import print_markdown_table
from morphdata.annotation import Lexicon
from morphdata.files.text import Lines, read_lines
from morphoscope.contrast.grammar.edits import make_edits
from morphoscope.contrast.patching.cases import encode_edit, select_cases
from morphoscope.contrast.patching.responses import translate_cases
from morphoscope.contrast.patching.source_pairs import convert_to_edits, read_source_pairs
from morphoscope.model import get_adapter
from morphoscope.models.written_text import read_written_sentences

MODELS = {
    "hf:google-t5/t5-small": {"prefix": "translate English to German: "},
    "hf:HuggingFaceTB/SmolLM2-135M-Instruct": {"prompt": "Translate into German: {source}"},
}


def collect_edits(data: Path) -> dict[str, list]:
    """Return the edits of each text and feature."""
    edits = {}
    for name, code, lexicon in (("English", "en", None), ("French", "fr", "lefff-3.4.mlex.gz")):
        treebank = data / f"ud/{name}-PUD/{code}_pud-ud-test.conllu.gz"
        lines = list(read_written_sentences(treebank))
        lexicon_path = data / f"lexicon-{code}" / lexicon if lexicon else treebank
        for feature in ("number", "tense"):
            edits[f"{name} PUD, {feature}"] = make_edits(
                lines, lexicon_path, feature, treebank=treebank
            )
    paths = (data / f"mt-geneval/{gender}.en-de.en.gz" for gender in ("masculine", "feminine"))
    pairs = read_source_pairs(zip(*map(read_lines, paths), strict=True), "MT-GenEval")
    edits["MT-GenEval, gender"] = convert_to_edits(pairs, "gender", str.split, "MT-GenEval")
    return edits


def create_case_encoder(adapter):
    side = adapter.seq2seq.source
    encoder = adapter.create_text_encoder(side, Lines([], "text"), [])
    return lambda edit: encode_edit(encoder, side.unknown_id, lambda _: 512, edit)


def format_discards(adapter, edits) -> str:
    cases = list(map(create_case_encoder(adapter), edits))
    discarded_count = sum(isinstance(case, str) for case in cases)
    unequal_count = sum(
        any(end - start != last - first for start, end, first, last, _ in case.segments)
        for case in cases
        if not isinstance(case, str)
    )
    return f"{discarded_count / len(cases):.1%} ({unequal_count / len(cases):.0%})"


def report_decisions(adapter, edits, data: Path, edit_count: int) -> None:
    """Print each changed form, and the counts of the translations by their response."""
    short_edits = [edit for edit in edits if len(edit.words) <= 18]
    cases, _ = select_cases(short_edits, create_case_encoder(adapter), edit_count, seed=1)
    lexicon = Lexicon(data / "lexicon-de/deu.tsv.gz")
    counts = Counter()
    for edit in translate_cases(adapter, cases, "number", lexicon, 2_000)[0]:
        status = "decided" if edit.form else "undecided" if edit.changed_translation else "reworded"
        counts[status := "equal" if edit.translation == edit.edited_translation else status] += 1
        left, right = edit.translation.split(), edit.edited_translation.split()
        spans = [
            f"{' '.join(left[a:b])} > {' '.join(right[c:d])}"
            for tag, a, b, c, d in SequenceMatcher(None, left, right).get_opcodes()
            if tag != "equal"
        ]
        print(status, edit.lemma, edit.changed_value, edit.changed_form, spans)
    print(dict(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--translated-edits", type=int, default=60)
    options = parser.parse_args()
    edits = collect_edits(options.data)
    adapters = [get_adapter(ms.load(name, **settings)) for name, settings in MODELS.items()]
    rows = [
        [name, f"{len(items):,}", *(format_discards(adapter, items) for adapter in adapters)]
        for name, items in edits.items()
    ]
    print_markdown_table(["Text", "Edits", *MODELS], rows)
    if options.translated_edits:
        number_edits = edits["English PUD, number"]
        report_decisions(adapters[0], number_edits, options.data, options.translated_edits)


if __name__ == "__main__":
    main()
