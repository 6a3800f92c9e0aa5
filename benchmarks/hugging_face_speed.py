"""`morph-dump hf:NAME` against a plain batched transformers loop, as whole commands.

python -m benchmarks.hugging_face_speed TOKENIZED_TEXT MODEL... [--rounds 3]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import compare_commands
from morphdata.console import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    word_count = len(options.text.read_text("utf-8").split())
    script = Path(__file__).with_name("plain_transformers.py")
    for name in options.models:
        with tempfile.TemporaryDirectory() as directory:
            baseline_command = ["python", script, name, options.text, f"{directory}/states.npy"]
            dump_command = ["morph-dump", f"hf:{name}", "--input", options.text, "--no-tokenize"]
            commands = {
                "plain loop": baseline_command,
                "sorted by length": [*baseline_command, "--sorted"],
                "morph-dump": [*dump_command, "--out", f"{directory}/dump", "--overwrite"],
            }
            speeds = compare_commands(
                commands, lambda run: word_count / run.seconds, options.rounds
            )
        rows = [[system, *speed.format_cells()] for system, speed in speeds.items()]
        print_table(name, ["system", "words/s", "ratio", "peak GB"], rows)


if __name__ == "__main__":
    main()
