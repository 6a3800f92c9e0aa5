"""`make bench`: lazy_lstm against fairseq's own LSTM, through the real commands."""

import re
import tempfile
import timeit
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from typer import Argument, Option

from benchmarks.fairseq_runs import (
    ADAM,
    PLUGIN,
    ROOT,
    SAMPLE,
    STOCK,
    Case,
    compute_training_rate,
    fill_dictionaries,
    parse_records,
    validate_same_training,
)
from benchmarks.measure import Command, Measurement, Speed, compare_commands, measure_command
from benchmarks.stock_layout import convert_to_stock_checkpoint
from fairseq_plugins.kernels.onednn.matmul import multiply, pack_weight
from fairseq_plugins.kernels.precision import supports_bfloat16
from fairseq_plugins.models.allocator import keep_freed_memory
from morphdata.console import create_app, print_table, run_app
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.dump import Dump
from morphdata.files.text import read_lines
from morphdata.options import split_commas

COMMON = ["--cpu", "--required-batch-size-multiple", 1]
EOS = 2
HEADER = ["", "words/s", "against stock (range)", "peak GB"]


class CPUBenchmark:
    def __init__(
        self, case: Case, files: list[LanguageFile], max_length: int, scale: float, directory: Path
    ):
        self.case, self.directory, self.data = case, directory, directory / "data"
        self.log_interval = ceil(scale * case.scale_count(3))
        settings = CorpusConfig(
            valid_size=300,
            test_size=ceil(scale * case.scale_count(200)),
            probe_size=ceil(scale * 10_000),
            vocab_size=case.vocabulary,
            max_length=max_length,
        )
        summary = prepare_corpus(files, self.data, settings)
        source, target = summary.languages.values()
        self.source_per_target = source.train_token_count / target.train_token_count
        self.text = self.data / "text" / f"probe.{files[0].language}"
        fill_dictionaries(self.data, case.vocabulary)

    def build_training_commands(self, updates: int, lr: float = 1e-3) -> dict[str, Command]:
        train = ["fairseq-train", self.data, *COMMON, *ADAM, *self.case.build_flags(), "--lr", lr]
        train += ["--max-update", updates, "--save-dir", self.directory]
        commands = {
            "stock, fp32": [*train, *STOCK, "--arch", "lstm"],
            "stock, cast to bf16": [*train, *STOCK, "--arch", "lstm_bf16"],
            "lazy_lstm, fp32": [*train, *PLUGIN, "--arch", "lazy_lstm", "--precision", "fp32"],
            "lazy_lstm, bf16": [*train, *PLUGIN, "--arch", "lazy_lstm", "--precision", "bf16"],
        }
        return {name: command for name, command in commands.items() if _is_native(name)}

    def measure_train(self, rounds: int) -> None:
        interval = self.log_interval
        log_options = ["--no-save", "--disable-validation", "--log-interval", interval]
        commands = {
            name: [*command, *log_options]
            for name, command in self.build_training_commands(3 * interval).items()
        }
        speeds = compare_commands(commands, compute_training_rate, rounds)
        parameter_count = validate_same_training([speed.last_output for speed in speeds.values()])
        rows = []
        for name, speed in speeds.items():
            dtype = torch.bfloat16 if "bf16" in name else torch.float32
            flops = speed.per_second * self._count_flops_per_word()
            rows.append([name, *speed.format_cells(), _format_peak_fraction(flops, dtype)])
        print_table(f"fairseq-train, {parameter_count} parameters", [*HEADER, "of the peak"], rows)

    def _count_flops_per_word(self) -> float:
        """Return the FLOPs of one target word's products, forward and backward, without padding."""
        layers, square = self.case.layers, self.case.hidden_size**2
        encoder = (6 * layers + 2) * square * self.source_per_target
        return 6 * (
            encoder + (8 * layers + 5) * square + self.case.vocabulary * self.case.hidden_size
        )

    def create_checkpoints(self) -> tuple[Path, Path]:
        """Return a stock and a `lazy_lstm` checkpoint with equal weights, for equal searches."""
        stock, lazy = self.directory / "stock.pt", self.directory / "lazy.pt"
        if not lazy.exists():
            saving = ["--disable-validation", "--no-save-optimizer-state", "--no-epoch-checkpoints"]
            measure_command([*self.build_training_commands(1)["lazy_lstm, fp32"], *saving])
            (self.directory / "checkpoint_last.pt").rename(lazy)
            state = torch.load(lazy)
            # A barely trained model would stop at once. This one runs to the length limit.
            state["model"]["decoder.output.bias"][EOS] = -30
            torch.save(state, lazy)
            convert_to_stock_checkpoint(lazy, stock)
        return stock, lazy

    def measure_generate(self, rounds: int) -> None:
        stock, lazy = self.create_checkpoints()
        search = ["fairseq-generate", self.data, *COMMON, "--beam", 5, "--max-tokens", 2000]
        search += ["--max-len-a", 1, "--max-len-b", 0]
        commands = {
            "stock": [*search, *STOCK, "--path", stock],
            "lazy_lstm": [*search, *PLUGIN, "--path", lazy],
        }
        for precision in filter(_is_native, ("bf16", "int8")):
            override = ["--model-overrides", {"precision": precision}]
            commands[f"lazy_lstm, {precision}"] = [*commands["lazy_lstm"], *override]
        speeds = compare_commands(commands, _compute_generation_rate, rounds)
        expected, actual, *_ = (
            re.findall(r"^H-.*\t(.*)$", speed.last_output, re.M) for speed in speeds.values()
        )
        same_count = sum(left == right for left, right in zip(expected, actual, strict=True))
        _print_speeds(
            f"fairseq-generate, beam 5; in fp32, {same_count} of {len(actual)} are identical",
            speeds,
        )

    def measure_dump(self, rounds: int) -> None:
        stock, lazy = self.create_checkpoints()
        array_path, dump_directory = self.directory / "top.npy", self.directory / "dump"
        layer = f"encoder.{self.case.layers}"
        dump = ["morph-dump", lazy, "--data", self.data, "--input", self.text, "--cpu"]
        script = ROOT / "benchmarks" / "stock_dump.py"
        commands = {
            "stock": ["python", script, stock, self.text, array_path],
            "morph-dump": [*dump, "--layers", layer, "--out", dump_directory, "--overwrite"],
        }
        word_count = sum(len(line.split()) for line in read_lines(self.text))
        speeds = compare_commands(commands, lambda result: word_count / result.seconds, rounds)
        rows = np.arange(0, word_count, 97)
        actual = Dump(dump_directory).open_layer(layer).read_rows(rows)
        max_error = np.abs(actual - np.load(array_path, mmap_mode="r")[rows]).max()
        # The stock encoder's arithmetic. morph-dump skips part of the first layer's.
        flops_per_word = 2 * 6 * self.case.layers * self.case.hidden_size**2
        table = []
        for name, speed in speeds.items():
            fraction = _format_peak_fraction(speed.per_second * flops_per_word, torch.float32)
            table.append([name, *speed.format_cells(), fraction])
        title = f"Dumping {layer} for {word_count:,} words; the vectors differ by {max_error:.0e}"
        print_table(title, [*HEADER, "of the peak"], table)

    def measure_perplexity(self, updates: int) -> None:
        rows = []
        for name, command in self.build_training_commands(updates).items():
            if name != "stock, cast to bf16":
                result = measure_command([*command, "--no-save"])
                perplexity = parse_records(result.output, "valid")[-1]["valid_ppl"]
                rows.append([name, perplexity, f"{result.gigabytes:.2f}"])
        print_table(f"After {updates} updates", ["", "validation perplexity", "peak GB"], rows)


@cache
def _measure_peak_flops(dtype: torch.dtype) -> float:
    """Return the highest rate of a large matrix product on this CPU."""
    keep_freed_memory()
    rates = []
    for size in (2000, 2048):  # A power of two can cause cache conflicts, which lower the rate.
        matrix = torch.randn(size, size).to(dtype)
        for product in (partial(multiply, matrix, pack_weight(matrix)), partial(matrix.mm, matrix)):
            rates.append(2 * size**3 / min(timeit.repeat(product, number=1, repeat=8)))
    return max(rates)


def _format_peak_fraction(flops: float, dtype: torch.dtype) -> str:
    peak = _measure_peak_flops(dtype)
    return f"{flops / peak:.0%} of {peak / 1e9:,.0f} GFLOP/s"


def _is_native(system: str) -> bool:
    """A CPU that only emulates bf16 would take hours."""
    return supports_bfloat16(torch.device("cpu")) or "bf16" not in system


def _compute_generation_rate(result: Measurement) -> float:
    words = re.findall(r"Translated .* \(([\d,]+) tokens\)", result.output)[0]
    return int(words.replace(",", "")) / result.seconds


def _print_speeds(title: str, speeds: dict[str, Speed]) -> None:
    print_table(title, HEADER, [[name, *speed.format_cells()] for name, speed in speeds.items()])


app = create_app()


@app.command()
def main(
    files: Annotated[list[str], Argument(help="A source and a target file.")] = SAMPLE,
    cases: Annotated[
        str, Option(help="Each is LAYERSxWIDTHxVOCABULARYxMAX_TOKENS.")
    ] = "2x256x16000x2500,3x1000x30000x2500",
    jobs: Annotated[
        str, Option(help="Of train, generate, dump, perplexity.")
    ] = "train,generate,dump",
    rounds: Annotated[int, Option(min=1)] = 3,
    max_length: Annotated[int, Option(help="The longest sentence.")] = CorpusConfig.max_length,
    scale: Annotated[
        float, Option(min=0.01, help="Multiplies the numbers of timed updates and sentences.")
    ] = 1.0,
    updates: Annotated[int, Option(help="For the perplexity job.")] = 300,
) -> None:
    """Time lazy_lstm and fairseq's own LSTM in turn, on the same text, batches and cores."""
    for name in split_commas(cases):
        with tempfile.TemporaryDirectory() as directory:
            print(f"== {name}, {torch.get_num_threads()} threads", flush=True)
            parsed = [LanguageFile.parse(file) for file in files]
            benchmark = CPUBenchmark(Case.parse(name), parsed, max_length, scale, Path(directory))
            for job in split_commas(jobs):
                getattr(benchmark, f"measure_{job}")(updates if job == "perplexity" else rounds)


if __name__ == "__main__":
    run_app(app)
