"""Print the directory to pass to fairseq as `--user-dir`."""

from pathlib import Path

print(Path(__file__).resolve().parent)
