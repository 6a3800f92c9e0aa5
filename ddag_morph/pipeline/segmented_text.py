"""The input and output of `correct` and `restore`: plain text, or a translation file's segments."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ddag_morph.pipeline.verbatim import merge_edited_lines
from ddag_morph.source import Source
from morphdata.corpus.blocks import MAX_WORDS_PER_LINE
from morphdata.corpus.parallel import read_parallel
from morphdata.corpus.treebank import read_sentences
from morphdata.errors import InputError
from morphdata.files.streams import make_rereadable
from morphdata.files.text import BOM, Lines, Text, count_lines, read_lines, write_verbatim
from morphdata.segments.document import Document, Segment
from morphdata.segments.editing import EditedText
from morphdata.segments.formats import FileFormat, read_document, write_bytes
from morphdata.segments.masking import flatten_text, mask_text
from morphdata.style import StyleConstraints
from morphdata.tokenization.spans import SpanTokenizer

type EditedSegment = tuple[Segment, EditedText]
type LineOptions = Mapping[str, Sequence[str | None]]  # By style field, a value for each segment.


class Position(NamedTuple):
    segment: str | None  # The id that the file gives it, if any.
    line: int  # One-based, in the file.
    character: int  # One-based, in that line.


class SegmentedText:
    """A text with its source. Plain text is streamed, and a translation file is held in memory."""

    def __init__(self, text: Text, source: Source | None, document: Document | None):
        self.text, self.source, self.document = text, source, document
        if document and source:
            _attach_sources(document, source)

    def __iter__(self) -> Iterator[Segment]:
        if self.document:
            return iter(self.document.segments)
        rows = read_parallel([self.source.text, self.text] if self.source else [self.text])
        return (
            Segment(row[-1], row[0] if self.source else "", line=line)
            for line, row in enumerate(rows, 1)
        )

    def is_too_long(self, segment: Segment) -> bool:
        """Such a segment of a translation file is skipped. In plain text it is an error."""
        texts = [text for text in (segment.text, segment.source) if len(text) > MAX_WORDS_PER_LINE]
        if not self.document or not texts:
            return False
        lines = [convert(text) for text in texts for convert in (flatten_text, _get_masked_text)]
        return bool(SpanTokenizer()(lines).words.lengths.max() > MAX_WORDS_PER_LINE)

    def is_ignored(self, segment: Segment) -> bool:
        is_untranslated = segment.text == segment.source or not segment.text.strip()
        return bool(self.document) and (is_untranslated or self.is_too_long(segment))

    def get_model_input(self, template: Source, *, is_masked: bool) -> tuple[Text, Source | None]:
        """Return one line for each segment, with the same character offsets, and their source.

        `template` gives the settings of a source that comes from the translation file.
        """
        convert = _get_masked_text if is_masked else flatten_text
        if not self.document:
            if not is_masked:
                return self.text, self.source
            source = self.source and replace(self.source, text=_MaskedLines(self.source.text))
            return _MaskedLines(self.text), source
        pairs = [("", "") if self.is_ignored(item) else (item.text, item.source) for item in self]
        target = Lines((convert(text) for text, _ in pairs), f"the translations in {self.text}")
        sources = Lines((convert(text) for _, text in pairs), f"the sources in {self.text}")
        has_source = any(item.source for item in self) or not self.document.segments
        return target, replace(self.source or template, text=sources) if has_source else None

    def iter_styles(
        self, default: StyleConstraints, language: str, line_options: LineOptions
    ) -> Iterator[StyleConstraints]:
        """Yield each segment's style. A translation file's are all validated at once."""
        default.validate_language(language)
        for name, values in line_options.items():
            if len(values) != (count := sum(1 for _ in self)):
                raise InputError(
                    f"{name} has {len(values)} values; expected {count}, one a segment"
                )

        @cache
        def create_style(values: tuple[object, ...]) -> StyleConstraints:
            style = default.override(dict(zip(vars(default), values, strict=True)))
            style.validate_language(language)
            return style

        def get_style(index: int, segment: Segment) -> StyleConstraints:
            values = (
                segment.options.get(name, line_options[name][index] if name in line_options else "")
                for name in vars(default)
            )
            try:
                return create_style(tuple(item if item is None else str(item) for item in values))
            except InputError as error:
                raise InputError(str(error), self.text, segment.line) from None

        if not self.document and not line_options:
            return iter(lambda: default, None)
        return iter([get_style(index, segment) for index, segment in enumerate(self)])

    def get_position(self, segment: Segment, index: int) -> Position:
        """Return where `segment.text[index]` is in the file."""
        if not self.document:
            return Position(None, segment.line, index + 1)
        return Position(segment.id, *self.document.get_position(segment.get_run(index).start))

    def write(self, path: Path, results: Iterable[EditedSegment]) -> None:
        if self.document:
            write_bytes(path, _render_document(self.document, results))
        else:
            write_verbatim(path, merge_edited_lines(self.text, (item.text for _, item in results)))

    def collect_lines(self, results: Iterable[EditedSegment]) -> list[str]:
        """Return the lines that `write` would write, without their endings."""
        if not self.document:
            lines = (edited.text for _, edited in results)
            return list(merge_edited_lines(self.text, lines, keep_framing=False))
        content = _render_document(self.document, results).decode(self.document.encoding)
        return content.removeprefix(BOM).replace("\r\n", "\n").removesuffix("\n").split("\n")


@contextmanager
def open_segments(
    text: Text, source: Source | None, file_format: FileFormat | None, language: str
) -> Iterator[SegmentedText]:
    with make_rereadable(text), make_rereadable(source and source.text):
        yield SegmentedText(text, source, read_document(text, file_format, language))


def _attach_sources(document: Document, source: Source) -> None:
    if any(segment.source for segment in document.segments):
        raise InputError("contains its source, so --source cannot be used", document.name)
    lines = list(read_lines(source.text))
    if len(lines) != len(document.segments):
        message = f"has {len(lines)} lines; expected {len(document.segments)}, one a segment"
        raise InputError(message, source.text)
    pairs = zip(document.segments, lines, strict=True)
    document.segments = [replace(segment, source=line) for segment, line in pairs]


def _render_document(document: Document, results: Iterable[EditedSegment]) -> bytes:
    return document.render(
        segment.get_run(index)._replace(text=text)
        for segment, edited in results
        for index, text in edited.get_replacements().items()
    )


def _get_masked_text(text: str) -> str:
    return mask_text(text).text


class _MaskedLines(Lines):
    """The masked lines of a text, which is read again for each iteration."""

    def __init__(self, text: Text):
        self._text, self.name, self.lines = text, str(text), self  # type: ignore[assignment]
        self._count_lines: Callable[[], int | None] = cache(lambda: count_lines(text))

    def __iter__(self) -> Iterator[str]:
        return map(_get_masked_text, read_sentences(self._text))

    def __len__(self) -> int:
        return self._count_lines() or 0

    def __bool__(self) -> bool:
        return True
