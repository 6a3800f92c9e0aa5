"""morph-eval: from systems' output files to their morphological accuracy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from morphdata.console import AnyText, Encoding, Overwrite, create_app, print_table, run_app

app = create_app()
_MAX_COLUMN_COUNT = 4  # Of figures. More do not fit a terminal of 80 characters.


@app.command(no_args_is_help=True)
def evaluate_command(
    hypotheses: Annotated[
        list[Path], Argument(help="One output file for each system; the first is the baseline.")
    ],
    language: Annotated[str, Option(help="The language of the output, such as de.")],
    out: Annotated[Path, Option(help="The directory to write.")],
    reference: Annotated[
        list[Path] | None,
        Option(help="A reference; may be repeated. Without one, only agreement is checked."),
    ] = None,
    lexicon: Annotated[
        list[Path] | None,
        Option(help="A lexicon, a CoNLL-U treebank or unimorph:CODE. May be repeated."),
    ] = None,
    encoding: Encoding = "utf-8",
    tagger: Annotated[
        str | None, Option(help="A spaCy pipeline to tag the text with. It can replace --lexicon.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(help="More text in the language, to train the built-in tagger on.")
    ] = None,
    features: Annotated[
        str, Option(help="The features to score, such as gender,number. Default: all.")
    ] = "",
    shared_words: Annotated[
        bool, Option("--shared-words", help="Score only words that are covered for every system.")
    ] = False,
    counterfactual: Annotated[
        Path | None, Option(help="MT-GenEval: the reference of the other gender than --reference.")
    ] = None,
    counterfactual_hypothesis: Annotated[
        list[Path] | None,
        Option(help="MT-GenEval: the output for the other gender's source, once for each system."),
    ] = None,
    formal: Annotated[Path | None, Option(help="CoCoA-MT: the annotated formal reference.")] = None,
    informal: Annotated[
        Path | None, Option(help="CoCoA-MT: the annotated informal reference.")
    ] = None,
    system: Annotated[
        list[str] | None, Option(help="A name, once for each system. Default: the file's name.")
    ] = None,
    jobs: Annotated[
        int | None, Option(help="The number of processes. Default: one for each core, up to 8.")
    ] = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Score the morphology of systems' output, by feature, and compare the systems.

    \b
    morph-eval a.de b.de --reference test.de --language de \\
        --lexicon deu.tsv --lexicon de_gsd-ud-train.conllu --out evaluation
    """
    arguments = locals()  # Each option is the keyword of the same name.
    from morphoscope.evaluation.job import evaluate  # Deferred, which keeps --help fast.
    from morphoscope.evaluation.report import REPORT_FILE

    evaluation = evaluate(**arguments)
    for title, table in evaluation.create_overview_tables().items():
        if len(table.rows) <= _MAX_COLUMN_COUNT:  # Show one column for each system.
            header, *rows = zip(["", *table.header[1:]], *table.text, strict=True)
            print_table(title, header, rows)
            continue
        for start in range(1, len(table.header), _MAX_COLUMN_COUNT):
            header, *rows = (
                (row[0], *row[start : start + _MAX_COLUMN_COUNT])
                for row in [table.header, *table.text]
            )
            print_table(title, header, rows)
    print(*evaluation.notes(), *evaluation.signatures, sep="\n")
    print(f"Wrote {out}. Intervals, tests and example errors are in {out / REPORT_FILE}")


def main() -> None:
    run_app(app)
