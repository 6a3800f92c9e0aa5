"""Write a dump at each validation of `fairseq-train --dump-input`."""

from pathlib import Path
from typing import Any

from morphoscope.dumping.job import dump_texts
from morphoscope.dumping.options import DumpConfig
from morphoscope.models.config import ModelConfig
from morphoscope.models.fairseq.adapter import FairseqModel
from morphoscope.models.fairseq.tasks import describe_multitarget_task


def dump_update(
    task: Any, encoder: Any, decoder: Any, output_directory: Path, **metadata: Any
) -> None:
    model = FairseqModel(
        describe_multitarget_task(task),
        encoder,
        decoder,
        task.data_directories[0],
        ModelConfig(),
        **metadata,
    )
    options = DumpConfig(layers=task.cfg.dump_layers)
    dump_texts(model, [Path(task.cfg.dump_input)], [output_directory], options, overwrite=True)
