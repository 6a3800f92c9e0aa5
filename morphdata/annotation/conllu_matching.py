"""Match the sentences of a CoNLL-U file to the lines of a text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from morphdata.corpus.treebank import UNTAGGED, TreebankSentence, TreebankWord, read_treebank
from morphdata.errors import InputError
from morphdata.files.text import casefold_word
from morphdata.tokenization.spans import map_word_indices


class TreebankMatcher:
    """Reads a CoNLL-U file in step with a text, ignoring letter case. Empty lines are skipped.

    Args:
        path: The CoNLL-U file.
        text: The text's name in error messages.
        exact_words: Require the same tokenization. By default either side may split a word that
            the other does not.
    """

    def __init__(self, path: Path, text: object, *, exact_words: bool = False):
        self._path, self._text, self._exact_words = path, text, exact_words
        self._sentences = read_treebank(path)

    def match_lines(
        self, lines: Iterable[Sequence[str]], first_line: int = 0
    ) -> Iterator[TreebankWord]:
        """Yield an annotation for each word of `lines`, which follow `first_line` earlier lines."""
        for line_number, words in enumerate(lines, first_line + 1):
            if not words:
                continue
            if (sentence := next(self._sentences, None)) is None:
                message = f"has fewer sentences than {self._text}: none for line {line_number}"
                raise InputError(message, self._path)
            yield from self._match_sentence(words, sentence, line_number)

    def validate_end(self) -> None:
        if (sentence := next(self._sentences, None)) is not None:
            message = f"has more sentences than {self._text}"
            raise InputError(message, self._path, sentence.surface[0].line_number)

    def _match_sentence(
        self, words: Sequence[str], sentence: TreebankSentence, line_number: int
    ) -> list[TreebankWord]:
        for annotations in (sentence.syntactic, sentence.surface):
            if (forms := [annotation.form for annotation in annotations]) == words:
                return annotations
            if self._exact_words:
                if list(map(casefold_word, forms)) == list(map(casefold_word, words)):
                    return annotations
            elif (annotation_indices := map_word_indices(words, forms)) is not None:
                # An annotation goes to the first word with a letter that starts inside its form.
                matches, unused = [], dict(enumerate(annotations))
                for word, index in zip(words, annotation_indices.tolist(), strict=True):
                    is_match = index in unused and any(map(str.isalpha, word))
                    matches.append(
                        unused.pop(index) if is_match else TreebankWord(word, "_", UNTAGGED)
                    )
                return matches
        if not self._exact_words:
            message = f"the sentence does not match line {line_number} of {self._text}"
            line = sentence.surface[0].line_number
            raise InputError(f"{message}: {' '.join(words)[:200]}", self._path, line)
        if len(words) == len(sentence.syntactic):
            annotations = sentence.syntactic
        annotation, word = next(
            (annotation, word)
            for annotation, word in zip_longest(annotations, words)
            if not (annotation and word) or casefold_word(annotation.form) != casefold_word(word)
        )
        expected, actual = (
            repr(form) if form else "the end of the sentence"
            for form in (word, annotation and annotation.form)
        )
        message = f"expected {expected}, as in line {line_number} of {self._text}, got {actual}"
        raise InputError(message, self._path, (annotation or annotations[-1]).line_number)
