"""fairseq's own architectures, trained for one update without the plugin."""

from tests.helpers.commands import run_command

SIZE_OPTIONS = "--encoder-embed-dim 8 --decoder-embed-dim 8 --encoder-layers 2 --decoder-layers 2"
TRANSFORMER = (
    f"--arch transformer {SIZE_OPTIONS} --encoder-ffn-embed-dim 12 --decoder-ffn-embed-dim 12 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --max-source-positions 40"
)
ARCHITECTURES = {
    "lstm": f"--arch lstm {SIZE_OPTIONS} --encoder-bidirectional --decoder-out-embed-dim 6 "
    "-s fr -t it",
    "transformer": f"{TRANSFORMER} --encoder-normalize-before -s fr -t it",
    "multilingual": f"{TRANSFORMER} --task translation_multi_simple_epoch --lang-pairs fr-it,fr-en "
    "--encoder-langtok tgt --decoder-langtok --source-dict {0}/dict.fr.txt "
    "--target-dict {0}/dict.it.txt",
}


def train_stock_models(architectures, data_bin, output_directory):
    common_options = "--cpu --num-workers 0 --optimizer adam --max-tokens 300 --max-update 1"
    # fairseq's prefetching thread can abort the process as it exits.
    common_options += " --data-buffer-size 0"
    common_options += " --required-batch-size-multiple 1 --disable-validation --save-dir"
    for name, options in architectures.items():
        run_command(
            "fairseq-train",
            data_bin,
            options.format(data_bin),
            common_options,
            output_directory / name,
        )
    return {name: output_directory / name / "checkpoint_last.pt" for name in architectures}
