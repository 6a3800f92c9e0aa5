"""Model sizes, data and log parsing for the CPU and GPU benchmarks of `lazy_lstm`."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Command, Measurement
from fairseq_plugins.models.config import PRESETS
from morphdata.files.text import read_lines, write_lines

ROOT = Path(__file__).parent.parent
SAMPLE = [str(ROOT / "examples" / "data" / f"europarl.{language}.gz") for language in ("fr", "en")]
PLUGIN = ["--user-dir", ROOT / "fairseq_plugins"]
STOCK = ["--user-dir", ROOT / "benchmarks" / "stock_baseline"]
ADAM = ["--optimizer", "adam", "--clip-norm", 5, "--log-format", "json"]


@dataclass(frozen=True)
class Case:
    layers: int
    hidden_size: int
    vocabulary: int
    max_tokens: int

    @classmethod
    def parse(cls, text: str) -> Case:
        return cls(*map(int, text.split("x")))

    def scale_count(self, count: int) -> int:
        """`count` for the paper's model, and up to eight times that for a cheaper one."""
        layers, hidden_size = PRESETS["lazy_lstm"]
        return count * max(
            1, min(8, round(layers * hidden_size / (self.layers * self.hidden_size)))
        )

    def build_flags(self) -> Command:
        size_options = [
            "encoder-embed-dim",
            "decoder-embed-dim",
            "decoder-hidden-size",
            "decoder-out-embed-dim",
        ]
        sizes = dict.fromkeys(size_options, self.hidden_size) | {
            "encoder-hidden-size": self.hidden_size // 2
        }
        sizes |= {"encoder-layers": self.layers, "decoder-layers": self.layers}
        flags = [f"--{name}={size}" for name, size in sizes.items()]
        return [*flags, "--encoder-bidirectional", "--max-tokens", self.max_tokens]


def fill_dictionaries(data_directory: Path, word_count: int) -> None:
    """Pad each dictionary to `word_count` entries, which a small text does not reach."""
    for path in data_directory.glob("dict.*.txt"):
        words = list(read_lines(path))
        write_lines(path, words + [f"unused{index} 0" for index in range(word_count - len(words))])


def parse_records(log: str, tag: str) -> list[dict[str, str]]:
    return [json.loads(record) for record in re.findall(rf"\| {tag} \| (\{{.*)", log)]


def compute_training_rate(run: Measurement) -> float:
    """Return the target words per second that fairseq logs, excluding the warm-up interval."""
    records = parse_records(run.output, "train_inner")[1:]
    words = [float(record["wpb"]) for record in records]
    return sum(words) / sum(float(record["wpb"]) / float(record["wps"]) for record in records)


def validate_same_training(logs: list[str]) -> str:
    """Return the parameter count, after checking that it and the batches are equal in all logs."""
    sizes = {re.findall(r"shared model params: ([\d,]+)", log)[0] for log in logs}
    logs = [log for log in logs if "gradient overflow" not in log]  # Such a run skips a batch.
    batches = {tuple(record["wpb"] for record in parse_records(log, "train_inner")) for log in logs}
    if len(sizes) != 1 or len(batches) != 1:
        sys.exit(f"The systems differ in parameters {sizes} or in batches {batches}")
    return sizes.pop()
