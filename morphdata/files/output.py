"""Atomic output, which replaces only the earlier output of the same command."""

import csv
import errno
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from xopen import xopen

from morphdata.errors import InputError
from morphdata.files.atomic import WriteConflictError, get_file_state, lock_directory
from morphdata.files.publishing import (
    MANIFEST_NAME,
    TEMPORARY_PREFIX,
    DirectoryState,
    get_directory_state,
    is_occupied,
    list_files,
    publish_directory,
    publish_file,
    read_manifest,
)
from morphdata.files.streams import STANDARD_STREAM, copy_to_stdout
from morphdata.files.text import write_lines

# Every input path on the running command's line. No output replaces one, or a part of one.
command_inputs: ContextVar[Sequence[Path]] = ContextVar("command_inputs", default=())

_ALREADY_EXISTS = "already exists; pass --overwrite to replace it"


@contextmanager
def create_file_atomically(
    output_path: Path, *, overwrite: bool, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield a temporary path that becomes `output_path` if the block succeeds. `-` is stdout.

    `inputs` are the files and directories that the block reads. If `output_path` appears or
    changes while the block runs, it is kept, and InputError names the new file's path.
    """
    if output_path == STANDARD_STREAM:
        with _create_temporary_path(output_path, "stdout", None) as temporary_path:
            yield temporary_path
            copy_to_stdout(temporary_path)
        return
    target = output_path.resolve()
    expected_state = get_file_state(target)
    if output_path.exists():
        if not output_path.is_file():
            raise InputError("exists and is not a regular file", output_path)
        for input_path in _select_input_paths(inputs):
            if _is_part_of_input(output_path, input_path):
                raise InputError(f"writing here would destroy the input {input_path}", output_path)
        if target.name in (read_manifest(target.parent) or ()):
            raise InputError(
                f"is a part of the output in {target.parent}; write elsewhere", output_path
            )
    if expected_state is not None and not overwrite:
        raise InputError(_ALREADY_EXISTS, output_path)
    with _create_temporary_path(
        output_path, target.name, _find_existing_parent(target)
    ) as temporary_path:
        yield temporary_path
        _publish_output(
            output_path,
            temporary_path,
            target,
            lambda: publish_file(temporary_path, target, expected_state),
        )


@contextmanager
def create_directory_atomically(
    output_path: Path, *, markers: Sequence[str], overwrite: bool, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield a temporary directory whose files move to `output_path` if the block succeeds.

    `markers` are patterns that every output of this type has. The first names the one file
    without which no command reads the directory. Other files in `output_path` are kept.
    `inputs` and concurrent writes are handled as in `create_file_atomically`.
    """
    reject_stdout(output_path)
    if output_path.exists() and not output_path.is_dir():
        raise InputError("exists and is not a directory", output_path)
    target = output_path.resolve()
    expected_state: DirectoryState = {}
    if is_occupied(target):
        if not _is_earlier_output(target, markers):
            message = "holds files that this command did not write; choose a new or empty directory"
            raise InputError(message, output_path)
        if not overwrite:
            raise InputError(_ALREADY_EXISTS, output_path)
        expected_state = get_directory_state(target)
        for input_path in _select_input_paths(inputs):
            if any(_is_read_from(target / name, input_path, target) for name in expected_state):
                raise InputError(f"writing here would destroy the input {input_path}", output_path)
    parent = _find_existing_parent(target)
    # A container's volume is on another file system than its parent, which may be read-only.
    if target.is_dir() and (_is_mount_point(target) or not os.access(parent, os.W_OK)):
        parent = target
    with _create_temporary_path(output_path, target.name, parent) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path
        write_lines(temporary_path / MANIFEST_NAME, sorted(list_files(temporary_path)))
        _publish_output(
            output_path,
            temporary_path,
            target,
            lambda: publish_directory(temporary_path, target, expected_state, markers[0]),
        )


def reject_stdout(output_path: Path) -> None:
    """Raise for `-`, where the output is a directory or comes with one."""
    if output_path.is_relative_to(STANDARD_STREAM):  # A shard is a subdirectory of --out.
        raise InputError("`-` is standard output, but this command writes a directory; give a path")


def _is_mount_point(directory: Path) -> bool:
    """`Path.is_mount` misses a bind mount from the same file system, which Linux lists."""
    mount_table = Path("/proc/self/mounts")
    escaped_path = bytes(directory).replace(b" ", rb"\040")
    is_listed = mount_table.exists() and b" %b " % escaped_path in mount_table.read_bytes()
    return is_listed or directory.is_mount()


def _select_input_paths(inputs: Iterable[object]) -> list[Path]:
    paths = (path for path in (*inputs, *command_inputs.get()) if isinstance(path, Path))
    return [path for path in paths if path != STANDARD_STREAM and path.exists()]


def _is_part_of_input(file: Path, input_path: Path) -> bool:
    """Without a manifest, every file of an input directory is taken to be a part of it."""
    directory = input_path.resolve()
    if not directory.is_dir():
        return file.resolve() == directory
    # The files of a model in the Hugging Face cache are symbolic links out of its directory.
    locations = {file.resolve(), file.parent.resolve() / file.name}
    locations |= {entry for entry in directory.iterdir() if entry.resolve() == file.resolve()}
    return any(
        not (directory / MANIFEST_NAME).is_file() or _is_in_manifest(location, directory)
        for location in locations
        if location.is_relative_to(directory)
    )


def _is_read_from(file: Path, input_path: Path, output_directory: Path) -> bool:
    """An output directory inside an input is a part of it only if the input's manifest says so."""
    resolved = input_path.resolve()
    return file.is_relative_to(resolved) and (
        resolved.is_relative_to(output_directory) or _is_in_manifest(file, resolved)
    )


def _is_in_manifest(file: Path, directory: Path) -> bool:
    manifest = read_manifest(directory) or set()
    return file.relative_to(directory).as_posix() in manifest | {MANIFEST_NAME}


def _is_earlier_output(directory: Path, markers: Sequence[str]) -> bool:
    if (manifest := read_manifest(directory)) is not None:
        return markers[0] in manifest
    return all(any(directory.glob(pattern)) for pattern in markers)


def _find_existing_parent(target: Path) -> Path:
    """Return the nearest existing ancestor, so that a failed run leaves no new directories."""
    return next((parent for parent in target.parents if parent.exists()), target)


@contextmanager
def _create_temporary_path(output_path: Path, name: str, parent: Path | None) -> Iterator[Path]:
    try:
        temporary_directory = tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=parent)
    except OSError as error:
        raise OSError(f"{output_path}: cannot be written: {error.strerror}") from error
    with temporary_directory:
        try:
            yield Path(temporary_directory.name, f"new-{name}")
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise OSError(f"{output_path}: cannot be written: {error.strerror}") from error


def _publish_output(
    output_path: Path, temporary_path: Path, target: Path, publish: Callable[[], None]
) -> None:
    """On a conflict keep both outputs: either may have taken hours to compute."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with lock_directory(target.parent):
            publish()
    except (WriteConflictError, InputError) as error:
        recovery_directory = tempfile.mkdtemp(
            prefix="unpublished-", dir=temporary_path.parent.parent
        )
        recovery_path = temporary_path.rename(Path(recovery_directory, target.name))
        message = (
            str(error)
            or f"{output_path}: appeared or changed during this run, so it is not replaced"
        )
        raise InputError(f"{message}. This run's output is in {recovery_path}") from None


def write_json(path: Path, content: Any) -> None:
    path.write_text(
        json.dumps(content, indent=2, ensure_ascii=False, default=os.fspath) + "\n",
        encoding="utf-8",
    )


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with xopen(path, "wt", encoding="utf-8", newline="", threads=0) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_escape_formula, header))
        writer.writerows([_escape_formula(cell) for cell in row] for row in rows)


def _escape_formula(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def create_optional_file(
    path: str | Path | None, overwrite: bool, inputs: Iterable[object]
) -> AbstractContextManager[Path | None]:
    """Create a file atomically, or yield None if `path` is None."""
    if not path:
        return nullcontext()
    return create_file_atomically(Path(path), overwrite=overwrite, inputs=inputs)
