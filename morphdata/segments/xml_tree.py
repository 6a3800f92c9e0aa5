"""Parse XML into elements whose text keeps its offsets. No entity is fetched or expanded."""

import codecs
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from morphdata.errors import InputError
from morphdata.segments.document import INLINE_PLACEHOLDER, Document, Run

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_ENCODINGS_BY_PREFIX = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_MAX_DEPTH = 200


@dataclass(slots=True)
class Element:
    name: str  # Without a namespace prefix.
    attributes: dict[str, str]
    offset: int
    children: list[Element | Run] = field(default_factory=list)

    def iter_children(self, *names: str) -> Iterator[Element]:
        return (item for item in self.children if isinstance(item, Element) and item.name in names)


def parse_xml(data: bytes, name: object) -> tuple[Document, Element]:
    """Return a document without segments, and its root element."""
    declared = _DECLARED_ENCODING.match(data)
    encoding = _ENCODINGS_BY_PREFIX.get(data[:2]) or (declared[1].decode() if declared else "utf-8")
    document = Document(data, encoding, name)
    return document, _TreeBuilder(document).build_tree()


class _TreeBuilder:
    def __init__(self, document: Document):
        self._document, self._data = document, document.content.encode()
        self._stack = [Element("", {}, 0)]
        self._byte_offset = self._offset = 0
        self._is_cdata, self._parser = False, expat.ParserCreate("utf-8")

    def build_tree(self) -> Element:
        parser = self._parser
        parser.StartElementHandler, parser.CharacterDataHandler = self._open_element, self._add_text
        parser.EndElementHandler = lambda _: self._stack.pop()
        parser.StartCdataSectionHandler = lambda: setattr(self, "_is_cdata", True)
        parser.EndCdataSectionHandler = lambda: setattr(self, "_is_cdata", False)
        parser.EntityDeclHandler, parser.SkippedEntityHandler = (
            self._reject_entity,
            self._add_entity,
        )
        try:
            parser.Parse(self._data, True)
        except expat.ExpatError as error:
            message = f"invalid XML: {expat.ErrorString(error.code)}"
            raise InputError(message, self._document.name, error.lineno) from None
        return next(item for item in self._stack[0].children if isinstance(item, Element))

    def _get_offset(self) -> int:
        """Return the character offset of the current event."""
        self._offset += len(self._data[self._byte_offset : self._parser.CurrentByteIndex].decode())
        self._byte_offset = self._parser.CurrentByteIndex
        return self._offset

    def _open_element(self, name: str, attributes: dict[str, str]) -> None:
        element = Element(name.rpartition(":")[2], attributes, self._get_offset())
        if len(self._stack) > _MAX_DEPTH:
            message = f"nests elements more than {_MAX_DEPTH} deep"
            raise self._document.create_error(message, element.offset)
        self._stack[-1].children.append(element)
        self._stack.append(element)

    def _add_text(self, text: str) -> None:
        """Expat reports each reference and each line ending as a separate event."""
        content, start = self._document.content, self._get_offset()
        end = start + len(text) + content.startswith("\r\n", start)
        if content[start] == "&" and not self._is_cdata:
            end = content.index(";", start) + 1
        self._stack[-1].children.append(
            Run(text, start, end, str if self._is_cdata else self._escape)
        )

    def _escape(self, text: str) -> str:
        encoding = self._document.encoding
        return html.escape(text, quote=False).encode(encoding, "xmlcharrefreplace").decode(encoding)

    def _add_entity(self, *_: object) -> None:
        """Keep a reference to an entity of an external DTD, which is not read."""
        offset = self._get_offset()
        self._stack[-1].children.append(Run(INLINE_PLACEHOLDER, offset, offset))

    def _reject_entity(self, name: str, *_: object) -> None:
        message = f"declares the XML entity {name!r}; entities are never expanded, so remove it"
        raise InputError(message, self._document.name, self._parser.CurrentLineNumber)
