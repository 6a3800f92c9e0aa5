"""The path `-` as standard input and standard output, and pipes that are read more than once."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Lock
from typing import IO, TextIO

from morphdata.errors import InputError

STANDARD_STREAM = Path("-")

_stdin_lock = Lock()  # A progress thread may count lines while the job reads them.
_pipe_copies: dict[Path, Path] = {}
_reserved_stdout: list[TextIO] = []


def resolve_input(path: Path) -> Path:
    """Return a path with the bytes of `path`: for `-`, a temporary copy of standard input."""
    if path != STANDARD_STREAM:
        return _pipe_copies.get(path, path)
    if sys.stdin is None:
        raise InputError("is closed", path)
    with _stdin_lock:
        return Path(_copy_stdin(sys.stdin).name)


def release_stdin_copy() -> None:
    """Delete the copy of standard input, which otherwise stays until the process exits."""
    _copy_stdin.cache_clear()


@cache
def _copy_stdin(stdin: TextIO) -> IO[bytes]:
    return _copy_to_temporary_file(stdin.buffer)


def _copy_to_temporary_file(stream: IO[bytes]) -> IO[bytes]:
    with ExitStack() as cleanup:
        copy = cleanup.enter_context(NamedTemporaryFile(prefix="morphoscope-"))
        shutil.copyfileobj(stream, copy)
        copy.flush()
        cleanup.pop_all()
    return copy


@contextmanager
def make_rereadable[Input](text: Input) -> Iterator[Input]:
    """Yield `text`. If it is the path of a pipe, it can be read repeatedly within the block."""
    if not isinstance(text, Path) or not resolve_input(text).is_fifo():
        yield text
        return
    with text.open("rb") as pipe, _copy_to_temporary_file(pipe) as copy:
        _pipe_copies[text] = Path(copy.name)
        try:
            yield text
        finally:
            del _pipe_copies[text]


@contextmanager
def reserve_stdout() -> Iterator[None]:
    """Redirect to standard error everything but the output of `copy_to_stdout`."""
    with ExitStack() as stack:
        stdout: TextIO = sys.stdout
        stdout.flush()
        if stdout is sys.__stdout__:
            # Native libraries, child processes and log handlers bypass `sys.stdout`.
            duplicate = stack.enter_context(os.fdopen(os.dup(1), "w"))
            os.dup2(2, 1)
            stack.callback(os.dup2, duplicate.fileno(), 1)
            stack.callback(sys.stdout.flush)
            stdout = duplicate
        _reserved_stdout.append(stdout)
        stack.callback(_reserved_stdout.pop)
        with redirect_stdout(sys.stderr):
            yield


def copy_to_stdout(path: Path) -> None:
    stdout = _reserved_stdout[-1] if _reserved_stdout else sys.stdout
    stdout.flush()
    with path.open("rb") as file:
        if hasattr(stdout, "buffer"):
            shutil.copyfileobj(file, stdout.buffer)
        else:  # A notebook's stream, or a StringIO.
            stdout.writelines(line.decode() for line in file)
    stdout.flush()
