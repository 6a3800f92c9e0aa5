"""Word alignments as Pharaoh text: `source-target` pairs, zero-based."""

import re
from collections.abc import Iterable

from morphdata.errors import InputError
from morphdata.files.text import Text

_PAIR = re.compile("([0-9]{1,9})-([0-9]{1,9})")


def format_links(links: Iterable[tuple[int, int]]) -> str:
    return " ".join(f"{source}-{target}" for source, target in links)


def parse_links(
    line: str, source_length: int, target_length: int, path: Text, line_number: int
) -> list[tuple[int, int]]:
    links = []
    for pair in line.split():
        if not (match := _PAIR.fullmatch(pair)):
            raise InputError(f"{pair!r} is not a pair such as 0-1", path, line_number)
        source, target = map(int, match.groups())
        if source >= source_length or target >= target_length:
            sizes = f"{source_length} source and {target_length} target words"
            message = f"{pair} is out of range for {sizes}; pairs are source-target, zero-based"
            raise InputError(message, path, line_number)
        links.append((source, target))
    return links
