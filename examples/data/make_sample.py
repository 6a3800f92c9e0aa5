"""Rebuild the bundled sample from the full sources (see README.md beside this file).

python examples/data/make_sample.py EUROPARL_DIRECTORY lefff-3.4.mlex.gz
"""

import sys
from pathlib import Path

from morphdata.files.text import casefold_word, read_lines, write_lines
from morphdata.tokenization.moses import MosesTokenizer

europarl_directory, lefff_path = map(Path, sys.argv[1:])
output_directory = Path(__file__).parent

for language in ("fr", "it", "en", "es"):
    paths = [europarl_directory / f"{split}.{language}.gz" for split in ("train", "test")]
    write_lines(
        output_directory / f"europarl.{language}.gz",
        (line for path in paths for line in read_lines(path)),
    )

# Keep every entry of every word in the sample, so that the sample gets the full lexicon's labels.
tokenize = MosesTokenizer("fr").split_line
types = {
    casefold_word(word)
    for line in read_lines(output_directory / "europarl.fr.gz")
    for word in tokenize(line)
}
entries = (line for line in read_lines(lefff_path) if casefold_word(line.split("\t")[0]) in types)
write_lines(output_directory / "lefff-excerpt.mlex.gz", entries)
