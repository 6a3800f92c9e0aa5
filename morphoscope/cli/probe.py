"""morph-probe: from dumps to results and a report."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from morphdata.annotation import Lexicon
from morphdata.console import (
    AnyText,
    Encoding,
    Overwrite,
    create_app,
    create_choice_option,
    print_table,
    run_app,
)
from morphdata.errors import InputError
from morphdata.options import split_commas
from probing.api import create_label_source
from probing.api import probe as probe_dump
from probing.settings import DEFAULT_JOB_COUNT, ProbeType, Settings, SplitUnit
from probing.tables import create_word_count_table
from probing.transfer import probe_transfer
from probing.transfer.folds import DEFAULT_FOLD_COUNT

# The other commands import their libraries when they run, which keeps the start of `run` fast.
app = create_app("Probe dumps for morphological features.")
OutputDirectory = Annotated[Path, Option("--out", help="The directory to write.")]
OutputFile = Annotated[Path, Option("--out", help="The file to write.")]
Layers = Annotated[str, Option(help="The layers to use, separated by commas. Default: all.")]
Lexicons = Annotated[
    list[Path] | None,
    Option(help="A lexicon, a CoNLL-U treebank or unimorph:CODE. May be repeated."),
]
LabelTable = Annotated[
    Path | None, Option(help="A table of labels, with the column `word` and one for each feature.")
]
Tagger = Annotated[
    str | None, Option(help="`builtin` or a spaCy model, to select among the lexicon's analyses.")
]
Conllu = Annotated[
    Path | None,
    Option(help="DUMP's sentences in CoNLL-U: its labels or, with --lexicon, its tags."),
]
TokenLabelFile = Annotated[Path | None, Option(help="A NeuroX label file for DUMP's sentences.")]
TestLabelFile = Annotated[
    Path | None, Option(help="The corresponding file for the sentences of --test.")
]
WordClasses = Annotated[
    str, Option(help="The word classes to label, such as NOUN,ADJ. Default: by feature.")
]
Classes = Annotated[
    str, Option(help="The classes to probe, such as singular,plural. Default: all large enough.")
]
MergeClasses = Annotated[str, Option(help="Classes to rename, such as Ptan=plural,Dual=plural.")]
Seed = Annotated[int, Option(help="The seed of the splits.")]


@app.command("run")
def run_command(
    dump: Annotated[Path, Argument(help="The dump, or the series of dumps, to train on.")],
    out: OutputDirectory,
    test: Annotated[
        Path | None,
        Option(help="The dump to test on. Default: DUMP. For another language, use `transfer`."),
    ] = None,
    lexicon: Lexicons = None,
    encoding: Encoding = "utf-8",
    labels: LabelTable = None,
    tagger: Tagger = None,
    conllu: Conllu = None,
    test_conllu: TestLabelFile = None,
    token_labels: TokenLabelFile = None,
    test_token_labels: TestLabelFile = None,
    features: Annotated[
        str,
        Option(help="The features to probe. Default: those of gender,number,tense with labels."),
    ] = "",
    word_classes: WordClasses = "",
    classes: Classes = "",
    merge_classes: MergeClasses = "",
    layers: Layers = "",
    probe: Annotated[
        str,
        create_choice_option(ProbeType, "Logistic regression, or an MLP with 100 hidden units."),
    ] = Settings.probe,
    c: Annotated[
        float | None,
        Option(
            "--c",
            help="Fit an unweighted probe with this inverse L2 strength. Bisazza and Tump (2018) "
            "use 1. Default: a balanced probe with a tuned C.",
        ),
    ] = None,
    controls: Annotated[
        str, Option(help="The control tasks: none, or any of shuffled,dummy,overlap,code.")
    ] = ",".join(Settings.controls),
    top_units: Annotated[
        str, Option(help="Also probe only the k most important dimensions, for k such as 5,20,100.")
    ] = "",
    splits: Annotated[
        int, Option(help="The number of train-test splits of the vocabulary.")
    ] = Settings.splits,
    split_by: Annotated[
        str,
        create_choice_option(SplitUnit, "The unit that is never in both training and test data."),
    ] = Settings.split_by,
    seed: Seed = Settings.seed,
    scores: Annotated[
        Path | None, Option(help="A JSON file from sacreBLEU, whose score the report shows.")
    ] = None,
    system: Annotated[
        str | None, Option(help="The name in results and reports. Default: the dump's.")
    ] = None,
    jobs: Annotated[
        int, Option(help="The number of parallel jobs, of up to 1.5 GB each.")
    ] = DEFAULT_JOB_COUNT,
    device: Annotated[
        str | None, Option(help="A torch device, such as cpu. Default: a GPU if there is one.")
    ] = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit one probe per feature, layer and vocabulary split.

    \b
    morph-probe run fr-it/dump-probe --test fr-it/dump-test \\
        --lexicon lefff-3.4.mlex --out fr-it/probe
    """
    results = probe_dump(**locals())  # Each option is the keyword of the same name.
    table = create_word_count_table(results.run)
    print_table("Training words", table.header, table.text)
    table = results.to_table()
    print_table(results.run.system, table.header, table.text)
    for note in results.notes():
        print(note)
    print("score: accuracy with each class, and each word type in it, counted equally.")
    print("p: against chance, resampling word types; not corrected for several tests.")
    if "overlap" in controls:
        print("With overlap, test words also occur in training. That demonstrates a leak.")
    print(results.run.signature)


@app.command("transfer")
def transfer_command(
    dumps: Annotated[
        list[str], Argument(help="LANGUAGE=DUMP for two or more languages, from one model.")
    ],
    out: OutputDirectory,
    conllu: Annotated[
        list[str] | None, Option(help="LANGUAGE=FILE: that dump's sentences in CoNLL-U. Repeat it.")
    ] = None,
    lexicon: Annotated[
        list[str] | None, Option(help="LANGUAGE=LEXICON: that language's lexicon. Repeat it.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option(help="LANGUAGE=FILE: a table of words and labels. Repeat it.")
    ] = None,
    train: Annotated[str, Option(help="The languages to train on, such as fr. Default: all.")] = "",
    features: Annotated[
        str,
        Option(help="The features to probe. Default: those of gender,number,tense with labels."),
    ] = "",
    word_classes: WordClasses = "",
    classes: Annotated[str, Option(help="Default: those that all languages have.")] = "",
    merge_classes: MergeClasses = "",
    layers: Layers = "",
    probe: Annotated[
        str,
        create_choice_option(ProbeType, "Logistic regression, or an MLP with 100 hidden units."),
    ] = Settings.probe,
    c: Annotated[float | None, Option("--c", help="As for `run`.")] = None,
    folds: Annotated[
        int, Option(help="The folds of words, and of sentences. Its square is the probe count.")
    ] = DEFAULT_FOLD_COUNT,
    split_by: Annotated[
        str, create_choice_option(SplitUnit, "The unit that is never both trained and tested on.")
    ] = Settings.split_by,
    seed: Seed = Settings.seed,
    system: Annotated[str | None, Option(help="Default: the first dump's own name.")] = None,
    jobs: Annotated[
        int, Option(help="The number of parallel jobs, of up to 1.5 GB each.")
    ] = DEFAULT_JOB_COUNT,
    device: Annotated[
        str | None, Option(help="A torch device, such as cpu. Default: a GPU if there is one.")
    ] = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Train probes on each language, and test them on every word of each language.

    \b
    morph-probe transfer fr=dump-fr de=dump-de \\
        --conllu fr=fr.conllu --conllu de=de.conllu --out transfer
    """
    arguments = dict(locals())
    for name in ("dumps", "conllu", "lexicon", "labels"):
        arguments[name] = _parse_assignments(arguments[name] or [], name)
    results = probe_transfer(**arguments)
    table = results.to_table()
    print_table(f"{results.system}: {results.top_layer}", table.header, table.text)
    print(*results.notes(), results.signature, sep="\n")


def _parse_assignments(items: list[str], name: str) -> dict[str, Any]:
    """Parse `LANGUAGE=PATH` items. A language may have several lexicons."""
    paths = defaultdict[str, list[Path]](list)
    flag = "each dump" if name == "dumps" else f"--{name}"
    for item in items:
        language, _, path = item.partition("=")
        if not (language and path):
            raise InputError(f"{flag} takes LANGUAGE=PATH, such as fr={item}, not {item!r}")
        if language in paths and name != "lexicon":
            raise InputError(f"{flag} needs a distinct language, but {language} is repeated")
        paths[language].append(Path(path).expanduser())
    return {key: value if name == "lexicon" else value[0] for key, value in paths.items()}


@app.command("report")
def report_command(
    directories: Annotated[list[Path], Argument(help="Directories that `morph-probe run` wrote.")],
    out: OutputFile,
    overwrite: Overwrite = False,
) -> None:
    """Compare systems in one HTML page that works offline, with its figures and tables as files.

    \b
    morph-probe report fr-it/probe fr-en/probe --out report.html
    """
    from morphdata.report.builder import get_export_directory
    from probing.report import write_report

    write_report(directories, out, overwrite=overwrite)
    print(f"Wrote {out} and {get_export_directory(out)}")


@app.command("erase")
def erase_command(
    dump: Annotated[Path, Argument(help="A dump of the encoder.")],
    feature: Annotated[str, Option(help="The feature to erase.")],
    out: OutputDirectory,
    lexicon: Lexicons = None,
    encoding: Encoding = "utf-8",
    labels: LabelTable = None,
    tagger: Tagger = None,
    conllu: Conllu = None,
    token_labels: TokenLabelFile = None,
    word_classes: WordClasses = "",
    classes: Classes = "",
    merge_classes: MergeClasses = "",
    layer: Annotated[
        str | None,
        Option(help="Default: the top layer; for a decoder-only model's source, the middle one."),
    ] = None,
    seed: Seed = Settings.seed,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit an eraser and two controls for --eraser, and probe the erased states.

    \b
    morph-probe erase fr-it/dump-probe --lexicon lefff-3.4.mlex --feature gender --out erasers
    """
    from probing.erasure import fit_erasers

    opened_lexicon = Lexicon(lexicon, encoding, any_text=any_text) if lexicon else None
    label_source = create_label_source(opened_lexicon, labels, conllu, token_labels, tagger)
    table = fit_erasers(
        dump,
        label_source,
        feature,
        out,
        layer=layer,
        word_classes=split_commas(word_classes),
        classes=split_commas(classes),
        merge_classes=split_commas(merge_classes),
        seed=seed,
        overwrite=overwrite,
    )
    print_table(
        "New probes, on words that the erasers were not fitted on", table.header, table.text
    )


@app.command("compare")
def compare_command(
    outputs: Annotated[list[Path], Argument(help="Translations; the first is the baseline.")],
    reference: Annotated[Path, Option(help="The reference, tokenized like the outputs.")],
    out: OutputFile,
    lexicon: Lexicons = None,
    encoding: Encoding = "utf-8",
    features: Annotated[str, Option(help="The features to score.")] = "gender,number",
    language: Annotated[
        str, Option(help="The language, such as it. Default: identified from the text.")
    ] = "",
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Compare translations by BLEU, and by inflection accuracy.

    \b
    morph-probe compare plain.it erased.it --reference test.it \\
        --lexicon morphit.tsv --out effect.csv
    """
    from morphoscope.evaluation.comparison import compare_translations

    opened_lexicon = Lexicon(lexicon, encoding, any_text=any_text) if lexicon else None
    table = compare_translations(
        reference,
        outputs,
        out,
        opened_lexicon,
        features,
        language=language,
        any_text=any_text,
        overwrite=overwrite,
    )
    print_table(str(out), table.header, table.text)


@app.command("to-neurox")
def to_neurox_command(
    dump: Annotated[Path, Argument(help="The dump to convert.")],
    out: OutputFile,
    layers: Layers = "",
    overwrite: Overwrite = False,
) -> None:
    """Write a dump as NeuroX's HDF5 activations.

    \b
    morph-probe to-neurox fr-it/dump-test --out activations.hdf5
    """
    from morphdata.dump.neurox import export_neurox

    layer_names = export_neurox(dump, out, split_commas(layers), overwrite=overwrite)
    print(f"Wrote {out}: {', '.join(layer_names)}")


@app.command("from-neurox")
def from_neurox_command(
    activations: Annotated[Path, Argument(help="An HDF5 file from NeuroX.")],
    out: OutputDirectory,
    overwrite: Overwrite = False,
) -> None:
    """Write NeuroX's HDF5 activations as a dump.

    \b
    morph-probe from-neurox activations.hdf5 --out dump
    """
    from morphdata.dump.neurox import import_neurox

    print(f"Wrote {out}: {', '.join(import_neurox(activations, out, overwrite=overwrite))}")


def main() -> None:
    run_app(app)
