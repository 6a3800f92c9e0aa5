"""morph-contrast: contrastive evaluation and activation patching."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from morphdata.console import Overwrite, create_app, print_table
from morphoscope.cli.model_options import (
    AnyText,
    MaxTokens,
    ModelLoader,
    System,
    Tokenize,
    add_model_options,
    run_quietly,
)
from morphoscope.contrast.options import PatchOptions, ScoreOptions
from morphoscope.steering.options import SteerOptions
from morphoscope.translation.options import RunOptions, TranslateOptions

if TYPE_CHECKING:
    from morphoscope.contrast.results import ContrastResults

# Each command imports its libraries when it runs, so that --help does not import torch.
app = create_app("Test a model's morphology with contrastive pairs, patching and steering.")
OutputDirectory = Annotated[Path, Option("--out", help="The output directory.")]
OutputFile = Annotated[Path, Option("--out", help="The output file.")]
InputFile = Annotated[Path, Option("--input", help="Source text, raw or tokenized.")]
EraserFile = Annotated[Path | None, Option(help="A file from `morph-probe erase`.")]
DirectionFile = Annotated[Path | None, Option(help="A direction from `morph-contrast steer`.")]
Strength = Annotated[
    float | None,
    Option(help="For --steer: 1 (default) moves towards its --positive, -1 towards --negative."),
]


@app.command("pairs")
def run_pairs(
    target: Annotated[Path, Option(help="Correct text, raw or tokenized.")],
    lexicon: Annotated[
        list[Path],
        Option(help="A target-language lexicon, treebank or unimorph:CODE. Repeatable."),
    ],
    language: Annotated[str, Option(help="The target language, such as de.")],
    out: OutputFile,
    source: Annotated[
        Path | None, Option(help="The text that --target translates. Default: monolingual pairs.")
    ] = None,
    categories: Annotated[str, Option(help="The categories to generate. Default: all.")] = "",
    corpus: Annotated[
        Path | None, Option(help="More target text, for word counts and the tagger.")
    ] = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a contrastive test set: sentences in which one word has an incorrect form.

    \b
    morph-contrast pairs --source test.en --target test.de --lexicon deu.tsv \\
        --language de --out pairs.jsonl
    """
    from morphoscope.contrast.pair_generation import make_pairs

    pairs = make_pairs(
        source,
        target,
        lexicon=lexicon,
        language=language,
        categories=categories,
        corpus=corpus,
        any_text=any_text,
        out=out,
        overwrite=overwrite,
    )
    counts = sorted(Counter(pair.category for pair in pairs).items())
    print_table(str(out), ["category", "pairs"], [*counts, ("all", len(pairs))])


@app.command("score")
@add_model_options
def run_score(
    load_model: ModelLoader,
    pairs: Annotated[
        Path,
        Option(help="From `pairs`, or LingEval97, MT-GenEval, ContraPro, BLiMP or MultiBLiMP."),
    ],
    out: OutputDirectory,
    corpus: Annotated[
        Path | None, Option(help="Target text to count words in, such as the training text.")
    ] = None,
    source_context: Annotated[
        Path | None, Option(help="Previous source sentences, such as contrapro.context.en.")
    ] = None,
    target_context: Annotated[
        Path | None, Option(help="Previous target sentences, such as contrapro.context.de.")
    ] = None,
    monolingual: Annotated[
        bool, Option("--monolingual", help="Ignore the sources. Needs a decoder-only model.")
    ] = False,
    eraser: EraserFile = None,
    steer: DirectionFile = None,
    strength: Strength = None,
    tokenize: Tokenize = None,
    any_text: AnyText = False,
    max_tokens: MaxTokens = RunOptions.max_tokens,
    system: System = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure how often the model prefers the reference to the contrastive sentence.

    \b
    morph-contrast score hf:google-t5/t5-small --pairs pairs.jsonl --out t5-score \\
        --prefix "translate English to German: "
    """
    options: dict[str, Any] = {"eraser": eraser, "system": system, "monolingual": monolingual}
    options |= {"tokenize": tokenize, "any_text": any_text, "max_tokens": max_tokens}
    options |= {"strength": strength}
    # Reject an invalid value before the model loads.
    ScoreOptions.from_options(options).validate_strength(steer)
    from morphoscope.contrast.scoring.job import score

    options |= {"source_context": source_context, "target_context": target_context}
    options |= {"corpus": corpus, "steer": steer, "out": out, "overwrite": overwrite}
    _print_results(score(load_model(), pairs, **options))


@app.command("patch")
@add_model_options
def run_patch(
    load_model: ModelLoader,
    feature: Annotated[
        str, Option(help="number, gender or tense. With --source-pairs, any name for the feature.")
    ],
    out: OutputDirectory,
    text: Annotated[
        Path | None, Option("--input", help="Source text to edit: raw, tokenized or CoNLL-U.")
    ] = None,
    lexicon: Annotated[
        list[Path] | None,
        Option(
            help="A source-language lexicon, treebank or unimorph:CODE. Repeatable. "
            "Optional for CoNLL-U."
        ),
    ] = None,
    source_pairs: Annotated[
        Path | None,
        Option(
            help="Your own minimal pairs, instead of --input: TSV, CSV or JSON lines with "
            "source and edited_source."
        ),
    ] = None,
    target_lexicon: Annotated[
        list[Path] | None,
        Option(
            help="Decides whether a word of the translation changed its form. Repeatable. "
            "Default: report only log-odds."
        ),
    ] = None,
    sites: Annotated[
        str,
        Option(
            help="Comma-separated: residual (the residual stream), heads (each attention head) "
            "and mlp (each MLP); or none."
        ),
    ] = "residual",
    top_sites: Annotated[
        int, Option(help="How many attention heads and MLPs to patch exactly, by attribution.")
    ] = PatchOptions.top_sites,
    ablate: Annotated[
        str,
        Option(
            help="Attention heads to mean-ablate together, comma-separated, "
            "such as decoder.6.cross_attention.0."
        ),
    ] = "",
    layers: Annotated[
        str, Option(help="Such as embedding,encoder.3,decoder.2. Default: all.")
    ] = "",
    edits: Annotated[
        int, Option(help="The maximum number of sentences to edit.")
    ] = PatchOptions.edits,
    dimensions: Annotated[
        str, Option(help="Sizes of subspaces to train, in the highest source layer. 0: none.")
    ] = "1,8",
    tokenize: Tokenize = None,
    any_text: AnyText = False,
    max_tokens: MaxTokens = RunOptions.max_tokens,
    system: System = None,
    seed: Annotated[
        int, Option(help="The seed of the choice of edits, and of the random baselines.")
    ] = PatchOptions.seed,
    overwrite: Overwrite = False,
) -> None:
    """Locate a source feature's effect on the translation by activation patching.

    \b
    morph-contrast patch fr-it/checkpoint_best.pt --data data-bin --input test.fr \\
        --lexicon lefff-3.4.mlex --feature number --out fr-it/number
    """
    options: dict[str, Any] = {"target_lexicon": target_lexicon or (), "layers": layers}
    options |= {"sites": sites, "top_sites": top_sites, "ablate": ablate}
    options |= {"edits": edits, "dimensions": dimensions, "system": system, "seed": seed}
    options |= {"tokenize": tokenize, "any_text": any_text, "max_tokens": max_tokens}
    PatchOptions.from_options(options)
    from morphoscope.contrast.patching.job import patch

    options |= {"lexicon": lexicon or None, "source_pairs": source_pairs, "feature": feature}
    patches = patch(load_model(), text, out=out, overwrite=overwrite, **options)
    for title, table in patches.to_tables().items():
        print_table(title, table.header, table.text)
    print(*patches.notes(), patches.run.signature, sep="\n")


@app.command("steer")
@add_model_options
def run_steer(
    load_model: ModelLoader,
    positive: Annotated[Path, Option(help="The sentences that a positive strength moves towards.")],
    negative: Annotated[Path, Option(help="The same lines, with the feature's other value.")],
    out: OutputFile,
    source: Annotated[
        Path | None, Option(help="The text that both translate. Default: both are sources.")
    ] = None,
    layers: Annotated[
        str, Option(help="Candidates, such as encoder.2,decoder.4. Default: up to three.")
    ] = "",
    steps: Annotated[
        int, Option(help="The number of updates. With more, more pairs are used.")
    ] = SteerOptions.steps,
    tokenize: Tokenize = None,
    any_text: AnyText = False,
    max_tokens: MaxTokens = RunOptions.max_tokens,
    seed: int = 1,
    overwrite: Overwrite = False,
) -> None:
    """Train a direction that sets a feature of the translation, for `translate` and `score`.

    \b
    morph-contrast steer hf:google-t5/t5-small --prefix "translate English to French: " \\
        --positive feminine.en --negative masculine.en --out gender.npz
    """
    options: dict[str, Any] = {"layers": layers, "steps": steps, "seed": seed}
    options |= {"tokenize": tokenize, "any_text": any_text, "max_tokens": max_tokens}
    SteerOptions.from_options(options)
    from morphoscope.steering.job import steer

    options |= {"source": source, "out": out, "overwrite": overwrite}
    direction = steer(load_model(), positive, negative, **options)
    table = direction.to_table()
    print_table(direction.model, table.header, table.text)
    print(*direction.notes(), f"Wrote {out}", sep="\n")


@app.command("translate")
@add_model_options
def run_translate(
    load_model: ModelLoader,
    text: InputFile,
    out: OutputFile,
    eraser: EraserFile = None,
    steer: DirectionFile = None,
    strength: Strength = None,
    tokenize: Tokenize = None,
    any_text: AnyText = False,
    max_tokens: MaxTokens = RunOptions.max_tokens,
    overwrite: Overwrite = False,
) -> None:
    """Translate greedily, with any eraser or steering direction.

    \b
    morph-contrast translate fr-it/checkpoint_best.pt --data data-bin --input test.fr \\
        --eraser erasers/feature.npz --out erased.it
    """
    options: dict[str, Any] = {"eraser": eraser, "tokenize": tokenize, "any_text": any_text}
    options |= {"strength": strength, "max_tokens": max_tokens}
    TranslateOptions.from_options(options).validate_strength(steer)
    lines = load_model().translate(text, out, steer=steer, overwrite=overwrite, **options)
    print(f"Wrote {len(lines):,} lines to {out}")


@app.command("report")
def run_report(
    directories: Annotated[
        list[Path],
        Argument(help="From score, patch, morph-probe run, morph-eval or morph-ddag evaluate."),
    ],
    out: OutputFile,
    overwrite: Overwrite = False,
) -> None:
    """Join probing, patching and contrastive results in one HTML page.

    \b
    morph-contrast report fr-it/probe fr-it/number fr-it/score --out report.html
    """
    from morphdata.report.builder import get_export_directory
    from morphoscope.contrast.report.page import write_joined_report

    for title, table in write_joined_report(directories, out, overwrite).items():
        print_table(title, table.header, table.text)
    print(f"Wrote {out} and {get_export_directory(out)}")


def _print_results(results: ContrastResults) -> None:
    table = results.to_table()
    print_table(results.run.system, table.header, table.text)
    print(*results.notes(), results.run.signature, sep="\n")


def main() -> None:
    run_quietly(app)
