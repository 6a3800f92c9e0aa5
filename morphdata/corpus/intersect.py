"""Join bilingual corpora on their common source side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from morphdata.console import track_line_progress
from morphdata.corpus.parallel import LanguageFile, read_parallel
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically, write_json
from morphdata.files.records import stored_keys, to_stored
from morphdata.files.streams import make_rereadable
from morphdata.files.text import normalize_text, write_lines

_REPORT_NAME = "intersect.json"
FilePair = tuple[LanguageFile, LanguageFile]


@stored_keys("target", "read", "empty", "unmatched", "kept")
@dataclass(frozen=True)
class PairCounts:
    """The line counts of one bilingual corpus."""

    target_language: str
    read_count: int
    empty_count: int
    unmatched_count: int
    kept_count: int


def intersect_corpora(
    pairs: Sequence[FilePair], output_directory: Path, *, overwrite: bool = False
) -> list[PairCounts]:
    """Write `corpus.LANGUAGE` files of the source sentences that every corpus translates.

    Occurrence k of a repeated sentence is joined with occurrence k in the other corpora, so
    duplicates never multiply. The order is the first corpus's.
    """
    _validate_languages(pairs)
    inputs = [file.path for pair in pairs for file in pair]
    output = create_directory_atomically(
        output_directory, markers=[_REPORT_NAME, "corpus.*"], overwrite=overwrite, inputs=inputs
    )
    with output as directory, ExitStack() as pipe_copies:
        for path in inputs:
            pipe_copies.enter_context(make_rereadable(path))
        keys = [list(_compute_line_keys(pair)) for pair in pairs]
        shared_keys = set(keys[0]).intersection(*keys[1:]) - {None}
        if not shared_keys:
            raise InputError("shares no source sentence with all the other corpora", inputs[0])
        row_by_key = {
            key: row for row, key in enumerate(key for key in keys[0] if key in shared_keys)
        }
        sides = [(pairs[0][0], keys[0]), *zip((target for _, target in pairs), keys, strict=True)]
        for file, line_keys in sides:
            lines = [""] * len(row_by_key)
            for key, (line,) in zip(line_keys, read_parallel([file.path]), strict=False):
                if key in row_by_key:
                    lines[row_by_key[key]] = _normalize_line(line)
            if not all(lines):
                raise InputError(
                    "changed between the two passes that intersect makes over it", file.path
                )
            write_lines(directory / f"corpus.{file.language}", lines)
        counts = []
        for (_, target), line_keys in zip(pairs, keys, strict=True):
            read_count, empty_count = len(line_keys), line_keys.count(None)
            unmatched_count = read_count - empty_count - len(row_by_key)
            counts.append(
                PairCounts(
                    target.language, read_count, empty_count, unmatched_count, len(row_by_key)
                )
            )
        write_json(directory / _REPORT_NAME, [to_stored(pair_counts) for pair_counts in counts])
    return counts


def _validate_languages(pairs: Sequence[FilePair]) -> None:
    if len(pairs) < 2:
        raise InputError(
            f"expected at least two pairs of a source and a target file, but got {len(pairs)}"
        )
    languages = {pairs[0][0].language}
    for source, target in pairs:
        if source.language != pairs[0][0].language:
            message = f"each corpus must start with the common language, {pairs[0][0].language}"
            raise InputError(message, source.path)
        if target.language in languages:
            raise InputError(f"the language {target.language} is given twice", target.path)
        languages.add(target.language)


def _normalize_line(line: str) -> str:
    return " ".join(normalize_text(line).split())


def _compute_line_keys(pair: FilePair) -> Iterator[bytes | None]:
    """Yield each line's source digest and occurrence number, or None if either side is empty."""
    occurrence_counts = Counter[bytes]()
    rows = read_parallel([file.path for file in pair])
    for source, target in track_line_progress(pair[1].path, rows, f"Reading {pair[1].path.name}"):
        if (source := _normalize_line(source)) and normalize_text(target).strip():
            digest = blake2b(source.encode(), digest_size=16).digest()
            occurrence = occurrence_counts[digest] = occurrence_counts.get(digest, 0) + 1
            yield digest + occurrence.to_bytes(4, "big")
        else:
            yield None
