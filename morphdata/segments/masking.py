"""Find the placeholders, markup, code and terms of a segment, and hide them from a model."""

import html
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import regex

from morphdata.files.text import casefold_word
from morphdata.tokenization.spans import remove_markup

type SpanType = Literal["number", "placeholder", "selector", "literal"]

_TAG = r"</?[A-Za-z!][^<>]{0,2000}>"
_PRINTF = r"%(?:\d+\$|\(\w+\))?[-+\#0']*+(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:hh|ll|[hlzjtL])?"
_ENTITY = r"&(?:[A-Za-z]\w{1,30}|\#\d{1,7}|\#[xX]\w{1,6});"
_SELECTOR = r"(?:=\d+|[\w-]+)\s*\{"
# The order of the alternatives is their priority. Each group name is a way to mask the match.
_PROTECTED = regex.compile(
    rf"""(?xs)
    (?P<selector>
        \{{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,\s*(?:offset:\s*\d+\s*)?{_SELECTOR})
    | (?P<number>{_PRINTF}[diuf] | \{{\s*\w+\s*,\s*number\b[^{{}}]*\}})
    | (?P<placeholder>
        ```.*?``` | ``.{{1,2000}}?`` | `[^`]{{1,2000}}`
        | <(?P<element>code|kbd|pre|samp|script|style|tt|var)\b[^<>]*>.{{0,5000}}?</(?P=element)>
        | \{{\{{[^{{}}]*\}}\}} | [$%\#]?\{{[^{{}}]*\}} | \$\([^()]*\) | \$\w+
        | %[A-Z_]{{2,}}%? | {_PRINTF}[A-Za-z@] | %L?\d+ | (?<![\w:]):[a-z_]\w*
        | \b\w++(?:\(\p{{L}}{{1,5}}\)|[·⋅•]\p{{L}}+|[*:]\p{{Ll}}+)+\w*)  # Alternative endings.
    | (?P<literal>
        {_TAG} | \[/\w+\] | \[(?:[biu]|url|code|quote|color|size)(?:=[^\]]{{0,200}})?\]
        | \b(?:[a-z]{{2,8}}://|www\.|mailto:)[^\s<>{{}}]+
        | (?<![\w-])(?:--|[@\#])\p{{L}}[\w-]*(?:=\w+)?
        | \b\w++(?:\(\)|(?:(?:[./@=]|::|->|\\(?![nrt]))\w++)+)
        | (?:\b[A-Z]:|~)?(?:/|\\(?![nrt]))[\w.-]+ | \b[A-Z]:\\[\w.\\-]+ | \b\w++/
        | \b\w*\ufffd[\w\ufffd]* | \ufffd[\w\ufffd]*)
    | (?P<blank>
        (?:\\[nrt] | \*{{1,3}} | ~~ | \[(?=[^\[\]]*\]\() | \]\([^()\s]*\))[.,!?]?)
    | (?P<escaped>(?:\b\w++)?(?:{_ENTITY}\w*+)+)
    | (?P<accelerator>(?:\b\w++)?[&~]\w+ | \b(?=\w*_)\w+)
    """
)
_PROTECTED_IN_BRANCH = regex.compile(
    rf"""{_PROTECTED.pattern}
    | (?P<next_branch>\}}\s*{_SELECTOR}) | (?P<last_branch>\}}\s*\}}[.,!?]?) | (?P<number>\#)"""
)
_SPLIT_WORD = regex.compile(rf"\b\w++(?:(?:{_TAG}|\*+)+\w++)+")
_CONTROL_CHARACTER = regex.compile("[\0-\x08\n-\x1f\ud800-\udfff]|^\ufeff")
_TERM_TOKEN = regex.compile(r"\w+|\S")
_HAS_SYNTAX = regex.compile(r"[^\w\s,;!?'’.-]|_|\.\w|--|[\0-\x1f]")


class ProtectedSpan(NamedTuple):
    start: int
    end: int
    type: SpanType  # `selector` is the syntax of an ICU plural or select argument.


class MaskedText(NamedTuple):
    """`text` has the length of the original, and differs from it only within `spans`."""

    text: str
    spans: list[ProtectedSpan]


def flatten_text(text: str) -> str:
    """Replace each line break and other control character by a space."""
    return _CONTROL_CHARACTER.sub(" ", text)


def mask_text(text: str) -> MaskedText:
    """Reduce each placeholder to one token, and remove syntax that is not part of the sentence."""
    if not _HAS_SYNTAX.search(text):
        return MaskedText(text, [])
    spans = [
        ProtectedSpan(match.start(), match.end(), "literal")
        for pattern in (_SPLIT_WORD, _CONTROL_CHARACTER)
        for match in pattern.finditer(text)
    ]
    characters = list(text)
    for start, end, group in _iter_matches(text):
        characters[start:end] = _create_mask(text[start:end], group)
        is_typed = group in ("number", "placeholder", "selector")
        spans.append(ProtectedSpan(start, end, group if is_typed else "literal"))  # type: ignore[arg-type]
    return MaskedText(flatten_text("".join(characters)), spans)


def _iter_matches(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each span with its group name. `depth` counts the open ICU arguments."""
    depth = offset = 0
    while match := (_PROTECTED_IN_BRANCH if depth else _PROTECTED).search(text, offset):
        group, offset = match.lastgroup, match.end()
        depth += (group == "selector") - (group == "last_branch")
        yield match.start(), offset, "selector" if group.endswith("branch") else group


def _create_mask(text: str, group: str) -> str:
    match group:
        case "number":
            return "#" if len(text) == 1 else text if text == "%d" else _create_placeholder(text)
        case "placeholder":
            return _create_placeholder(text)
        case "selector" if text.startswith("}") and text.endswith("{"):
            return ".".ljust(len(text))  # Each branch is read as a sentence.
        case "selector" | "blank":  # A final punctuation mark stays attached to its word.
            return (text[-1] if text[-1] in ".,!?" else "").ljust(len(text))
        case "escaped":
            return html.unescape(text).replace("\xa0", " ").rjust(len(text))
        case "accelerator":
            return regex.sub("[_&~]", "", text).rjust(len(text))
    return text


def _create_placeholder(text: str) -> str:
    return text if text == "%s" else "{" + "x" * (len(text) - 2) + "}"


class ProtectedTerms:
    """Words and phrases that match as whole words, in any letter case and with any spacing."""

    def __init__(self, terms: Iterable[str]):
        self._terms = {tuple(map(casefold_word, _TERM_TOKEN.findall(term))) for term in terms}
        self._lengths = defaultdict[str, set[int]](set)  # By the first token.
        for tokens in filter(None, self._terms):
            self._lengths[tokens[0]].add(len(tokens))

    def find_spans(self, text: str) -> Iterator[ProtectedSpan]:
        matches = list(_TERM_TOKEN.finditer(remove_markup(text))) if self._lengths else []
        tokens = tuple(casefold_word(match[0]) for match in matches)
        for index, token in enumerate(tokens):
            for length in self._lengths.get(token, ()):
                if (term := tokens[index : index + length]) in self._terms:
                    end = matches[index + len(term) - 1].end()
                    yield ProtectedSpan(matches[index].start(), end, "literal")
