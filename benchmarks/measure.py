"""Measure the wall-clock time and the peak memory of commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Command = Sequence[object]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    gigabytes: float
    output: str


@dataclass(frozen=True)
class Speed:
    """Medians over the rounds. Each round's ratio is against that round's baseline."""

    per_second: float
    ratios: list[float]
    gigabytes: float
    last_output: str

    def format_cells(self) -> list[str]:
        ratio = f"{median(self.ratios):.2f}x ({min(self.ratios):.2f}-{max(self.ratios):.2f})"
        return [f"{self.per_second:,.0f}", ratio, f"{self.gigabytes:.2f}"]


def measure_command(command: Command, **environment: str) -> Measurement:
    program, *arguments = map(str, command)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [Path(sys.executable).parent / program, *arguments],
            stdout=log,
            stderr=log,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(f"{program} failed:\n{output[-3000:]}")
    return Measurement(
        seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output
    )


def compare_commands(
    commands: Mapping[str, Command], compute_rate: Callable[[Measurement], float], rounds: int
) -> dict[str, Speed]:
    """Interleave `commands`, so that all run under the same load. The first is the baseline."""
    runs: dict[str, list[Measurement]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(measure_command(command))
    baseline_rates = [compute_rate(run) for run in next(iter(runs.values()))]
    return {
        name: Speed(
            median(map(compute_rate, command_runs)),
            [
                compute_rate(run) / baseline_rate
                for run, baseline_rate in zip(command_runs, baseline_rates, strict=True)
            ],
            median(run.gigabytes for run in command_runs),
            command_runs[-1].output,
        )
        for name, command_runs in runs.items()
    }
