"""Read gettext PO. translate-toolkit parses it, and each `msgstr` is then located in the file."""

import re
from collections.abc import Iterator

from translate.storage import pypo

from morphdata.errors import InputError
from morphdata.segments.document import Document, Run, split_escapes

_CHARSET = re.compile(
    rb'(?m)^(?:msgstr )?"[^\n]*?Content-Type:[^\n]*?charset=(?!CHARSET)([\w.:-]+)'
)
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_MSGSTR = re.compile(rf"(?m)^[ \t]*msgstr(?:\[(\d+)\])?((?:\s*{_STRING.pattern})*+)([^\n]*)")
_ESCAPE = re.compile(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]+|.)")


def read_po(data: bytes, name: object) -> Document:
    """Each plural form is a segment. The header and obsolete entries are not."""
    charset = _CHARSET.search(data)
    document = Document(data, charset[1].decode() if charset else "utf-8", name)
    if "\r" in document.content.strip() and "\n" not in document.content:
        raise InputError("its lines end in carriage returns; expected LF or CRLF", name, 1)
    # The parser gets UTF-8 and LF, whatever the file has, with the same line numbers.
    normalized = re.sub(rb"\r+\n", b"\n", document.content.encode())
    if charset:
        normalized = normalized.replace(b"charset=" + charset[1], b"charset=UTF-8", 1)
    try:
        units = pypo.pofile.parsestring(normalized).units
    except (ValueError, IndexError) as error:
        match = re.match(r"(.*?) on line (\d+)(.*)", str(error))
        message = f"invalid PO: {match[1].lower() + match[3] if match else error}"
        raise InputError(message, name, int(match[2]) if match else None) from None
    starts = [document.line_starts[max(unit.line_number or 1, 1) - 1] for unit in units]
    for unit, start, end in zip(units, starts, [*starts[1:], len(document.content)], strict=False):
        if unit.isobsolete() or not unit.msgid:
            continue
        matches = list(_MSGSTR.finditer(document.content, start, end))
        if not matches:
            raise document.create_error("invalid PO: expected msgstr after msgid", start)
        msgid, context = pypo.unquotefrompo(unit.msgid), unit.getcontext()
        for match in matches if msgid or context else ():
            if match[3].strip() and not match[3].lstrip().startswith("#"):
                message = f"invalid PO: expected a string, not {match[3].strip()[:40]!r}"
                raise document.create_error(message, match.start(3))
            is_plural = match[1] is not None and (int(match[1]) > 0 or len(matches) == 1)
            source = pypo.unquotefrompo(unit.msgid_plural) if is_plural else msgid
            segment_id = f"{context}|" * bool(context) + msgid + f"[{match[1]}]" * bool(match[1])
            runs = list(_iter_runs(document.content, *match.span(2)))
            document.add_segment(runs, match.start(), source, segment_id)
    return document


def _iter_runs(content: str, start: int, end: int) -> Iterator[Run]:
    for string in _STRING.finditer(content, start, end):
        span = string.start() + 1, string.end() - 1
        yield from split_escapes(content, span, _ESCAPE, _unescape, pypo.escapeforpo)


def _unescape(sequence: str) -> str:
    """An escaped byte of a multibyte character becomes U+FFFD, which protects its word."""
    text = pypo.unescape(sequence)
    return text if len(text) == 1 else "\ufffd"
