"""Cache directories, with a fallback for a home directory that is not writable."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

CACHE_VARIABLE = "MORPHOSCOPE_CACHE"


def _get_cache_root() -> Path:
    from platformdirs import user_cache_path  # Deferred, so that `--help` does not load it.

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("morphoscope"))


def create_cache_directory(name: str) -> Path | None:
    """Return a writable directory in the user's cache or else in the fallback, or None."""
    with suppress(OSError):
        (directory := _get_cache_root() / name).mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return directory
    return create_fallback_cache_directory(name)


def find_cached_file(directory_name: str, relative_path: str) -> Path | None:
    """Return a file of `create_cache_directory`, or of a user's cache that is now read-only."""
    directories = create_cache_directory(directory_name), _get_cache_root() / directory_name
    paths = (directory / relative_path for directory in directories if directory)
    return next(filter(os.path.isfile, paths), None)


def create_fallback_cache_directory(name: str) -> Path | None:
    """Return a directory in the temporary directory that only this user can access, or None."""
    try:
        root = Path(tempfile.gettempdir(), f"morphoscope-cache-{os.getuid()}")
        root.mkdir(mode=0o700, exist_ok=True)
        status = root.lstat()
        # Cached code is executed, and any user could have created a directory of this name.
        if status.st_uid != os.getuid() or stat.S_IMODE(status.st_mode) & 0o077:
            return None
        (root / name).mkdir(exist_ok=True)
    except OSError:
        return None
    return root / name


def configure_library_caches() -> None:
    """Redirect the caches that matplotlib and Triton would fail to create in the home directory."""
    if os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 (Path.home() can raise.)
        return
    for variable, name in (("MPLCONFIGDIR", "matplotlib"), ("TRITON_CACHE_DIR", "triton")):
        if variable not in os.environ and (directory := create_fallback_cache_directory(name)):
            os.environ[variable] = str(directory)
