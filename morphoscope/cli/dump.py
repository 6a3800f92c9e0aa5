"""morph-dump: dump one vector for each word of a text."""

from pathlib import Path
from typing import Annotated

from typer import Option

from morphdata.console import Overwrite, create_app, create_choice_option, print_table
from morphdata.errors import InputError
from morphoscope.cli.model_options import (
    AnyText,
    MaxTokens,
    ModelLoader,
    System,
    Tokenize,
    add_model_options,
    run_quietly,
)
from morphoscope.dumping.options import DumpConfig, Pooling, StoredType

app = create_app()


@app.command()
@add_model_options
def dump_command(
    load_model: ModelLoader,
    text: Annotated[
        Path | None, Option("--input", help="The text to dump: raw, tokenized or CoNLL-U.")
    ] = None,
    out: Annotated[Path | None, Option(help="The output directory.")] = None,
    target: Annotated[
        Path | None, Option(help="A translation of --input, whose decoder states are dumped too.")
    ] = None,
    target_out: Annotated[Path | None, Option(help="The output directory for --target.")] = None,
    tokenize: Tokenize = None,
    layers: Annotated[
        str, Option(help="The layers to dump, such as embedding,encoder.3. Default: all.")
    ] = "",
    is_listing: Annotated[
        bool, Option("--list-layers", help="List the model's layers, and dump nothing.")
    ] = False,
    pooling: Annotated[
        str, create_choice_option(Pooling, "How a word's subword states become one vector.")
    ] = DumpConfig.pooling,
    dtype: Annotated[
        str, create_choice_option(StoredType, "The data type of the stored vectors.")
    ] = DumpConfig.dtype,
    max_tokens: MaxTokens = DumpConfig.max_tokens,
    num_shards: Annotated[int | None, Option(help="Split the lines into this many shards.")] = None,
    shard_id: Annotated[int | None, Option(help="The index of the shard to dump, from 0.")] = None,
    system: System = None,
    any_text: AnyText = False,
    overwrite: Overwrite = False,
) -> None:
    """Store a model's hidden states for each word of a text.

    \b
    morph-dump fr-it/checkpoint_best.pt --data data-bin \\
        --input data-bin/text/test.fr --out fr-it/dump-test
    morph-dump hf:FacebookAI/xlm-roberta-base --input test.fr --out xlmr
    """
    if (target is None) != (target_out is None):
        raise InputError("--target and --target-out require each other; pass both or neither")
    if not is_listing and (text is None or out is None):
        raise InputError("pass --input and --out, or --list-layers")
    options: dict[str, object] = {
        "layers": layers,
        "pooling": pooling,
        "dtype": dtype,
        "tokenize": tokenize,
    }
    options |= {"any_text": any_text, "max_tokens": max_tokens, "system": system}
    options |= {"num_shards": num_shards, "shard_id": shard_id}
    config = DumpConfig.from_options(options)  # Validated before the model is loaded.
    adapter = load_model().adapter
    # Deferred, so that --help does not import torch.
    from morphoscope.dumping.job import dump_texts
    from morphoscope.models.submodules import list_layers

    if is_listing:
        print_table(adapter.name, ["layer", "dumped"], list_layers(adapter))
        return
    texts, output_directories = (
        list(filter(None, [text, target])),
        list(filter(None, [out, target_out])),
    )
    for result in dump_texts(adapter, texts, output_directories, config, overwrite):
        print(
            f"{result.dump.directory}: {result.word_count:,} words in {result.line_count:,} lines, "
            f"{result.unknown_count / max(result.word_count, 1):.1%} unknown to the model; "
            f"layers {', '.join(result.dump.layer_names)}"
        )


def main() -> None:
    run_quietly(app)
