"""`Document`: a decoded file, and the position in it of each character of its segments."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from morphdata.errors import InputError

# The text that represents inline elements. `masking` protects both.
INLINE_TAG, INLINE_PLACEHOLDER = "<g>", "{x}"


class Run(NamedTuple):
    """Text that is stored at `content[start:end]`: literally, or as one escape sequence.

    The run of an inline element has `start == end`, so no edit can remove the element.
    """

    text: str
    start: int
    end: int
    escape: Callable[[str], str] = str  # Converts new text to the file's syntax.


@dataclass(frozen=True, slots=True)
class Segment:
    """One translation, or one plural form of it."""

    text: str
    source: str = ""
    id: str | None = None
    line: int = 0  # The one-based line of the file on which it starts.
    options: Mapping[str, object] = field(default_factory=dict)  # Its other keys or columns.
    runs: Sequence[Run] = ()  # Empty for a line of plain text.

    def get_run(self, index: int) -> Run:
        """Return the run of the single character `text[index]`."""
        for run in self.runs:
            if index < len(run.text):
                if run.end - run.start != len(run.text):
                    return run
                return Run(run.text[index], run.start + index, run.start + index + 1, run.escape)
            index -= len(run.text)
        raise IndexError(index)


class Document:
    def __init__(self, data: bytes, encoding: str, name: object):
        self.data, self.encoding, self.name = data, encoding, name
        self.segments: list[Segment] = []
        try:
            self.content = data.decode(encoding)
        except LookupError:
            raise InputError(f"declares the unknown encoding {encoding!r}", name, 1) from None
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise InputError(f"invalid {encoding.upper()}", name, line) from None
        self.start = int(self.content.startswith("\ufeff"))  # The offset after a byte order mark.

    @cached_property
    def line_starts(self) -> list[int]:
        return [self.start, *(match.end() for match in re.finditer("\n", self.content))]

    def get_position(self, offset: int) -> tuple[int, int]:
        """Return the one-based line and character of `content[offset]`."""
        line = max(1, bisect_right(self.line_starts, offset))
        return line, offset - self.line_starts[line - 1] + 1

    def create_error(self, message: str, offset: int) -> InputError:
        return InputError(message, self.name, self.get_position(offset)[0])

    def iter_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the offset and the text of each line that is not blank."""
        lines = self.content[self.start :].split("\n")
        for offset, line in zip(self.line_starts, lines, strict=True):
            if line.strip():
                yield offset, line.rstrip("\r")

    def add_segment(
        self,
        runs: Sequence[Run],
        offset: int,
        source: str,
        segment_id: str | None,
        options: Mapping[str, object] | None = None,
    ) -> None:
        text, line = "".join(run.text for run in runs), self.get_position(offset)[0]
        self.segments.append(Segment(text, source, segment_id, line, options or {}, runs))

    def render(self, replacements: Iterable[Run]) -> bytes:
        """Return the file with each run's span replaced by its text."""
        chunks, offset = [], 0
        for text, start, end, escape in sorted(replacements, key=lambda run: run.start):
            chunks += [self.content[offset:start], escape(text)]
            offset = end
            try:
                chunks[-1].encode(self.encoding)
            except UnicodeEncodeError:
                message = f"{self.encoding} cannot encode {text!r}; convert the file to UTF-8"
                raise self.create_error(message, start) from None
        if not chunks:
            return self.data
        return "".join([*chunks, self.content[offset:]]).encode(self.encoding)


def split_escapes(
    content: str,
    span: tuple[int, int],
    pattern: re.Pattern[str],
    unescape: Callable[[str], str],
    escape: Callable[[str], str],
) -> Iterator[Run]:
    """Yield the runs of a string literal's body, in which `pattern` matches an escape sequence."""
    offset, end = span
    for match in pattern.finditer(content, offset, end):
        yield Run(content[offset : match.start()], offset, match.start(), escape)
        yield Run(unescape(match[0]), match.start(), offset := match.end(), escape)
    yield Run(content[offset:end], offset, end, escape)
