"""The line-aligned texts of an evaluation: their names, and reading them in blocks."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from morphdata.corpus.parallel import read_parallel
from morphdata.errors import InputError
from morphdata.files.streams import STANDARD_STREAM
from morphdata.files.text import Text, TextLike, to_text, validate_sequence
from morphdata.options import validate_option
from morphdata.report.arguments import collect_items
from morphoscope.evaluation.challenge_sets import remove_annotations

type TextsLike = TextLike | Iterable[TextLike]
_LINE_OVERHEAD_CHARACTERS = 20  # Bounds the number of blank lines in a block.


class Block(NamedTuple):
    """Consecutive lines of every text. Only `formality` keeps CoCoA-MT's annotations."""

    first_line: int  # Zero-based.
    line_count: int
    hypotheses: Sequence[Sequence[str]]  # For each system.
    references: Sequence[Sequence[str]]
    counterfactual: Sequence[Sequence[str]]
    counterfactual_hypotheses: Sequence[Sequence[str]]
    formality: Sequence[Sequence[str]]

    @property
    def columns(self) -> list[Sequence[str]]:
        """The lines of each of `EvaluationTexts.texts`."""
        return [lines for group in self[2:] for lines in group]


@dataclass(frozen=True)
class EvaluationTexts:
    """The texts of one evaluation. A group that was not given is empty."""

    systems: Sequence[str]  # Distinct names.
    hypotheses: Sequence[Text]
    references: Sequence[Text] = ()
    counterfactual: Sequence[Text] = ()  # One reference of the opposite gender.
    counterfactual_hypotheses: Sequence[Text] = ()
    formality: Sequence[Text] = ()  # The annotated formal and informal references.

    @property
    def _groups(self) -> list[Sequence[Text]]:
        counterfactual = self.counterfactual, self.counterfactual_hypotheses
        return [self.hypotheses, self.references, *counterfactual, self.formality]

    @property
    def texts(self) -> list[Text]:
        return [text for group in self._groups for text in group]

    def read_blocks(self, max_characters: int) -> Iterator[Block]:
        """Yield blocks of about `max_characters` in all texts together."""
        rows, character_count, first_line = list[Sequence[str]](), 0, 0
        for row in read_parallel(self.texts):
            rows.append(row)
            character_count += sum(map(len, row)) + _LINE_OVERHEAD_CHARACTERS
            if character_count >= max_characters:
                yield self._create_block(rows, first_line)
                rows, character_count, first_line = [], 0, first_line + len(rows)
        if rows:
            yield self._create_block(rows, first_line)

    def _create_block(self, rows: Sequence[Sequence[str]], first_line: int) -> Block:
        columns = zip(*rows, strict=True)
        *groups, formality = ([next(columns) for _ in group] for group in self._groups)
        hypotheses, references, counterfactual, counterfactual_hypotheses = (
            [list(map(remove_annotations, lines)) for lines in group] for group in groups
        )
        counterfactuals = counterfactual, counterfactual_hypotheses
        return Block(first_line, len(rows), hypotheses, references, *counterfactuals, formality)


def collect_texts(texts: TextsLike | None, name: str) -> list[Text]:
    """Return the texts of the parameter `name`, which takes one text or several.

    A list of strings is the lines of one text, unless the strings name files.
    """
    if texts is None:
        return []
    if isinstance(texts, str | os.PathLike):
        return [to_text(texts, name)]
    validate_sequence(texts, name, "lines or texts")
    items: list[Any] = list(texts)  # type: ignore[arg-type]
    if not items:
        raise InputError(f"{name} is empty; expected a path, a list of lines, or a list of those")
    if isinstance(items[0], str) and not _are_paths(items):
        return [to_text(items, name)]
    return [to_text(item, f"{name}[{index}]") for index, item in enumerate(items)]


def _are_paths(items: Sequence[object]) -> bool:
    """Among strings without spaces, one existing file suffices, so that a typo is reported."""
    has_spaces = any(" " in str(item) or not item for item in items)
    return (all if has_spaces else any)(map(_is_file, items))


def _is_file(item: object) -> bool:
    # `Path.is_file` would ignore a trailing slash, and take "" for the current directory.
    return isinstance(item, str | os.PathLike) and os.path.isfile(item)  # noqa: PTH113


def collect_systems(
    hypotheses: Mapping[str, TextLike] | TextsLike, names: str | Sequence[str] | None = None
) -> dict[str, Text]:
    """Return each system's text by a distinct name: from `names`, its key, or its file's name."""
    if not isinstance(hypotheses, Mapping):
        texts = collect_texts(hypotheses, "hypotheses")
        systems = dict(zip(_name_texts(texts), texts, strict=True))
    elif invalid_names := [name for name in hypotheses if not (isinstance(name, str) and name)]:
        raise InputError(f"hypotheses has the key {invalid_names[0]!r}; expected a system's name")
    else:
        systems = {
            name: to_text(text, f"hypotheses[{name!r}]") for name, text in hypotheses.items()
        }
    if not systems:
        raise InputError("hypotheses is empty; expected the output of one or more systems")
    if names is None:
        return systems
    names = [
        validate_option("system", name, str) for name in collect_items(names, "system", "names")
    ]
    if not len(systems) == len(names) == len(set(filter(None, names))):
        expected = f"expected {len(systems)} distinct names, one for each hypothesis"
        raise InputError(f"--system cannot be {names}; {expected}")
    return dict(zip(names, systems.values(), strict=True))


def _name_texts(texts: Sequence[Text]) -> list[str]:
    """Files with one name get as many parent directories as distinguish them."""
    paths = [
        ("stdin",) if text == STANDARD_STREAM
        else Path(os.path.abspath(text)).parts if isinstance(text, Path)  # noqa: PTH100
        else (text.name,)
        for text in texts
    ]  # fmt: skip
    names = []
    for path in paths:
        depth = 1
        while any(other != path and other[-depth:] == path[-depth:] for other in paths):
            depth += 1
        # A file's name may not be valid UTF-8.
        names.append(os.fsencode(Path(*path[-depth:])).decode(errors="backslashreplace"))
    name_counts = Counter(names)
    return [
        f"{name} ({position})" if name_counts[name] > 1 else name
        for position, name in enumerate(names, 1)
    ]
