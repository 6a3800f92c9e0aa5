"""Copy the byte order mark, carriage returns and line endings of a text to its edited lines."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from morphdata.corpus.treebank import is_treebank
from morphdata.files.text import BOM, Text, read_verbatim_lines


def merge_edited_lines(
    text: Text, edited_lines: Iterable[str], *, keep_framing: bool = True
) -> Iterator[str]:
    """Yield each of `edited_lines` with the carriage returns that its line of `text` has.

    With `keep_framing`, the lines also get their byte order mark and their endings, and blank
    lines beyond the end of the source are kept. `text` must be rereadable.
    """
    if is_treebank(text):  # Its sentences become lines of plain text.
        yield from (line + "\n" * keep_framing for line in edited_lines)
        return
    stored_lines = read_verbatim_lines(text)
    for index, (edited, stored) in enumerate(zip(edited_lines, stored_lines, strict=False)):
        prefix = BOM if index == 0 and stored.startswith(BOM) else ""
        content = stored.removeprefix(prefix).removesuffix("\n").removesuffix("\r")
        if "\r" in content:
            edited = _restore_carriage_returns(content, edited)
        yield prefix + edited + stored[len(prefix) + len(content) :] if keep_framing else edited
    if keep_framing:
        yield from stored_lines


def _restore_carriage_returns(original: str, edited: str) -> str:
    """`edited` derives from `original`, in which each carriage return was read as a space."""
    original_words, edited_words = original.replace("\r", " ").split(" "), edited.split(" ")
    original_separators = [character for character in original if character in " \r"] + [""]
    separators = original_separators
    if len(edited_words) != len(original_words):
        separators = [" "] * len(edited_words)
        matcher = SequenceMatcher(None, original_words, edited_words, autojunk=False)
        for _, start, end, edited_start, edited_end in matcher.get_opcodes():
            # Where the word counts differ, the separator after the last word is kept.
            for distance in range(1, min(end - start, edited_end - edited_start) + 1):
                separators[edited_end - distance] = original_separators[end - distance] or " "
        separators[-1] = ""
    return "".join(map(str.__add__, edited_words, separators, strict=True))
