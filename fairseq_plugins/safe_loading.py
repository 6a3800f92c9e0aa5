"""Loading of checkpoints in any format through an allow-list, so that they never run code."""

import argparse
import io
import os
import re
from contextlib import nullcontext
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
import torch
from torch._weights_only_unpickler import Unpickler, get_globals_in_pkl

_ZIP_SIGNATURE = b"PK\x03\x04"
# Old releases pickled their meters, and their options with omegaconf's nodes and types.
_STUBBED_GLOBALS = re.compile(
    r"fairseq\.(meters|logging\.meters|dataclass\.\w+)\.\w+|fairseq\.[\w.]+Config"
    r"|omegaconf\.[\w.]+|typing\.\w+|_operator\.getitem"
    r"|builtins\.(dict|list|int|long|float|str|bool)"
)
_COPIED_WEIGHT = re.compile(r"encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")


class _Stub:
    """Replaces any class or function that matches `_STUBBED_GLOBALS`, and only holds its state."""

    def __init__(self, *_arguments: Any):
        pass


def _create_dict(*_factory: Any) -> dict[Any, Any]:
    return {}


def allow_checkpoint_classes() -> None:
    """Allow the classes of options and BLEU counts, which hold only data."""
    from fairseq.distributed.utils import _TensorPlaceholder

    array, scalar = np.zeros(1).__reduce__()[0], np.float64().__reduce__()[0]
    dtype_classes = [
        type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64", "bool")
    ]
    # Resuming on several workers sends the checkpoint with placeholders for its tensors.
    allowed: list[Any] = [
        argparse.Namespace,
        np.ndarray,
        np.dtype,
        _TensorPlaceholder,
        *dtype_classes,
    ]
    for package in ("numpy.core", "numpy._core"):  # NumPy 1 and 2.
        allowed += [(array, f"{package}.multiarray._reconstruct")]
        allowed += [(scalar, f"{package}.multiarray.scalar")]
    torch.serialization.add_safe_globals(allowed)


def load(source: Any, map_location: Any = "cpu", *, mmap: bool = False, **_: Any) -> Any:
    """`torch.load` with `weights_only`, for a path or an open file. Old files load to the CPU."""
    is_path = isinstance(source, str | os.PathLike)
    with open(source, "rb") if is_path else nullcontext(source) as file:  # noqa: PTH123
        is_zip = file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE
        file.seek(0)
        names = _find_zip_globals(file) if is_zip else _LegacyReader(file).find_globals()
        file.seek(0)
        stubs: list[Any] = [(_Stub, name) for name in names if _STUBBED_GLOBALS.fullmatch(name)]
        stubs += [(_create_dict, "collections.defaultdict")]
        with torch.serialization.safe_globals(stubs):
            if is_zip:
                content = torch.load(source, map_location, mmap=mmap, weights_only=True)
            else:
                content = _LegacyReader(file).read()
    return _upgrade_state(content) if isinstance(content, dict) else content


def _find_zip_globals(file: BinaryIO) -> set[str]:
    with ZipFile(file) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        return get_globals_in_pkl(io.BytesIO(archive.read(name)))


def _upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    for name in {"cfg", "args"} & state.keys():
        state[name] = _unwrap_config(state[name])
    # fairseq 0.12.2 saved copies of a transformer's weights, for a fast path that it then dropped.
    for name in list(state.get("model") or ()) if isinstance(state.get("model"), dict) else ():
        if _COPIED_WEIGHT.fullmatch(str(name)):
            del state["model"][name]
    return state


def _unwrap_config(value: Any) -> Any:
    """Return `value` without the omegaconf nodes in which some releases pickled options."""
    if isinstance(value, _Stub):
        return _unwrap_config(vars(value).get("_content", vars(value).get("_val")))
    if isinstance(value, argparse.Namespace):
        return argparse.Namespace(**_unwrap_config(vars(value)))
    if isinstance(value, dict):
        return {name: _unwrap_config(item) for name, item in value.items()}
    return list(map(_unwrap_config, value)) if isinstance(value, list) else value


class _LegacyReader:
    """Before torch 1.6: three headers, the object, its storages' keys, then their bytes."""

    def __init__(self, file: BinaryIO):
        self._file, self._remaining_bytes = file, file.seek(0, os.SEEK_END)
        self._buffers: dict[str, Any] = {}
        file.seek(0)

    def find_globals(self) -> set[str]:
        """Return the classes and functions that the pickle refers to, without running any."""
        return [get_globals_in_pkl(self._file) for _ in range(4)][-1]

    def read(self) -> Any:
        if self._unpickle() != torch.serialization.MAGIC_NUMBER:
            raise ValueError("not a checkpoint: the magic number is wrong")
        _protocol, _system = self._unpickle(), self._unpickle()
        content, keys = self._unpickle(), self._unpickle()
        if sorted(keys) != sorted(self._buffers):
            raise ValueError("the checkpoint lacks some of its tensors")
        for key in keys:
            buffer = self._buffers[key]
            element_count = int.from_bytes(self._file.read(8), "little")
            byte_count = self._file.readinto(buffer.view(torch.uint8).numpy())  # type: ignore[attr-defined]
            if (element_count, byte_count) != (buffer.numel(), buffer.nbytes):
                raise EOFError("the checkpoint is truncated")
        return content

    def _unpickle(self) -> Any:
        unpickler: Any = Unpickler(self._file, encoding="utf-8")
        unpickler.persistent_load = self._create_storage
        return unpickler.load()

    def _create_storage(self, description: tuple[Any, ...]) -> Any:
        """Return a zeroed storage for tensors to view. `read` fills it afterwards."""
        _, storage_type, key, _device, element_count, view = description
        if key not in self._buffers:
            self._remaining_bytes -= element_count * storage_type.dtype.itemsize
            if self._remaining_bytes < 0:
                raise EOFError("the checkpoint is truncated")
            self._buffers[key] = torch.zeros(element_count, dtype=storage_type.dtype)
            # Sharing it with NumPy fixes its size, so that an oversized view cannot resize it.
            self._buffers[key].view(torch.uint8).numpy()
        if view is not None:
            raise ValueError("the checkpoint is from before torch 0.4")
        return self._buffers[key]._typed_storage()
