"""`morph-probe run` against scikit-learn, and on a dump that is many times as large.

python -m benchmarks.probe_speed DUMP TEST_DUMP LEXICON [--c 1] [--solver NAME] [--copies 10]

scikit-learn fits each split separately, so --baseline-splits times only some and extrapolates.
"""

import json
import resource
import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.measure import measure_command
from probing.results import Results

MEMORY_LIMIT_BYTES = 4 * 10**9


def compare_with_scikit_learn(arguments, measurement, scratch_directory):
    inputs = [
        arguments.dump,
        arguments.test,
        arguments.lexicon,
        scratch_directory / "baseline.json",
    ]
    split_count = arguments.baseline_splits or arguments.splits
    choices = [arguments.solver, arguments.c or "search", split_count]
    baseline = measure_command(["python", "-m", "benchmarks.probe_baseline", *inputs, *choices])
    fits = {
        (fit.layer, fit.feature, fit.control, fit.split): fit
        for fit in Results.read(scratch_directory / "o").fits
    }
    pairs = [(fits[tuple(key)], reference) for key, reference in json.loads(inputs[-1].read_text())]
    print(
        f"scikit-learn, {split_count} splits: {baseline.seconds:.1f} s, {baseline.gigabytes:.2f} GB"
    )
    split_seconds = sum(reference["seconds"] for _, reference in pairs) / split_count
    total_seconds = baseline.seconds + (arguments.splits - split_count) * split_seconds
    if split_count != arguments.splits:
        print(f"extrapolated to {arguments.splits} splits: {total_seconds:.1f} s")
    print(f"ratio: {total_seconds / measurement.seconds:.1f}")
    for layer in dict.fromkeys(fit.layer for fit, _ in pairs):
        seconds = sum(reference["seconds"] for fit, reference in pairs if fit.layer == layer)
        print(f"on {layer}: {seconds:.1f} s")
    differences = [abs(fit.accuracy - reference["accuracy"]) * 100 for fit, reference in pairs]
    large_count = sum(difference > 0.2 for difference in differences)
    print(
        f"{len(pairs)} fits; accuracy difference in points: {max(differences):.3f} at most, "
        f"{sum(differences) / len(differences):.3f} on average, over 0.2 in {large_count}"
    )
    if arguments.c:
        excess = [fit.objective / reference["objective"] - 1 for fit, reference in pairs]
        print(f"objective over scikit-learn's, minus 1: {min(excess):.1e} to {max(excess):.1e}")
    else:
        equal_count = sum(abs(fit.c / reference["c"] - 1) < 0.01 for fit, reference in pairs)
        print(f"same C: {equal_count}")


def main():
    parser = ArgumentParser(description=__doc__)
    for name in ("dump", "test", "lexicon"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--c", help="default: search for C")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--baseline-splits", type=int, help="default: --splits")
    parser.add_argument("--solver", default="newton-cg")
    parser.add_argument("--copies", type=int, help="repeat DUMP as shards, under a 4 GB cap")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        scratch_directory, dump = Path(directory), arguments.dump
        if arguments.copies:
            dump = scratch_directory / "large"
            for index in range(arguments.copies):
                shutil.copytree(arguments.dump, dump / f"shard-{index}-of-{arguments.copies}")
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
        command = [
            "morph-probe",
            "run",
            dump,
            "--test",
            arguments.test,
            "--splits",
            arguments.splits,
        ]
        command += ["--lexicon", arguments.lexicon, "--out", scratch_directory / "o"]
        measurement = measure_command(command + (["--c", arguments.c] if arguments.c else []))
        print(
            f"morph-probe: {measurement.seconds:.1f} s, {measurement.gigabytes:.2f} GB", flush=True
        )
        if not arguments.copies:
            compare_with_scikit_learn(arguments, measurement, scratch_directory)


if __name__ == "__main__":
    main()
