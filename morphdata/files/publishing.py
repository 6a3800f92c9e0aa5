"""Move completed output to its path, unless that path has changed since the run started."""

import errno
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.atomic import (
    FileState,
    WriteConflictError,
    exchange_if,
    get_file_state,
    rename_exclusively,
)
from morphdata.files.text import read_lines, write_lines

# The manifest: it lists the files that a command wrote in a directory.
MANIFEST_NAME = ".morphoscope-files"
TEMPORARY_PREFIX = ".partial-"

# The state of each file of an earlier output, by its path relative to the directory.
type DirectoryState = Mapping[str, FileState]


def read_manifest(directory: Path) -> set[str] | None:
    return (
        set(read_lines(directory / MANIFEST_NAME))
        if (directory / MANIFEST_NAME).is_file()
        else None
    )


def list_files(directory: Path) -> set[str]:
    """List files and symbolic links recursively, except in temporary directories."""
    file_names = set()
    for parent, subdirectories, names in directory.walk():
        subdirectories[:] = [
            name for name in subdirectories if not name.startswith(TEMPORARY_PREFIX)
        ]
        file_names |= {(parent / name).relative_to(directory).as_posix() for name in names}
    return file_names


def is_occupied(directory: Path) -> bool:
    entries = directory.iterdir() if directory.is_dir() else ()
    return any(not entry.name.startswith(TEMPORARY_PREFIX) for entry in entries)


def get_directory_state(directory: Path) -> DirectoryState:
    """Output of the first release has no manifest, so any of its files may belong to it."""
    file_names, manifest = list_files(directory), read_manifest(directory)
    if manifest is not None:
        file_names &= manifest | {MANIFEST_NAME}
    return {name: get_file_state(directory / name) for name in file_names}


def publish_file(temporary_path: Path, target: Path, expected_state: FileState) -> None:
    """Rename `temporary_path`. Raise WriteConflictError if `target` appeared or changed."""
    state = get_file_state(target)
    if state not in (None, expected_state):
        raise WriteConflictError
    if state is not None:
        with suppress(OSError):  # Some file systems have no permission bits.
            shutil.copymode(target, temporary_path)
        if exchange_if(temporary_path, target, lambda path: get_file_state(path) == state):
            return
    with ExitStack() as rollback:
        if state is not None:
            _move_file(target, temporary_path.with_name("replaced"), rollback, state)
        _move_file(temporary_path, target, rollback)
        rollback.pop_all()


def publish_directory(
    temporary_path: Path, target: Path, expected_state: DirectoryState, marker: str
) -> None:
    """Move the files and manifest of `temporary_path` to `target`, keeping other files there.

    Raise WriteConflictError if output appeared in `target`, or the earlier output changed.
    """
    # A mount point cannot be renamed, and a shell would follow a renamed working directory.
    is_movable = not temporary_path.is_relative_to(target) and not Path.cwd().is_relative_to(target)
    if is_movable and target.is_dir():
        with suppress(OSError):
            shutil.copymode(target, temporary_path)
    if not is_occupied(target):
        if not (is_movable and _rename_onto_empty_directory(temporary_path, target)):
            _replace_files(temporary_path, target, {}, marker)
        return
    if not expected_state or get_directory_state(target) != expected_state:
        raise WriteConflictError
    old_names = _select_replaced_files(target, list_files(temporary_path) - {MANIFEST_NAME})
    old_state = {name: expected_state[name] for name in expected_state.keys() & old_names}

    def is_only_earlier_output(directory: Path) -> bool:
        entries = {path.relative_to(directory) for path in directory.rglob("*")}
        parents = {parent for name in old_state for parent in Path(name).parents}
        return entries - parents == set(map(Path, old_state)) and all(
            get_file_state(directory / name) == state for name, state in old_state.items()
        )

    with suppress(WriteConflictError):  # A user's new file is no conflict for `_replace_files`.
        can_exchange = is_movable and is_only_earlier_output(target)
        if can_exchange and exchange_if(temporary_path, target, is_only_earlier_output):
            return
    _replace_files(temporary_path, target, old_state, marker)


def _rename_onto_empty_directory(temporary_path: Path, target: Path) -> bool:
    try:
        temporary_path.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        if is_occupied(target) or not target.is_dir():
            raise WriteConflictError from None
        return False  # It holds only temporary directories.
    return True


def _select_replaced_files(target: Path, new_names: set[str]) -> set[str]:
    """Return the files of the earlier output. Raise if another file has a name in `new_names`."""
    present_names = list_files(target) - {MANIFEST_NAME}
    if (manifest := read_manifest(target)) is not None:
        old_names, unknown_names = present_names & manifest, (present_names & new_names) - manifest
    else:
        # Without a manifest, a leftover file such as a layer would be read as new output.
        file_types = {(Path(name).parent, Path(name).suffix) for name in new_names}
        old_names = present_names & new_names
        unknown_names = {
            name
            for name in present_names - new_names
            if (Path(name).parent, Path(name).suffix) in file_types
        }
    if unknown_names:
        message = "is not known to be this command's output; move it, or choose another directory"
        raise InputError(message, target / min(unknown_names))
    return old_names | {MANIFEST_NAME}


def _replace_files(
    temporary_path: Path, target: Path, old_state: DirectoryState, marker: str
) -> None:
    """Move file by file. `marker` is removed first and added last, so no command reads a mix."""
    new_names = list_files(temporary_path) - {MANIFEST_NAME}
    old_names = old_state.keys() - {MANIFEST_NAME}
    backup_directory = temporary_path.with_name("replaced")
    # This manifest lists both outputs, so that a rerun after a kill can remove either.
    write_lines(
        interim_manifest := temporary_path.with_name("interim"), sorted(old_names | new_names)
    )
    with ExitStack() as rollback:
        if MANIFEST_NAME in old_state:
            _move_file(
                target / MANIFEST_NAME,
                backup_directory / MANIFEST_NAME,
                rollback,
                old_state[MANIFEST_NAME],
            )
        _move_file(interim_manifest, target / MANIFEST_NAME, rollback)
        for name in sorted(old_names, key=lambda name: name != marker):
            _move_file(target / name, backup_directory / name, rollback, old_state[name])
        for name in sorted(new_names, key=lambda name: name == marker):
            _move_file(temporary_path / name, target / name, rollback)
        rollback.pop_all()
    (temporary_path / MANIFEST_NAME).replace(target / MANIFEST_NAME)


def _move_file(
    source: Path, target: Path, rollback: ExitStack, expected_state: FileState = None
) -> None:
    """Rename without replacing, and register the inverse. `expected_state` is `source`'s."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        if expected_state is None:
            rename_exclusively(source, target)
            rollback.callback(_restore_file, target, source)
        else:
            rollback.callback(_restore_file, target, source)  # First, in case of a signal.
            source.rename(target)  # One step, so that the file tested below is the one removed.
    except FileExistsError, FileNotFoundError:
        raise WriteConflictError from None
    if expected_state is not None and get_file_state(target) != expected_state:
        raise WriteConflictError


def _restore_file(source: Path, target: Path) -> None:
    with suppress(FileExistsError, FileNotFoundError):  # A newer file, or no move to revert.
        rename_exclusively(source, target)
