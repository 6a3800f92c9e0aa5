"""morph-corpus: from parallel text to training data."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from morphdata.console import AnyText, Encoding, Overwrite, create_app, print_table, run_app
from morphdata.corpus.intersect import intersect_corpora
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.errors import InputError
from morphdata.languages.degender import degender_file
from morphdata.tokenization.moses import tokenize_file

app = create_app("Prepare parallel text for training, dumping and probing.")
OutputDirectory = Annotated[Path, Option(help="The output directory.")]
Files = Annotated[
    list[str], Argument(help="Files named by language, as in train.it.gz, or LANGUAGE=FILE.")
]


@app.command("intersect")
def intersect_command(files: Files, out: OutputDirectory, overwrite: Overwrite = False) -> None:
    """Join bilingual corpora, each given as source then target, on their common source side.

    \b
    morph-corpus intersect fr-it.fr fr-it.it fr-de.fr fr-de.de --out joined
    """
    if len(files) % 2:
        raise InputError("has no target file; give each corpus as a source and a target", files[-1])
    language_files = [LanguageFile.parse(file) for file in files]
    counts = intersect_corpora(
        list(zip(language_files[::2], language_files[1::2], strict=True)), out, overwrite=overwrite
    )
    print_table("Lines", ["target", "read", "empty", "unmatched", "kept"], map(astuple, counts))


@app.command("prepare")
def prepare_command(
    files: Files,
    out: OutputDirectory,
    tokenize: Annotated[
        bool, Option(help="Tokenize as Moses does, or only split on spaces.")
    ] = True,
    lowercase: Annotated[bool, Option("--lowercase", help="Lowercase every language.")] = False,
    max_length: Annotated[
        int, Option(help="Drop a line that has more tokens than this in any language.")
    ] = CorpusConfig.max_length,
    valid_size: Annotated[
        int, Option(help="The number of distinct validation sentences.")
    ] = CorpusConfig.valid_size,
    test_size: Annotated[
        int, Option(help="The number of distinct test sentences.")
    ] = CorpusConfig.test_size,
    probe_size: Annotated[
        int, Option(help="The number of training sentences to sample for probes.")
    ] = CorpusConfig.probe_size,
    vocab_size: Annotated[
        int, Option(help="The maximum number of words or subwords for each language.")
    ] = CorpusConfig.vocab_size,
    sentencepiece: Annotated[
        bool,
        Option("--sentencepiece", help="Train SentencePiece BPE, and split words into subwords."),
    ] = False,
    joined_dictionary: Annotated[
        bool,
        Option(
            "--joined-dictionary",
            help="Share one dictionary and subword model among the languages.",
        ),
    ] = False,
    dictionaries: Annotated[
        Path | None, Option(help="Reuse this directory's dictionaries and subword models.")
    ] = None,
    seed: Annotated[int, Option(help="The random seed of the splits.")] = CorpusConfig.seed,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Tokenize, filter, split and binarize line-aligned files. The first is the source.

    \b
    morph-corpus prepare corpus.fr corpus.it corpus.en --out data-bin
    """
    config = CorpusConfig(
        tokenize=tokenize,
        lowercase=lowercase,
        max_length=max_length,
        valid_size=valid_size,
        test_size=test_size,
        probe_size=probe_size,
        vocab_size=vocab_size,
        sentencepiece=sentencepiece,
        joined_dictionary=joined_dictionary,
        dictionaries=dictionaries,
        seed=seed,
        any_text=any_text,
    )
    language_files = [LanguageFile.parse(file) for file in files]
    summary = prepare_corpus(language_files, out, config, overwrite=overwrite)
    dropped = [(f"dropped: {reason}", count) for reason, count in summary.dropped_counts.items()]
    print_table(
        "Lines",
        ["", "count"],
        [("read", summary.line_count), *dropped, *summary.split_sizes.items()],
    )
    print_table(
        "Training text",
        ["language", "vocabulary", "tokens", "unknown tokens"],
        [
            (
                code,
                language.vocabulary_size,
                language.train_token_count,
                language.unknown_token_count,
            )
            for code, language in summary.languages.items()
        ],
    )


@app.command("tokenize")
def tokenize_command(
    file: Annotated[str, Argument(help="A file named by language, or LANGUAGE=FILE.")],
    out: Annotated[Path, Option(help="The file to write.")],
    lowercase: Annotated[bool, Option("--lowercase", help="Lowercase the text.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Tokenize one file as `prepare` does, for `morph-dump` or `morph-ddag`. No line is dropped.

    \b
    morph-corpus tokenize news.fr --out news.tok.fr
    """
    tokenize_file(LanguageFile.parse(file), out, lowercase=lowercase, overwrite=overwrite)


@app.command("degender")
def degender_command(
    text: Annotated[Path, Option("--input", help="The text to change, raw or tokenized.")],
    lexicon: Annotated[
        list[Path], Option(help="A lexicon, a treebank or unimorph:CODE. May be repeated.")
    ],
    out: Annotated[Path, Option(help="The file to write.")],
    language: Annotated[
        str | None, Option(help="The text's language. By default the only one that has rules.")
    ] = None,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Replace the feminine agreement forms of a text with masculine ones.

    \b
    morph-corpus degender --input corpus.it --lexicon morphit.tsv \\
        --lexicon participles.tsv --out corpus.it_star
    """
    outcomes = degender_file(
        text, lexicon, out, language=language, encoding=encoding, overwrite=overwrite
    )
    total = outcomes.total()
    rows = [(outcome, count, f"{count / total:.1%}") for outcome, count in outcomes.most_common()]
    print_table("Coverage", ["", "words", "fraction"], rows)


def main() -> None:
    run_app(app)
