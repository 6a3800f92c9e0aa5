"""Atomic checkpoint writes, and corrections to resuming."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.tasks.translation import TranslationTask
from fairseq.trainer import Trainer

from .. import safe_loading
from ..dictionaries import check_dictionaries
from ..errors import UsageError
from .wrapping import Function, wrap_attribute


@wrap_attribute(distributed_utils, "broadcast_object")
def _broadcast_without_config(original: Function, state: Any, *args: Any, **kwargs: Any) -> Any:
    """Resuming broadcasts `cfg` too, which the other workers cannot unpickle and never use."""
    if isinstance(state, dict) and {"cfg", "model"} <= state.keys():
        state = {**state, "cfg": None}
    return original(state, *args, **kwargs)


@wrap_attribute(Trainer, "load_checkpoint")
def _check_dictionaries_on_resume(
    original: Function, trainer: Any, filename: str, *args: Any, **kwargs: Any
) -> Any:
    """Resuming never calls the task's `load_state_dict`."""
    if isinstance(trainer.task, TranslationTask) and Path(filename).is_file():
        state = safe_loading.load(filename, "meta")
        check_dictionaries(trainer.task, state.get("task_state", {}), trainer.task.cfg.data)
    return original(trainer, filename, *args, **kwargs)


@contextmanager
def _replace_atomically(path: str) -> Iterator[Path]:
    temporary_path = Path(f"{path}.tmp")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except (OSError, RuntimeError) as error:  # torch turns a failed write into a RuntimeError.
        raise UsageError(f"{path}: cannot be written: {error.__context__ or error}") from None
    finally:
        temporary_path.unlink(missing_ok=True)


@wrap_attribute(checkpoint_utils, "torch_persistent_save")
def _save_atomically(
    original: Function, state: Any, filename: str, async_write: bool = False
) -> None:
    """After a failed write, fairseq retries by appending to the partial file, and keeps it."""
    if async_write or not PathManager.supports_rename(filename):
        original(state, filename, async_write)
    else:
        with _replace_atomically(filename) as temporary_path, temporary_path.open("wb") as file:
            torch.save(state, file)


@wrap_attribute(PathManager, "copy")
def _copy_atomically(original: Function, source: str, target: str, **options: Any) -> Any:
    """An interrupted copy would leave a truncated `checkpoint_last.pt`."""
    if not (options.get("overwrite") and PathManager.supports_rename(target)):
        return original(source, target, **options)
    with _replace_atomically(target) as temporary_path:
        return original(source, str(temporary_path), **options)
