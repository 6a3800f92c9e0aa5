"""File system operations that never replace what another process has written."""

import ctypes
import errno
import os
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# The flags of Linux's renameat2(2).
_AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCHANGE = -100, 1, 2
# Raised by a kernel or a file system, such as NFS or FAT, that lacks an operation.
_UNSUPPORTED = errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EXDEV
_CHECKSUM_BYTES = 2**20
_LOCK_TIMEOUT_SECONDS, _LOCK_POLL_SECONDS = 10.0, 0.01

type FileState = tuple[int, ...] | None


class WriteConflictError(Exception):
    """The target appeared or changed after its state was recorded."""


def get_file_state(path: Path) -> FileState:
    """Return a value that a write changes and a rename does not, or None if `path` is absent."""
    try:
        status = path.lstat()
        checksum = 0
        # Two writes within one clock tick, which is 2 seconds on FAT, have equal timestamps.
        if stat.S_ISREG(status.st_mode):
            with suppress(PermissionError), path.open("rb") as file:
                checksum = zlib.crc32(file.read(_CHECKSUM_BYTES))
    except FileNotFoundError, NotADirectoryError:
        return None
    return stat.S_IFMT(status.st_mode), status.st_size, status.st_mtime_ns, checksum


def _rename_with_flags(source: Path, target: Path, flags: int) -> bool:
    """Return False if the platform or the file system does not support `flags`."""
    libc = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
    if (renameat2 := getattr(libc, "renameat2", None)) is None:
        return False
    if renameat2(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(target), flags) == 0:
        return True
    if (code := ctypes.get_errno()) in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), str(target))


def rename_exclusively(source: Path, target: Path) -> None:
    """Rename a file. Raise FileExistsError if `target` exists."""
    if _rename_with_flags(source, target, _RENAME_NOREPLACE):
        return
    source.lstat()  # Without a source, claiming `target` below would block another process.
    try:
        target.hardlink_to(source)
    except FileExistsError:
        raise
    except OSError:
        # Without hard links, an empty file claims the name. Only one process can create it.
        target.touch(exist_ok=False)
        with ExitStack() as rollback:
            rollback.callback(target.unlink)
            source.replace(target)
            rollback.pop_all()
    else:
        source.unlink()


def exchange_if(source: Path, target: Path, is_unchanged: Callable[[Path], bool]) -> bool:
    """Swap two files or directories in one step. Return False if the file system cannot.

    `is_unchanged` tests the former `target` after the swap, when no other process can open it.
    If the test fails, the swap is reverted and WriteConflictError is raised.
    """
    if not _rename_with_flags(source, target, _RENAME_EXCHANGE):
        return False
    with ExitStack() as rollback:
        rollback.callback(_rename_with_flags, source, target, _RENAME_EXCHANGE)
        if not is_unchanged(source):
            raise WriteConflictError
        rollback.pop_all()
    return True


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Serialize the processes that publish in `directory`, without creating a lock file.

    The lock hides a rollback from other runs; no data depends on it. So the block also runs
    if the file system has no locks, or if an unrelated program holds this one past the timeout.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl  # Windows has none.

            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(_LOCK_POLL_SECONDS)
        yield
