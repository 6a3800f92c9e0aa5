"""Read sentences with their original spacing, for models that were trained on raw text."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from morphdata.corpus.treebank import is_treebank
from morphdata.files.streams import resolve_input
from morphdata.files.text import Lines, Text, read_lines
from morphdata.tokenization.offsets import fold_text


def buffer_stream(text: Text) -> Text:
    """Return `text` in a form that can be read more than once. A pipe is read into memory."""
    if isinstance(text, Path) and not resolve_input(text).is_file():
        return Lines(read_lines(text), str(text))
    return text


def read_written_sentences(text: Text) -> Iterator[str]:
    """Yield what `read_sentences` yields, but with the original spacing of CoNLL-U sentences."""
    if not is_treebank(text):
        yield from read_lines(text)
        return
    for has_content, block in groupby(read_lines(text), lambda line: bool(line.strip())):
        if has_content and (sentence := _restore_sentence(block)):
            yield sentence


def _restore_sentence(lines: Iterable[str]) -> str:
    """Return the `# text` comment if it matches the forms, or else join them by `SpaceAfter`."""
    comment, segments, multiword_end = "", [], 0
    for line in lines:
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            comment = value.strip() if key.strip() == "text" else comment
            continue
        columns = line.rstrip().split("\t")
        first, _, last = columns[0].partition("-")
        # `read_sentences` reports malformed rows. Empty nodes, such as 1.1, are not written.
        if len(columns) == 10 and first.isdecimal() and int(first) > multiword_end:
            multiword_end = int(last) if last.isdecimal() else multiword_end
            segments += [columns[1], "" if "SpaceAfter=No" in columns[9].split("|") else " "]
    sentence = "".join(segments[:-1])
    return comment if sentence and fold_text(comment) == fold_text(sentence) else sentence
