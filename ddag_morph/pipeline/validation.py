"""The text checks that depend on a placeholder scheme."""

from typing import Literal

from ddag_morph.placeholders.scheme import PlaceholderScheme
from morphdata.alignment.aligner import Aligner
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.statistics.proportions import is_significantly_below
from morphdata.validation.language import create_text_error
from morphdata.validation.text_validator import (
    MIN_PLACEHOLDER_FRACTION,
    TextValidator,
    count_tokens,
    is_word,
)

_EXPECTED_PLACEHOLDER_FRACTION = 0.1  # Of the words of simplified text.


class SchemeTextValidator(TextValidator):
    """Also validate that the text is in the expected `state`."""

    def __init__(
        self,
        scheme: PlaceholderScheme,
        target: Text,
        state: Literal["inflected", "simplified"],
        hint: str = "",
        *,
        any_text: bool = False,
        is_trained: bool = False,
        aligner: Aligner | None = None,
    ):
        super().__init__(
            scheme, target, hint, any_text=any_text, is_trained=is_trained, aligner=aligner
        )
        self._scheme, self._state, self.syntax = scheme, state, scheme.syntax

    def is_placeholder(self, word: str) -> bool:
        return bool(self._scheme.get_candidate_set(word))

    def lemmatize(self, text: TokenizedCorpus) -> TokenizedCorpus:
        return self._scheme.lemmatize(text)

    def validate_state(self, text: TokenizedCorpus) -> None:
        if self._state == "inflected":
            super().validate_state(text)
            return
        word_count = count_tokens(text, is_word)
        max_count = max(2, word_count * MIN_PLACEHOLDER_FRACTION)
        if (
            not count_tokens(text, self.syntax.complete_pattern.fullmatch)
            and is_significantly_below(0, word_count, _EXPECTED_PLACEHOLDER_FRACTION)
            and len(self._scheme.find_placeholders(text, None).token_indices) > max_count
        ):
            message = "has no placeholders; give simplified text, or use `correct`"
            raise create_text_error(message, self.target)


def validate_training_coverage(
    placeholder_count: int,
    word_count: int,
    scheme: PlaceholderScheme,
    target: Text,
    *,
    any_text: bool,
) -> None:
    """Require placeholders to train on. With `any_text`, one is enough."""
    if placeholder_count <= (0 if any_text else word_count * MIN_PLACEHOLDER_FRACTION):
        counts = (
            f"{placeholder_count:,} {' and '.join(scheme.word_classes)} in {word_count:,} words"
        )
        message = f"the lexicon covers too little of it: {counts}"
        message += "; give a larger lexicon of this language"
        raise (
            create_text_error(message, target) if placeholder_count else InputError(message, target)
        )
