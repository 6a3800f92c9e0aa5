"""Compare KenLM's scores of a system's exported language models with the system's own.

python -m benchmarks.kenlm_scores SYSTEM PYTHON

PYTHON is an interpreter with the `kenlm` package, which does not build on 3.14.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import morphoscope as ms
from ddag_morph.ngram.language_model import LOW_BITS
from ddag_morph.ngram.vocabulary import RESERVED, UNKNOWN

KENLM_SCRIPT = "import kenlm, sys; print(list(map(kenlm.Model(sys.argv[1]).score, sys.stdin)))"


def sample_line(model, rng):
    """Concatenate an observed N-gram of each order, so that every back-off path is exercised."""
    word_ids = []
    for node in rng.integers(model.order_offsets[:-1], model.order_offsets[1:])[::-1]:
        while node:
            word_ids.append(int(model.keys[node] & LOW_BITS))
            node = model.keys[node] >> 32
    return [word_id for word_id in word_ids[::-1] if word_id >= len(RESERVED)]


translator, rng = ms.Translator.load(sys.argv[1]), np.random.default_rng(0)
with tempfile.TemporaryDirectory() as directory:
    translator.export(directory)
    for name, model in translator.system.components.language_models.items():
        words = translator.get_arpa_names(name)
        lines = [sample_line(model, rng) + [UNKNOWN] * (index % 2) for index in range(1000)]
        text = "".join(" ".join(words[word_id] for word_id in line) + "\n" for line in lines)
        command = [sys.argv[2], "-c", KENLM_SCRIPT, Path(directory, f"{name}.arpa")]
        expected = json.loads(subprocess.check_output(command, input=text, encoding="utf-8"))
        actual = np.array([model.score_line(line) for line in lines]) / np.log(10)
        max_difference = abs(actual - expected).max()
        print(f"{name}: {len(lines):,} log10 scores differ by {max_difference:.0e} at most")
