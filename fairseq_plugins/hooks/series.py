"""Dumps of one text during training: a directory `update-N` for each validation."""

from copy import deepcopy
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils

from ..errors import UsageError


class DumpSeries:
    def __init__(self, task: Any):
        if not (task.cfg.dump_input and task.cfg.dump_dir):
            missing_flag = "--dump-dir" if task.cfg.dump_input else "--dump-input"
            raise UsageError(f"{missing_flag} is missing; pass both --dump-input and --dump-dir")
        if not (matches := entry_points(group="fairseq_plugins", name="dump_update")):
            raise UsageError("--dump-input needs morphoscope installed, on Python 3.14 or later")
        self._task, self._directory = task, Path(task.cfg.dump_dir)
        self._last_update: int | None = None
        self._entry_point = next(iter(matches))

    def dump_initial_model(self, model: Any) -> None:
        """Dump update 0. A resumed run does not call this."""
        if self._last_update is None and any(self._directory.glob("update-[1-9]*")):
            message = "holds the dumps of an earlier training; resume it, or change --dump-dir"
            raise UsageError(f"{self._directory}: {message}")
        self.dump_model(model, 0, None)

    def dump_model(self, model: Any, update: int, loss: float | None) -> None:
        """Only rank 0 writes, once for each update, so the first validation set gives the loss."""
        is_new, self._last_update = update != self._last_update, update
        if not is_new or distributed_utils.get_global_rank():
            return
        devices = [torch.cuda.current_device()] if next(model.parameters()).is_cuda else []
        # The copy leaves the mode, dtype and submodules of the training encoder unchanged.
        memo = {id(model.encoder.dictionary): model.encoder.dictionary}
        encoder = deepcopy(model.encoder, memo).float().eval()
        if hasattr(encoder, "precision"):
            encoder.precision.choice = "fp32"
        directory = self._directory / f"update-{update}"
        metadata = {"update": update, "validation_loss": loss}
        try:
            with torch.random.fork_rng(devices):
                self._entry_point.load()(self._task, encoder, model.decoder, directory, **metadata)
        except (ValueError, OSError) as error:
            raise UsageError(str(error)) from None
