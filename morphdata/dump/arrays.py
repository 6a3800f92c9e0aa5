"""A layer's matrix of vectors: in a .npy file that is read a window at a time, or in memory."""

from collections.abc import Iterable
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from morphdata.errors import InputError

_WINDOW_BYTES = 2**26
_FLOAT16_MAX = 65_504


class FileMatrix:
    """A .npy file that is memory-mapped a window at a time, which bounds the resident memory."""

    def __init__(self, path: Path):
        self.path = path
        try:
            with path.open("rb") as file:
                readers = {1: npy.read_array_header_1_0, 2: npy.read_array_header_2_0}
                self.shape, self._is_fortran_order, self.dtype = readers[npy.read_magic(file)[0]](
                    file
                )
                self._offset = file.tell()
            expected_size = self._offset + prod(self.shape) * self.dtype.itemsize
            if self.dtype.hasobject or path.stat().st_size < expected_size:
                raise ValueError(
                    "it holds pickled objects" if self.dtype.hasobject else "it ends early"
                )
        except (OSError, ValueError, EOFError, KeyError, TokenError) as error:
            message = f"is missing, truncated or not a NumPy array ({error})"
            raise InputError(message, path) from None

    def load(self) -> NDArray[Any]:
        return np.load(self.path, allow_pickle=False)

    def read_rows(self, rows: NDArray[np.integer], output: NDArray[np.float32]) -> None:
        """Copy the sorted `rows` into `output`, of shape (len(rows), width)."""
        row_bytes = self.shape[1] * self.dtype.itemsize
        window_rows = (
            self.shape[0] if self._is_fortran_order else max(1, _WINDOW_BYTES // row_bytes)
        )
        order: Any = "F" if self._is_fortran_order else "C"
        windows = np.unique(rows // window_rows, return_index=True, return_counts=True)
        for window, start, count in zip(*windows, strict=True):
            first_row, span = int(window) * window_rows, slice(start, start + count)
            shape = min(window_rows, self.shape[0] - first_row), self.shape[1]
            offset = self._offset + first_row * row_bytes
            mapped = np.memmap(self.path, self.dtype, "r", offset, shape, order)
            if self.dtype == output.dtype and not self._is_fortran_order:
                np.take(mapped, rows[span] - first_row, 0, output[span], mode="clip")  # Unbuffered.
            else:
                output[span] = mapped[rows[span] - first_row]


class MemoryMatrix:
    def __init__(self, array: NDArray[Any], name: str):
        self.path, self.shape, self.dtype, self._array = name, array.shape, array.dtype, array

    def load(self) -> NDArray[Any]:
        return self._array

    def read_rows(self, rows: NDArray[np.integer], output: NDArray[np.float32]) -> None:
        output[:] = self._array[rows]


type Matrix = FileMatrix | MemoryMatrix


class ArrayWriter:
    """Writes rows to a .npy file. Unlike a memory map, `write` keeps no pages resident."""

    def __init__(self, file: BinaryIO, dtype: DTypeLike):
        self._file, self._dtype = file, np.dtype(dtype)
        self._row_shape: tuple[int, ...] | None = None
        self._row_count = 0

    def append(self, rows: NDArray[Any]) -> None:
        self.scatter(rows, [(self._row_count, len(rows))])

    def scatter(self, rows: NDArray[Any], spans: Iterable[tuple[int, int]]) -> None:
        """Write consecutive spans of `rows`. Each of `spans` is a row in the file and a length."""
        if self._row_shape is None:
            self._row_shape = rows.shape[1:]
            self._write_header()
            self._header_size = self._file.tell()
        if self._dtype == np.float16 and (magnitude := np.abs(rows).max(initial=0)) > _FLOAT16_MAX:
            limit = f"{magnitude:g} exceeds {_FLOAT16_MAX:,}"
            raise InputError(
                f"some states are too large for float16 ({limit}); store them as float32"
            )
        rows = np.ascontiguousarray(rows, dtype=self._dtype)
        for first_row, length in spans:
            self._file.seek(self._header_size + first_row * rows[:1].nbytes)
            self._file.write(rows[:length].data)
            rows, self._row_count = rows[length:], max(self._row_count, first_row + length)

    def _write_header(self) -> None:
        # NumPy pads the header so that the number of rows can grow in place.
        shape = (self._row_count, *(self._row_shape or ()))
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(self._file, header)

    def __enter__(self) -> ArrayWriter:
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self._file:
            self._file.seek(0)
            self._write_header()
