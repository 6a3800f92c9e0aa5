"""A binomial test for the checks of a text's language and alignment."""

from math import sqrt

# z-score threshold of the one-sided test. A value of 3 limits false rejections of short inputs.
_Z_SCORE_THRESHOLD = 3
ANY_TEXT_HINT = "If the text is as intended, pass --any-text (any_text=True in Python)"


def is_significantly_below(count: float, total: float, proportion: float) -> bool:
    """Return whether `count` out of `total` is significantly below `proportion`."""
    return count < total * proportion - _Z_SCORE_THRESHOLD * sqrt(
        total * proportion * (1 - proportion)
    )
