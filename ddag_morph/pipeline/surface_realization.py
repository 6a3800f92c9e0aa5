"""Turning selected forms into text edits, with the elisions and contractions that they require."""

from ddag_morph.placeholders.candidates import CandidateSet
from ddag_morph.placeholders.scheme import PlaceholderScheme
from morphdata.analysis.analyzer import Analyzer
from morphdata.corpus.blocks import Block
from morphdata.tokenization.placeholders import match_default_case
from morphdata.tokenization.spans import TYPOGRAPHIC_APOSTROPHE
from morphdata.tokenization.tokens import Edit


class SurfaceRealizer:
    def __init__(
        self,
        scheme: Analyzer,
        block: Block,
        words: dict[int, str],
        tags: dict[int, str] | None = None,
    ):
        """`words` has the new words by token index, before any elision.

        `tags` has their tags, which otherwise come from the placeholders of a `PlaceholderScheme`.
        """
        self._scheme, self._block, self._words, self._tags = scheme, block, words, tags or {}
        text = block.tokens.words
        self._line_ends = set((text.starts + text.lengths - 1).tolist())
        self._surface_forms: dict[int, str] = {}

    def build_edits(self) -> dict[int, Edit]:
        """Return the edits by token index. An unchanged word has none."""
        edits = {}
        for index in sorted(self._words, reverse=True):  # A form depends on the next one.
            word = self._surface_forms[index] = self._apply_alternation(index, self._words[index])
            if word != self._get_original(index):
                edits[index] = self._create_edit(index, word)
            if self._has_changed_context(index - 1):
                original = self._get_original(index - 1)
                base_form = match_default_case(
                    original, self._scheme.language.get_base_forms(original.lower())[0]
                )
                if (word := self._apply_alternation(index - 1, base_form)) != original:
                    edits[index - 1] = self._create_edit(index - 1, word)
        return edits

    def _get_original(self, index: int) -> str:
        text = self._block.tokens.words
        return text.types[text.ids[index]]

    def _get_tag(self, index: int) -> str:
        text = self._block.target
        candidates = self._get_candidate_set(text.types[text.ids[index]])
        return candidates.tag if candidates else self._tags.get(index, "")

    def _get_candidate_set(self, word: str) -> CandidateSet | None:
        scheme = self._scheme
        return scheme.get_candidate_set(word) if isinstance(scheme, PlaceholderScheme) else None

    def _get_next_word(self, index: int) -> str:
        if index in self._line_ends:
            return ""
        return self._surface_forms.get(index + 1) or self._get_original(index + 1)

    def _apply_alternation(self, index: int, word: str) -> str:
        lowercase = word.lower()
        alternate = self._scheme.language.get_alternate(lowercase, self._get_tag(index))
        if alternate != lowercase and self._scheme.triggers_alternate(self._get_next_word(index)):
            return match_default_case(word, alternate)
        return word

    def _has_changed_context(self, index: int) -> bool:
        """Whether an unedited word precedes an edit that adds or removes an alternation trigger."""
        if index < 0 or index in self._words or index in self._line_ends:
            return False
        original = self._get_original(index + 1)
        is_triggered = self._scheme.triggers_alternate(self._get_next_word(index))
        return (
            not original.endswith("]") and self._scheme.triggers_alternate(original) != is_triggered
        )

    def _create_edit(self, index: int, word: str) -> Edit:
        tokens, text = self._block.tokens, self._block.tokens.text
        start, end = int(tokens.starts[index]), int(tokens.ends[index])
        if not word:  # A deletion includes the preceding space.
            return Edit(start - (text[start - 1 : start] == " "), end, "")
        if self._get_tag(index) == "DET" and index > 0 and index - 1 not in self._line_ends:
            previous_word = self._get_original(index - 1)
            contraction = self._scheme.language.contract(previous_word.lower(), word.lower())
            if contraction and text[tokens.ends[index - 1] : start].isspace():
                start, word = (
                    int(tokens.starts[index - 1]),
                    match_default_case(previous_word, contraction),
                )
        if not (word.endswith("'") or self._may_be_elided(index)):
            return Edit(start, end, word)
        end += text.startswith(TYPOGRAPHIC_APOSTROPHE, end)
        next_word = self._get_next_word(index)
        separator = text[end : tokens.starts[index + 1]] if next_word else "\n"
        if not word.endswith("'"):
            needs_space = not separator[:1].isspace() and next_word[:1].isalnum()
            return Edit(start, end, word + " " * needs_space)
        removes_space = self._block.is_raw and separator == " "
        if self._uses_typographic_apostrophe(start, end, removes_space):
            word = word[:-1] + TYPOGRAPHIC_APOSTROPHE
        return Edit(start, end + removes_space, word)

    def _may_be_elided(self, index: int) -> bool:
        original = self._get_original(index)
        candidates = self._get_candidate_set(original)
        return any(
            form.endswith("'") for form in (candidates.alternates if candidates else [original])
        )

    def _uses_typographic_apostrophe(self, start: int, end: int, removes_space: bool) -> bool:
        """Follow the original word or, if it has no apostrophe, the rest of its line."""
        text = self._block.tokens.text
        if text[end - 1] != "]" and not text[end - 1].isalpha():
            return text[end - 1] == TYPOGRAPHIC_APOSTROPHE
        line = text[text.rfind("\n", 0, start) + 1 : start + 500].partition("\n")[0]
        return removes_space and TYPOGRAPHIC_APOSTROPHE in line
