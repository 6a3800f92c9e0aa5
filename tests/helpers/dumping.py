"""Write a dump in the test's process, and read its vectors."""

from fairseq import checkpoint_utils

import fairseq_plugins  # noqa: F401 (registers the plugin's tasks and models)
import morphoscope as ms
from morphdata.dump import Dump
from tests.helpers.commands import write_text_file

TEXT = [
    "mota motb motc motd mote motf",
    "",
    "été",
    "l' <pad> </s> <2it> a\u00a0b c\u2028d \u200b motb",
    "motj moti",
    "mota motb motc motd mote motg",
]


LOAD_OPTIONS = {"source_lang", "target_lang", "untrained", "seed"}


def read_vectors(directory):
    dump = Dump(directory)
    return {name: dump[name] for name in dump}


def dump_vectors(checkpoint, data, directory, text=TEXT, **options):
    source = write_text_file(directory.with_suffix(".txt"), text)
    model = ms.load(
        checkpoint, data=data, **{name: options.pop(name) for name in LOAD_OPTIONS & options.keys()}
    )
    model.dump(source, directory, **options)
    return read_vectors(directory)


def load_fairseq_model(checkpoint, **overrides):
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)], overrides)
    return model.eval(), task
