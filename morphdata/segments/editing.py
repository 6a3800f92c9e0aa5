"""`EditedText`: successive edits of a text, each traced back to the characters of the input."""

from collections.abc import Iterable


class EditedText:
    def __init__(self, text: str):
        self.original = self.text = text
        self._origins: list[int] | None = None  # For each character, an index into `original`.

    def get_origin(self, index: int) -> int:
        return index if self._origins is None else self._origins[index]

    def apply_edits(self, edits: Iterable[tuple[int, int, str]]) -> None:
        """Replace disjoint spans of `text`. A common prefix or suffix keeps its characters."""
        for start, end, after in sorted(edits, reverse=True):
            if self._origins is None:
                self._origins = list(range(len(self.text)))
            prefix = _get_common_prefix_length(self.text[start:end], after)
            start, after = start + prefix, after[prefix:]
            suffix = _get_common_prefix_length(self.text[start:end][::-1], after[::-1])
            end, after = end - suffix, after[: len(after) - suffix]
            anchor = start - 1 if start == end and (prefix or start == len(self.text)) else start
            self._origins[start:end] = [self._origins[anchor]] * len(after)
            self.text = self.text[:start] + after + self.text[end:]

    def get_replacements(self) -> dict[int, str]:
        """Return the new text of each character of `original` that has changed."""
        if self._origins is None:
            return {}
        cells = [""] * len(self.original)
        for origin, character in zip(self._origins, self.text, strict=True):
            cells[origin] += character
        return {index: cell for index, cell in enumerate(cells) if cell != self.original[index]}


def _get_common_prefix_length(left: str, right: str) -> int:
    length = min(len(left), len(right))
    return next((index for index in range(length) if left[index] != right[index]), length)
