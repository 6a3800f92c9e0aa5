"""Operations on strings and on sequences of token ids."""

from collections.abc import Sequence


def count_common_prefix(left: Sequence[object], right: Sequence[object]) -> int:
    """Return the number of leading elements that `left` and `right` share."""
    for index, (left_item, right_item) in enumerate(zip(left, right, strict=False)):
        if left_item != right_item:
            return index
    return min(len(left), len(right))
