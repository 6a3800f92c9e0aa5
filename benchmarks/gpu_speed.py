"""`make test-gpu`: lazy_lstm against fairseq's LSTM with --fp16, through the real commands."""

import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache, cached_property
from itertools import cycle, islice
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
from benchmarks.measure import Command, Measurement, measure_command
from benchmarks.stock_layout import convert_to_stock_checkpoint
from morphdata.console import create_app, run_app
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.dump import Dump
from morphdata.files.text import read_lines, write_lines
from morphdata.options import split_commas

PAPER_CASE = Case(3, 1000, 30_000, 4_000)
TRAINING_CASES = "3x1000x30000x4000,3x1000x30000x16000,2x256x16000x4000,4x600x20000x6000"
DUMP_LINE_COUNT, MAX_TEST_SIZE, POLL_SECONDS = 50_000, 10_000, 0.02
# With a larger initial scale, the stock model would skip its first batches.
STOCK_TRAINING = [*STOCK, "--arch", "lstm", "--fp16", "--fp16-init-scale", 4]


def get_used_gigabytes() -> float:
    free_bytes, total_bytes = torch.cuda.mem_get_info()
    return (total_bytes - free_bytes) / 1e9


def run_on_gpu(command: Command, **environment: str) -> Measurement:
    """`gigabytes` is the peak that the driver reports, so it includes graphs and cached blocks."""
    samples = [get_used_gigabytes()]
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(measure_command, command, **environment)
        while not wait([future], POLL_SECONDS).done:
            samples.append(get_used_gigabytes())
    result = replace(future.result(), gigabytes=max(samples) - samples[0])
    if fallback := re.search(r".*slower reference backend.*", result.output):
        sys.exit(fallback[0])
    return result


def print_comparison(title: str, unit: str, rates: list[float], runs: list[Measurement]) -> None:
    """Each list has the stock system first."""
    speeds = f"{rates[0]:,.0f} and {rates[1]:,.0f} {unit}, ratio {rates[1] / rates[0]:.2f}"
    costs = " and ".join(f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB" for run in runs)
    print(f"{title}: {speeds}; whole commands {costs}", flush=True)


class GPUBenchmark:
    def __init__(self, files: list[LanguageFile], directory: Path, epoch_count: int):
        self.files, self.directory, self.epoch_count = files, directory, epoch_count
        self.prepare_data = cache(self._prepare_data)

    def _prepare_data(self, word_count: int) -> Path:
        data_directory = self.directory / f"data-{word_count}"
        test_size = min(MAX_TEST_SIZE, sum(1 for _ in read_lines(self.files[0].path)) // 5)
        settings = CorpusConfig(valid_size=500, test_size=test_size, vocab_size=word_count)
        prepare_corpus(self.files, data_directory, settings)
        fill_dictionaries(data_directory, word_count)
        return data_directory

    def build_training_command(self, case: Case) -> list[object]:
        data_directory = self.prepare_data(case.vocabulary)
        options = [*ADAM, "--lr", 1e-3, *case.build_flags(), "--distributed-world-size", 1]
        return ["fairseq-train", data_directory, *options, "--save-dir", self.directory / "model"]

    def measure_training(self, case: Case) -> None:
        interval = max(20, 400_000 // case.max_tokens)
        command = [*self.build_training_command(case), "--no-save", "--disable-validation"]
        command += ["--log-interval", interval, "--max-update", 3 * interval]
        command += ["--restore-file", "none"]
        systems = STOCK_TRAINING, [*PLUGIN, "--arch", "lazy_lstm"]
        run_on_gpu([*command, *systems[1], "--max-update", 1])  # Fills Triton's disk cache.
        runs = [run_on_gpu([*command, *system]) for system in systems]
        validate_same_training([run.output for run in runs])
        title = f"Train {case.layers} x {case.hidden_size} at {case.max_tokens} tokens"
        print_comparison(title, "words/s", list(map(compute_training_rate, runs)), runs)

    @cached_property
    def trained_run(self) -> Measurement:
        command = [*self.build_training_command(PAPER_CASE), *PLUGIN, "--arch", "lazy_lstm"]
        command += ["--max-epoch", self.epoch_count, "--save-interval", self.epoch_count]
        return run_on_gpu([*command, "--no-epoch-checkpoints", "--no-save-optimizer-state"])

    @cached_property
    def checkpoints(self) -> tuple[Path, Path]:
        """A stock and a `lazy_lstm` checkpoint with equal weights, for equal searches."""
        perplexity = parse_records(self.trained_run.output, "valid")[-1]["valid_ppl"]
        print(f"Validation perplexity after {self.epoch_count} epochs: {perplexity}")
        stock, lazy = self.directory / "stock.pt", self.directory / "model" / "checkpoint_last.pt"
        convert_to_stock_checkpoint(lazy, stock)
        return stock, lazy

    def measure_perplexity(self) -> None:
        command = [*self.build_training_command(PAPER_CASE), *PLUGIN, "--arch", "lazy_lstm"]
        command += ["--max-epoch", 1, "--no-save", "--restore-file", "none"]
        runs = run_on_gpu(command, MORPHOSCOPE_BACKEND="reference"), self.trained_run
        reference, triton = (
            float(parse_records(result.output, "valid")[0]["valid_ppl"]) for result in runs
        )
        figures = f"reference {reference}, triton {triton} ({triton / reference - 1:+.1%})"
        print(f"Validation perplexity after one epoch: {figures}", flush=True)

    def measure_translation(self) -> None:
        stock, lazy = self.checkpoints
        command = ["fairseq-generate", self.prepare_data(PAPER_CASE.vocabulary), "--beam", 5]
        command += ["--distributed-world-size", 1]
        systems = [*command, *STOCK, "--path", stock], [*command, *PLUGIN, "--path", lazy]
        for title, options in (("fp32", ["--gen-subset", "valid"]), ("fp16", ["--fp16"])):
            if title == "fp16":  # Fills Triton's disk cache.
                run_on_gpu([*systems[1], *options, "--gen-subset", "valid"])
            runs = [run_on_gpu([*system, *options]) for system in systems]
            expected, actual = (re.findall(r"^H-.*\t(.*)$", run.output, re.M) for run in runs)
            same_count = sum(left == right for left, right in zip(expected, actual, strict=True))
            print(f"Beam 5 in {title}: {same_count} of {len(actual)} translations are identical")
        rates = [float(re.findall(r"([\d.]+) sentences/s", run.output)[0]) for run in runs]
        print_comparison("Translate, by fairseq's timer", "sentences/s", rates, runs)

    def measure_dump(self) -> None:
        stock, lazy = self.checkpoints
        data_directory, layer = self.prepare_data(PAPER_CASE.vocabulary), "encoder.3"
        text, array, dump = (self.directory / name for name in ("text", "top.npy", "dump"))
        lines = read_lines(data_directory / "text" / f"train.{self.files[0].language}")
        write_lines(text, islice(cycle(lines), DUMP_LINE_COUNT))
        stock_command = ["python", ROOT / "benchmarks" / "stock_dump.py", stock, text, array]
        runs = [run_on_gpu([*stock_command, "--fp16"])]
        table = np.load(array, mmap_mode="r")
        word_count, rows = len(table), np.arange(0, len(table), 997)
        expected = table[rows]
        del table
        array.unlink()
        command = ["morph-dump", lazy, "--data", data_directory, "--input", text, "--out", dump]
        runs.append(run_on_gpu([*command, "--layers", layer]))
        error = np.abs(Dump(dump).open_layer(layer).read_rows(rows) - expected).max()
        shutil.rmtree(dump)
        title = f"Dump {word_count:,} words (largest difference {error:.0e})"
        print_comparison(title, "words/s", [word_count / run.seconds for run in runs], runs)


app = create_app()


@app.command()
def main(
    files: Annotated[list[str], Argument(help="A source and a target file.")] = SAMPLE,
    cases: Annotated[
        str, Option(help="For training. Each is LAYERSxWIDTHxVOCABULARYxMAX_TOKENS.")
    ] = TRAINING_CASES,
    jobs: Annotated[
        str, Option(help="Of perplexity, translation, dump. These use the paper's model.")
    ] = "perplexity,translation,dump",
    epochs: Annotated[int, Option(min=1, help="Of the model that translates and is dumped.")] = 4,
    directory: Annotated[Path | None, Option(help="Keep the data and the model here.")] = None,
) -> None:
    """Time fairseq's own LSTM and then lazy_lstm, on the same text, batches and GPU."""
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; stock, then lazy_lstm")
    with tempfile.TemporaryDirectory() as temporary_directory:
        parsed_files = list(map(LanguageFile.parse, files))
        benchmark = GPUBenchmark(parsed_files, directory or Path(temporary_directory), epochs)
        for case in split_commas(cases):
            benchmark.measure_training(Case.parse(case))
        for job in split_commas(jobs):
            getattr(benchmark, f"measure_{job}")()


if __name__ == "__main__":
    run_app(app)
