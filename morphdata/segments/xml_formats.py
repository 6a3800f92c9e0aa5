"""Read XLIFF 1.2, XLIFF 2 and TMX."""

from collections.abc import Iterator

from morphdata.errors import InputError
from morphdata.languages.codes import normalize_language_code
from morphdata.segments.document import INLINE_PLACEHOLDER, INLINE_TAG, Document, Run
from morphdata.segments.xml_tree import Element, parse_xml

_TEXT_ELEMENTS = frozenset(["g", "hi", "mrk", "pc"])  # Formatting around translatable text.
_TAG_ELEMENTS = frozenset(["bpt", "bx", "ec", "em", "ept", "ex", "it", "sc", "sm"])
_XLIFF_CONTAINERS = "file", "body", "group", "unit", "trans-unit", "segment"


def read_xml(data: bytes, name: object, language: str) -> Document:
    """Read the translations into `language`. The root element determines the format."""
    document, root = parse_xml(data, name)
    if root.name not in ("xliff", "tmx"):
        message = f"the root element is <{root.name}>; expected <xliff> or <tmx>"
        raise document.create_error(message, root.offset)
    codes = set[str]()
    for target, code, source, segment_id in (
        _iter_tmx_targets(root) if root.name == "tmx" else _iter_xliff_targets(root, {})
    ):
        codes.add(code)
        if not code or _is_same_language(code, language):
            source_text = "".join(run.text for run in _iter_runs(source)) if source else ""
            document.add_segment(list(_iter_runs(target)), target.offset, source_text, segment_id)
    if codes and not document.segments:
        message = (
            f"has translations in {', '.join(sorted(codes))}; expected the model's, {language}"
        )
        raise InputError(message, name)
    return document


type _Target = tuple[Element, str, Element | None, str | None]  # With language, source and id.


def _iter_xliff_targets(element: Element, inherited: dict[str, str]) -> Iterator[_Target]:
    attributes = inherited | element.attributes
    if element.name in ("trans-unit", "segment"):
        own_id = element.attributes.get("id")
        ids = [inherited.get("id"), own_id] if element.name == "segment" else [own_id]
        source = next(element.iter_children("source"), None)
        code = attributes.get("target-language") or attributes.get("trgLang", "")
        for target in element.iter_children("target"):
            if attributes.get("translate") != "no":
                segment_id = "/".join(filter(None, ids)) or None
                yield target, target.attributes.get("xml:lang", code), source, segment_id
    for child in element.iter_children(*_XLIFF_CONTAINERS):
        yield from _iter_xliff_targets(child, attributes)


def _iter_tmx_targets(root: Element) -> Iterator[_Target]:
    """Any variant can be a target. Its source is that of `srclang`, or else the first other one."""
    header = next(root.iter_children("header"), root)
    for unit in (unit for body in root.iter_children("body") for unit in body.iter_children("tu")):
        source_code = (header.attributes | unit.attributes).get("srclang", "")
        variants = [
            (variant.attributes.get("xml:lang") or variant.attributes.get("lang") or "und", segment)
            for variant in unit.iter_children("tuv")
            for segment in variant.iter_children("seg")
        ]
        by_priority = sorted(variants, key=lambda item: not _is_same_language(item[0], source_code))
        for code, target in variants:
            sources = (item for other, item in by_priority if not _is_same_language(other, code))
            yield target, code, next(sources, None), unit.attributes.get("tuid")


def _is_same_language(left: str, right: str) -> bool:
    codes = (code.replace("_", "-").partition("-")[0].lower() for code in (left, right))
    return len(set(map(normalize_language_code, codes))) == 1


def _iter_runs(element: Element) -> Iterator[Run]:
    """Native code and text that is marked as protected become one placeholder."""
    protected_ids = set[str | None]()  # The XLIFF 2 annotations that are open.
    for child in element.children:
        if isinstance(child, Run):
            if not protected_ids:
                yield child
            continue
        attributes, tag = child.attributes, Run(INLINE_TAG, child.offset, child.offset)
        is_protected = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
        if child.name == "sm" and is_protected:
            protected_ids.add(attributes.get("id"))
        elif child.name == "em":
            protected_ids.discard(attributes.get("startRef"))
        if is_protected or protected_ids or child.name not in _TEXT_ELEMENTS | _TAG_ELEMENTS:
            yield tag._replace(text=INLINE_PLACEHOLDER)
        elif child.name in _TEXT_ELEMENTS:
            yield from (tag, *_iter_runs(child), tag)
        else:
            yield tag
