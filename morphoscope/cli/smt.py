"""morph-smt: train an N-gram translation system, and translate with it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from morphdata.console import AnyText, Encoding, Overwrite, create_app, print_table, run_app
from morphdata.files.output import create_directory_atomically, create_file_atomically, write_csv
from morphdata.files.text import write_lines

# Each command defers its imports, so that --help is fast.
app = create_app("Translate with an N-gram model of bilingual tuples. Text is raw or tokenized.")
SystemDirectory = Annotated[Path, Argument(help="An output directory of `train`.")]
OutputDirectory = Annotated[Path, Option("--out", help="The output directory.")]
TagSource = Annotated[
    str | None,
    Option(help="Word classes from a lexicon, CoNLL-U or spacy:MODEL. Default: induced."),
]


@app.command("train")
def train_command(
    source: Annotated[Path, Option(help="The source text.")],
    target: Annotated[Path, Option(help="The translation of --source.")],
    out: OutputDirectory,
    valid_source: Annotated[
        Path | None, Option(help="The source text to tune on. Default: held-out pairs.")
    ] = None,
    valid_target: Annotated[Path | None, Option(help="The translation of --valid-source.")] = None,
    source_tags: TagSource = None,
    target_tags: TagSource = None,
    simplify: Annotated[
        Path | None, Option(help="Translate into the placeholders of this `morph-ddag` model.")
    ] = None,
    seed: Annotated[int, Option(help="The random seed of the split and of tuning.")] = 1,
    encoding: Encoding = "utf-8",
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a system on parallel text, and tune it.

    \b
    morph-smt train --source train.en --target train.de --out system
    """
    from ddag_morph.ngram.serialization import FILE_NAMES, save_system
    from ddag_morph.ngram.translator import Translator

    tag_paths = map(Path, filter(None, [source_tags, target_tags]))
    inputs = [source, target, valid_source, valid_target, simplify, *tag_paths]
    with create_directory_atomically(
        out, markers=FILE_NAMES, overwrite=overwrite, inputs=inputs
    ) as directory:
        system = Translator.train(
            source,
            target,
            valid_source=valid_source,
            valid_target=valid_target,
            source_tags=source_tags,
            target_tags=target_tags,
            simplify=simplify,
            seed=seed,
            encoding=encoding,
            any_text=any_text,
        ).system
        save_system(system, directory)
    print_table(str(out), ["feature", "weight"], system.weights.items())
    if scores := system.tuning_scores:
        print(f"BLEU while tuning: from {scores[0]:.1f} to {max(scores):.1f}")
    else:
        print("The text is too short to tune on, so the weights are the defaults.")
    print(system.signature)


@app.command("translate")
def translate_command(
    model: SystemDirectory,
    text: Annotated[Path, Option("--input", help="The source text.")],
    out: Annotated[Path, Option(help="The output file.")],
    beam: Annotated[int, Option(help="The beam size, for each number of translated words.")] = 30,
    n_best: Annotated[
        int | None, Option(help="Write a CSV table with this many translations of each line.")
    ] = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Translate each line.

    \b
    morph-smt translate system --input test.en --out output.de
    """
    from ddag_morph.ngram.translator import DecodingConfig, Translator

    config = DecodingConfig(beam=beam, n_best=1 if n_best is None else n_best, any_text=any_text)
    with create_file_atomically(out, overwrite=overwrite, inputs=[model, text]) as temporary_path:
        translator = Translator.load(model)
        n_best_lists = translator.iterate_n_best(text, config)
        if n_best is None:
            write_lines(temporary_path, (translations[0].text for translations in n_best_lists))
            return
        rows = (
            [line_number, rank, output, *(round(value, 4) for value in (score, *features.values()))]
            for line_number, translations in enumerate(n_best_lists, 1)
            for rank, (output, score, features) in enumerate(translations, 1)
        )
        header = ["line", "rank", "text", "score", *translator.system.weights]
        write_csv(temporary_path, header, rows)


@app.command("export")
def export_command(
    model: SystemDirectory, out: OutputDirectory, overwrite: Overwrite = False
) -> None:
    """Write the four language models as ARPA files.

    \b
    morph-smt export system --out arpa
    """
    from ddag_morph.ngram.translator import Translator

    Translator.load(model).export(out, overwrite=overwrite)


def main() -> None:
    run_app(app)
