"""Read an .npz file that may be corrupt, or crafted to exhaust memory."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from morphdata.errors import InputError

MAX_BYTES = 16 * 2**30
# NumPy allocates whatever an array's header declares, before it finds the data missing.
_CORRUPTION_ERRORS = OSError, EOFError, BadZipFile, zlib.error, ValueError, MemoryError


def read_archive(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_BYTES:
            with np.load(path, allow_pickle=False) as file:
                return dict(file)
    except _CORRUPTION_ERRORS as error:
        raise InputError(f"is damaged or incomplete ({error})", path) from None
    raise InputError(f"unpacks to {size:,} bytes, over the limit of {MAX_BYTES:,}", path)
