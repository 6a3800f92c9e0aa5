"""morph-ddag: simplify inflected words, restore them, and correct agreement errors."""

import sys
import traceback
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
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
from morphdata.segments.formats import FileFormat
from morphdata.style.constraints import Address, Gender, Number
from morphoscope.correction.encoders import load_pair_encoder

# The exit statuses of `correct --check`.
_FINDINGS_STATUS, _ERROR_STATUS = 1, 2

# Each command defers its imports, so that --help is fast.
app = create_app("Restore or correct a translation's inflection. Text is raw or tokenized.")
ModelOrLexicon = Annotated[Path, Argument(help="A model or, for Spanish verbs, a lexicon.")]
ModelDirectory = Annotated[Path, Argument(help="An output directory of `train`.")]
SourceText = Annotated[Path, Option("--source", help="The source text.")]
OptionalSourceText = Annotated[
    Path | None, Option("--source", help="The source text, unless --input contains it.")
]
TargetText = Annotated[Path, Option("--target", help="Its translation, not simplified.")]
InputText = Annotated[Path, Option("--input", help="Text in the model's language.")]
OutputFile = Annotated[Path, Option("--out", help="The output file.")]
OutputDirectory = Annotated[Path, Option("--out", help="The output directory.")]
Tagger = Annotated[str | None, Option(help="A spaCy model to tag words, such as es_core_news_md.")]
Conllu = Annotated[Path | None, Option(help="The translation as any tagger's CoNLL-U.")]
AddressOption = Annotated[str | None, create_choice_option(Address, "How to say `you`.")]
SpeakerOption = Annotated[str | None, create_choice_option(Gender, "The gender of `I`.")]
AddresseeOption = Annotated[str | None, create_choice_option(Gender, "The gender of `you`.")]
AddresseeNumber = Annotated[str | None, create_choice_option(Number, "The number of `you`.")]
FormatOption = Annotated[
    str | None, create_choice_option(FileFormat, "The format of --input. Default: by its suffix.")
]
ProtectedTerms = Annotated[
    Path | None, Option(help="A file of words and phrases that never change, one on each line.")
]
Alignment = Annotated[Path | None, Option(help="Pharaoh pairs, in place of the model's aligner.")]
SourceDump = Annotated[Path | None, Option(help="A dump of the source, as features.")]
TargetDump = Annotated[Path | None, Option(help="A dump of the simplified text, as features.")]
Device = Annotated[str | None, Option(help="For networks and encoder. Default: a GPU if any.")]


@app.command("simplify")
def simplify_command(
    lexicon: ModelOrLexicon,
    text: InputText,
    out: OutputFile,
    tagger: Tagger = None,
    conllu: Conllu = None,
    labels: Annotated[
        bool, Option("--labels", help="Write the words' gold classes as CoNLL-U instead.")
    ] = False,
    encoding: Encoding = "utf-8",
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Replace inflected words by placeholders: `maisons` becomes `NOUN_Fem[maison]`.

    \b
    morph-ddag simplify model --input train.fr --out train.simple.fr
    """
    from ddag_morph.pipeline.simplify import simplify_file

    tagging = TaggerConfig(tagger=tagger, conllu=conllu)
    counts = simplify_file(
        lexicon,
        text,
        out,
        tagging,
        as_labels=labels,
        encoding=encoding,
        any_text=any_text,
        overwrite=overwrite,
    )
    print_table("Simplified", ["", "count"], counts.items())


@app.command("train")
def train_command(
    target: Annotated[Path, Option(help="Correct text, or the source's translation.")],
    lexicon: Annotated[
        list[Path], Option(help="A lexicon, a CoNLL-U treebank or unimorph:CODE. May be repeated.")
    ],
    out: OutputDirectory,
    source: Annotated[
        Path | None, Option(help="The source text. Without it, only a corrector is trained.")
    ] = None,
    language: Annotated[str, Option(help="The target language, such as de.")] = "es",
    words: Annotated[
        str | None,
        Option(
            help="all, or some of verbs,nouns,adjectives,determiners,pronouns. "
            "Default: verbs with --source, and otherwise all."
        ),
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A pretrained model, such as hf:FacebookAI/xlm-roberta-base.")
    ] = None,
    max_words: Annotated[int, Option(help="Sample a longer translation down to this.")] = 8_000_000,
    corrector_words: Annotated[
        int | None,
        Option(
            help="How many words the corrector's network trains on, in all passes. Default: "
            "3,000,000. If it is given, a corrector is trained even with --no-networks."
        ),
    ] = None,
    encoder_words: Annotated[
        int, Option(help="How many words the corrector fine-tunes --encoder on.")
    ] = 150_000,
    preset: Annotated[
        str, Option(metavar="full|paper", help="paper: the method as published in 2010.")
    ] = "full",
    tagger: Tagger = None,
    conllu: Conllu = None,
    parsers: Annotated[
        str, Option(help="spaCy models for features, such as en_core_web_sm,es_core_news_md.")
    ] = "",
    alignment: Alignment = None,
    source_dump: SourceDump = None,
    target_dump: TargetDump = None,
    device: Device = None,
    layers: Annotated[str, Option(help="The dumps' layers. Default: each one's top layer.")] = "",
    sparse: Annotated[bool, Option(help="Use the features of the text, besides dumps.")] = True,
    networks: Annotated[
        bool, Option(help="Train neural networks: slower, but more accurate.")
    ] = True,
    kernel: Annotated[
        str, Option(metavar="linear|rbf|poly|sigmoid", help="The kernel of the SVMs.")
    ] = "linear",
    c: Annotated[str, Option("--c", help="One value, or several to choose from.")] = "",
    order: Annotated[str, Option(help="The DDAG's classes, such as SM,SF,PM,PF.")] = "",
    baselines: Annotated[
        bool, Option("--baselines", help="Also fit one-vs-rest and AdaBoost, for `evaluate`.")
    ] = False,
    seed: Annotated[int, Option(help="The random seed.")] = 1,
    encoding: Encoding = "utf-8",
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a corrector and, on parallel text, a model that restores inflection.

    \b
    morph-ddag train --target a.de --lexicon deu --language de --out model
    morph-ddag train --source a.en --target a.de --lexicon deu --language de --words all --out model
    """
    from ddag_morph.pipeline.settings import InflectorConfig
    from ddag_morph.pipeline.train_bundle import train_and_save
    from morphoscope.correction.options import create_corrector_options

    words = ("verbs" if source else "all") if words is None else words
    options = {"preset": preset, "sparse": sparse, "parsers": parsers, "layers": layers}
    options |= {"kernel": kernel, "c": c, "order": order, "baselines": baselines}
    options |= {"language": language, "words": words, "encoder": encoder, "max_words": max_words}
    options |= {"corrector_words": corrector_words, "encoder_words": encoder_words}
    config = InflectorConfig.from_options(options | {"seed": seed, "networks": networks})
    files = _create_optional_source(source, alignment, source_dump, target_dump, device, any_text)
    bundle = train_and_save(
        files,
        target,
        lexicon,
        out,
        config,
        TaggerConfig(tagger=tagger, conllu=conllu),
        options=create_corrector_options(device, any_text),
        encoding=encoding,
        overwrite=overwrite,
    )
    if bundle.corrector and (threshold := bundle.corrector.threshold) < 1:
        print(f"The corrector changes a word above a confidence of {threshold:.2f}")
    elif bundle.corrector:
        print("The text is too short to calibrate the corrector, so `correct` cannot be used")
    if not (model := bundle.ddag):
        print(bundle.signature)
        return
    rows = []
    for task in model.scheme.tasks:
        if classifier := model.classifiers.get(task.name):
            ddag, counts = classifier.ddag, classifier.class_counts
            labels = ddag.classes_[ddag.order_]
            classes = ", ".join(f"{task.classes[label]} {counts[label]:,}" for label in labels)
            summary = classes if len(labels) <= 8 else f"{len(labels)} classes"
            rows.append([task.name, ddag.n_features_in_, ddag.C_, summary])
    print_table(str(out), ["task", "features", "C", "classes in order, with their samples"], rows)
    print(model.signature)


@app.command("restore")
def restore_command(
    model: ModelDirectory,
    text: Annotated[Path, Option("--input", help="A simplified translation.")],
    out: OutputFile,
    source: OptionalSourceText = None,
    format: FormatOption = None,
    alignment: Alignment = None,
    source_dump: SourceDump = None,
    target_dump: TargetDump = None,
    device: Device = None,
    oracle: Annotated[
        Path | None, Option(help="For an upper bound: take a word's form from this reference.")
    ] = None,
    address: AddressOption = None,
    speaker: SpeakerOption = None,
    addressee: AddresseeOption = None,
    addressee_number: AddresseeNumber = None,
    protected_terms: ProtectedTerms = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Inflect the placeholders of a simplified translation.

    \b
    morph-ddag restore model --source test.en --input output.simple.es --out output.es
    """
    from ddag_morph.pipeline.correct import CorrectionConfig
    from ddag_morph.pipeline.report import CorrectionReport
    from ddag_morph.pipeline.restore import OUTCOMES, restore_file
    from morphdata.style import StyleConstraints
    from morphoscope.correction.options import create_corrector_options

    config = CorrectionConfig(
        style=StyleConstraints.from_arguments(locals()),
        options=create_corrector_options(device, any_text),
        protected_terms=protected_terms,
        file_format=format,  # type: ignore[arg-type]  # `read_document` validates it.
    )
    files = _create_optional_source(source, alignment, source_dump, target_dump, device, any_text)
    report = CorrectionReport()
    counts = restore_file(
        model, files, text, out, oracle=oracle, config=config, report=report, overwrite=overwrite
    )
    for line in report.format_skipped(text):
        print(line)
    print_table("Placeholders", ["", "count"], [(OUTCOMES[key], counts[key]) for key in counts])


@app.command("correct")
def correct_command(
    model: ModelDirectory,
    text: Annotated[
        Path, Option("--input", help="Inflected text, or a PO, XLIFF, TMX, JSON Lines or TSV file.")
    ],
    out: Annotated[Path | None, Option(help="The output file, in the format of --input.")] = None,
    source: OptionalSourceText = None,
    format: FormatOption = None,
    check: Annotated[
        bool,
        Option("--check", help="Only list the findings. Exit with 1 if any, and 2 on an error."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
    changes: Annotated[Path | None, Option(help="A CSV file to list each edit in.")] = None,
    min_confidence: Annotated[
        float | None, Option(help="From 0 to 1. Default: the model's threshold.")
    ] = None,
    protected_terms: ProtectedTerms = None,
    address: AddressOption = None,
    speaker: SpeakerOption = None,
    addressee: AddresseeOption = None,
    addressee_number: AddresseeNumber = None,
    tagger: Tagger = None,
    conllu: Conllu = None,
    alignment: Alignment = None,
    source_dump: SourceDump = None,
    target_dump: TargetDump = None,
    device: Device = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Correct, or only list, the agreement errors that exceed a confidence threshold.

    \b
    morph-ddag correct model --source test.en --input output.de --out fixed.de --changes edits.csv
    morph-ddag correct model --input messages.po --check
    """
    from ddag_morph.pipeline.correct import CorrectionConfig, correct_file
    from morphdata.style import StyleConstraints
    from morphoscope.correction.options import create_corrector_options

    if not (out or check):
        raise InputError("expected --out to write the corrected file, or --check to list findings")
    if as_json and not check and str(out) == "-":
        raise InputError("--json and --out - both write to standard output; give --out a path")
    if check and out:
        print(f"--check changes nothing, so --out {out} is not written", file=sys.stderr)
    config = CorrectionConfig(
        style=StyleConstraints.from_arguments(locals()),
        tagging=TaggerConfig(tagger=tagger, conllu=conllu),
        options=create_corrector_options(device, any_text),
        min_confidence=min_confidence,
        protected_terms=protected_terms,
        file_format=format,  # type: ignore[arg-type]  # `read_document` validates it.
    )
    files = _create_optional_source(source, alignment, source_dump, target_dump, device, any_text)
    report = correct_file(
        model,
        files,
        text,
        None if check else out,
        config,
        changes_path=changes,
        overwrite=overwrite,
    )
    if as_json:
        print(report.to_json())
    elif check:
        for line in (*report.format_findings(text), *report.format_skipped(text)):
            print(line)
        summary = f"Segments: {report.segment_count:,}. Findings: {len(report.findings):,}."
        print(summary, file=sys.stderr)
    else:
        for line in report.format_skipped(text):
            print(line)
        counts = {
            "segments": report.segment_count,
            "lines changed": len({finding.line for finding in report.findings}),
            "words changed": len(report.findings),
        } | ({"sentences left unchanged": len(report.skipped)} if report.skipped else {})
        print_table("Corrected", ["", "count"], counts.items())
    if check and report.findings:
        raise Exit(_FINDINGS_STATUS)


@app.command("evaluate")
def evaluate_command(
    model: ModelDirectory,
    source: SourceText,
    target: TargetText,
    out: OutputDirectory,
    gold: Annotated[
        Path | None, Option(help="CoNLL-U that fixes the words that count, and their classes.")
    ] = None,
    tagger: Tagger = None,
    conllu: Conllu = None,
    alignment: Alignment = None,
    source_dump: SourceDump = None,
    target_dump: TargetDump = None,
    device: Device = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Simplify a reference translation, restore it, and report the accuracy.

    \b
    morph-ddag evaluate model --source test.en --target test.es --out evaluation
    """
    from ddag_morph.evaluation.evaluate import REPORT_FILE, write_evaluation
    from ddag_morph.evaluation.report import print_summary

    files = _create_source(source, alignment, source_dump, target_dump, device, any_text)
    tagging = TaggerConfig(tagger=tagger, conllu=conllu)
    print_summary(
        write_evaluation(model, files, target, out, tagging, gold=gold, overwrite=overwrite)
    )
    print(f"Wrote {out / REPORT_FILE}")


@app.command("export")
def export_command(
    model: ModelDirectory,
    source: SourceText,
    target: TargetText,
    out: OutputDirectory,
    tagger: Tagger = None,
    conllu: Conllu = None,
    alignment: Alignment = None,
    source_dump: SourceDump = None,
    target_dump: TargetDump = None,
    device: Device = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the samples of parallel text in SVMlight's format, with a model's features.

    \b
    morph-ddag export model --source train.en --target train.es --out samples
    """
    from ddag_morph.evaluation.export import export_samples

    files = _create_source(source, alignment, source_dump, target_dump, device, any_text)
    tagging = TaggerConfig(tagger=tagger, conllu=conllu)
    counts = export_samples(model, files, target, out, tagging, overwrite=overwrite)
    print_table(str(out), ["file", "samples"], counts.items())


def _create_source(
    text: Path,
    alignment: Path | None,
    source_dump: Path | None,
    target_dump: Path | None,
    device: str | None,
    any_text: bool,
) -> Source:
    return Source(text, alignment, source_dump, target_dump, device, any_text, load_pair_encoder)


def _create_optional_source(
    text: Path | None,
    alignment: Path | None,
    source_dump: Path | None,
    target_dump: Path | None,
    device: str | None,
    any_text: bool,
) -> Source | None:
    if text:
        return _create_source(text, alignment, source_dump, target_dump, device, any_text)
    if alignment or source_dump or target_dump:
        raise InputError("--alignment, --source-dump and --target-dump require --source")
    return None


def main() -> None:
    if "--check" not in sys.argv:
        run_app(app)
        return
    try:
        run_app(app)
    except SystemExit as error:
        if not isinstance(error.code, str):
            raise
        print(error.code, file=sys.stderr)
        sys.exit(_ERROR_STATUS)
    except Exception:  # Python's own status, 1, would mean findings.
        traceback.print_exc()
        sys.exit(_ERROR_STATUS)
