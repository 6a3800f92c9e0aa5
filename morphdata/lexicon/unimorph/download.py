"""Download UniMorph's tables into the cache, for lexicon arguments such as `unimorph:deu`."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from itertools import count, product, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from morphdata.errors import InputError
from morphdata.files.cache import CACHE_VARIABLE, create_cache_directory, find_cached_file
from morphdata.files.text import read_lines
from morphdata.languages.codes import get_language_info

PREFIX = "unimorph:"
URL_VARIABLE = "MORPHOSCOPE_UNIMORPH_URL"
_DEFAULT_URL = "https://raw.githubusercontent.com/unimorph"
_LANGUAGE_LIST_URL = "https://unimorph.github.io"
_BRANCHES = ("master", "main")
# A large table is split, as `fin.1` and `fin.2` are, or compressed, as `slk.xz` is.
_SUFFIXES = ("", ".1", ".xz", ".zip")
_NAME = re.compile(rf"{PREFIX}([A-Za-z][\w-]*)(?:/(\w[\w.-]*))?", re.ASCII)
_TABLE_ROW = re.compile(r"[^\t]+\t[^\t]+\t[^\t]*[A-Z]")
# The text under a heading or after a label, or else a link to a Creative Commons licence.
_LICENSE_PATTERNS = (
    r"(?ims)^[#*\s]*licen[cs]e\b[:*\s]*(.+?)(?=^#|\Z)",
    r"(?im)^(.*(?:licen[cs]ed|creativecommons\.org|\bCC[ -]BY).*)",
)
_MAX_LICENSE_LENGTH = 400
_TIMEOUT_SECONDS = 30


def is_unimorph_name(path: Path) -> bool:
    return str(path).startswith(PREFIX)


def fetch_unimorph_table(name: str) -> Path:
    """Return the cached table, downloaded if necessary, and print its licence on stderr.

    Args:
        name: `unimorph:CODE` with an ISO 639 code, or `unimorph:CODE/FILE` for one file.

    Raises:
        InputError: If the table does not exist or cannot be downloaded.
    """
    if not (match := _NAME.fullmatch(name)):
        raise InputError("expected an ISO 639 code after the colon, as in unimorph:deu", name)
    codes, file_name = _list_repositories(match[1]), match[2]
    cached_paths = (find_cached_file("unimorph", f"{code}/{file_name or code}") for code in codes)
    path = next(filter(None, cached_paths), None) or _download_table(name, codes, file_name)
    try:
        license_text = _get_license_path(path).read_text("utf-8", errors="replace")
    except OSError:
        license_text = _describe_license("", path.parent.name)
    print(f"{name}: {path}. Licence: {license_text}", file=sys.stderr)
    return path


def _list_repositories(language: str) -> list[str]:
    """A few repositories, such as `poma`, have a name that is no ISO 639 code."""
    info = get_language_info(language)
    codes = [language.lower()] * (len(language) > 2 and (len(language) == 3 or not info))
    return list(dict.fromkeys([*codes, *(info.covered_codes[:2] if info else ())]))


def _get_license_path(table_path: Path) -> Path:
    return table_path.with_name(f"{table_path.name}.license")


def _download_table(name: str, codes: Sequence[str], file_name: str | None) -> Path:
    import requests  # Deferred, like pooch: a run with a cached table needs neither.

    base_url = (os.environ.get(URL_VARIABLE) or _DEFAULT_URL).rstrip("/")
    if (cache_directory := create_cache_directory("unimorph")) is None:
        raise InputError(f"no cache directory is writable; set {CACHE_VARIABLE} to one", name)
    try:
        # Only a complete and valid table leaves this directory.
        with TemporaryDirectory(dir=cache_directory) as directory:
            for code, branch in product(codes, _BRANCHES):
                url = f"{base_url}/{code}/{branch}"
                file_names = [file_name] if file_name else [code + suffix for suffix in _SUFFIXES]
                downloads = (_download_file(url, item, Path(directory)) for item in file_names)
                if first_path := next(filter(None, downloads), None):
                    table_path = _assemble_table(url, first_path)
                    _validate_table(table_path, name, url)
                    readme_path = _download_file(url, "README.md", Path(directory))
                    readme = readme_path.read_text("utf-8", "replace") if readme_path else ""
                    path = cache_directory / code / (file_name or code)
                    path.parent.mkdir(exist_ok=True)
                    license_path = Path(directory, ".license")
                    license_path.write_text(_describe_license(readme, code), "utf-8")
                    license_path.replace(_get_license_path(path))
                    return table_path.replace(path)
    except (requests.RequestException, BadZipFile) as error:
        reason = "the transfer was incomplete"
        if isinstance(error, requests.HTTPError) and error.response is not None:
            reason = f"HTTP status {error.response.status_code}"
        elif isinstance(error, requests.ConnectionError | requests.Timeout):
            reason = "no connection"
        elif isinstance(error, ValueError):
            reason = f"{URL_VARIABLE} is no valid URL"
        message = f"is not cached, and cannot be downloaded from {base_url} ({reason})"
        raise InputError(f"{message}; check the network, or give a file's path", name) from None
    hint = f"expected the ISO 639 code of a language listed at {_LANGUAGE_LIST_URL}"
    raise InputError(f"UniMorph has no such table; {hint}, or unimorph:CODE/FILE", name)


def _download_file(url: str, file_name: str, directory: Path) -> Path | None:
    """Return None if the server has no such file."""
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**20)
    try:
        downloader(f"{url}/{file_name}", directory / file_name, None)
    except requests.HTTPError as error:
        if error.response is not None and error.response.status_code == requests.codes.not_found:
            return None
        raise
    return directory / file_name


def _assemble_table(url: str, path: Path) -> Path:
    """Append the other parts of a split table, or extract a ZIP archive's largest member."""
    if path.suffix == ".1":
        parts = (_download_file(url, f"{path.stem}.{index}", path.parent) for index in count(2))
        with path.open("ab+") as table:
            for part in takewhile(bool, parts):
                assert part
                table.seek(-min(table.tell(), 1), os.SEEK_END)
                table.write(b"" if table.read() == b"\n" else b"\n")
                with part.open("rb") as file:
                    shutil.copyfileobj(file, table)
    elif path.suffix == ".zip":
        with ZipFile(path) as archive:
            member = max(archive.infolist(), key=lambda item: item.file_size)
            with (
                archive.open(member) as file,
                (path := path.with_name("table")).open("wb") as table,
            ):
                shutil.copyfileobj(file, table)
    return path


def _validate_table(path: Path, name: str, url: str) -> None:
    """Reject a proxy's HTML page, a Git LFS pointer and a truncated archive."""
    try:
        row_count = sum(bool(_TABLE_ROW.match(line)) for line in read_lines(path))
    except InputError:
        row_count = 0
    if not row_count:
        raise InputError(f"{url} returned a file that is no valid UniMorph table", name)


def _describe_license(readme: str, code: str) -> str:
    matches = filter(None, (re.search(pattern, readme) for pattern in _LICENSE_PATTERNS))
    text = " ".join(match[1].split()) if (match := next(matches, None)) else "not stated"
    text = "".join(filter(str.isprintable, text))[:_MAX_LICENSE_LENGTH]
    return f"{text} (see https://github.com/unimorph/{code})"
