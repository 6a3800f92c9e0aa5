"""SIL's phrase-based system with its default settings, for `smt_speed`. It needs sil-machine[thot].

python benchmarks/thot_baseline.py TRAIN.SOURCE TRAIN.TARGET TEST.SOURCE OUT
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import machine
from machine.corpora import TextFileTextCorpus
from machine.translation.thot import ThotSmtModel, ThotSmtModelTrainer

source, target, test, output_path = sys.argv[1:]
with tempfile.TemporaryDirectory() as directory:
    empty_model = Path(machine.__path__[0], "jobs/thot/thot-new-model")
    config = shutil.copytree(empty_model, Path(directory, "model")) / "smt.cfg"
    start = time.perf_counter()
    corpus = TextFileTextCorpus(source).align_rows(TextFileTextCorpus(target))
    with ThotSmtModelTrainer("hmm", corpus, config) as trainer:
        trainer.train()
        trainer.save()
    training_end = time.perf_counter()
    with ThotSmtModel("hmm", config) as model:
        results = model.translate_batch(Path(test).read_text("utf-8").splitlines())
    Path(output_path).write_text("".join(f"{result.translation}\n" for result in results), "utf-8")
    print(
        json.dumps({"train": training_end - start, "translate": time.perf_counter() - training_end})
    )
