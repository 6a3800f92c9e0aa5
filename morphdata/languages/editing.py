"""`EditableSentence`: an analyzed sentence, as the rules of address and gender see and edit it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from morphdata.languages.base import Language
from morphdata.languages.casing import match_case
from morphdata.languages.tokens import BOUNDARY_TAG
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    format_bundle,
    get_feature_values,
    has_feature_values,
    is_unifiable,
)
from morphdata.lexicon.paradigms import Paradigm

# `verb` is a finite verb whose subject is the participant. `stressed` is any other free pronoun.
type Role = Literal[
    "subject", "verb", "imperative", "object", "reflexive", "stressed", "possessive"
]

_MOODS = ("Ind", "Sub", "Cnd", "Imp")


class ConversionError(Exception):
    """A sentence cannot be converted as a whole. The message is the reason that users see."""


class Register(NamedTuple):
    """A form of address."""

    is_formal: bool
    number: str  # `Sing` or `Plur`.


class Target(NamedTuple):
    """The requested features of a participant. None keeps the value that the text has."""

    gender: str | None = None  # `Masc` or `Fem`.
    number: str | None = None
    is_formal: bool | None = None


class Mention(NamedTuple):
    """A pronoun of the source text, or a verb that implies one."""

    role: Role
    person: str
    number: str | None  # None if the source does not mark it, and for the object `it`.
    position: float  # The expected index of its translation among the words of the sentence.
    verbs: tuple[str, ...] = ()  # The source words among which its verb is.


class WordAnalysis(NamedTuple):
    """One lexicon entry of a word, out of context."""

    tag: str  # As `Token.tag`.
    paradigm: Paradigm
    bundles: FeatureBundleSet

    @property
    def lemma(self) -> str:
        return self.paradigm.lemma

    @property
    def mood(self) -> str | None:
        return get_mood(self.paradigm)

    @property
    def category(self) -> str:
        return self.paradigm.inflection_class.category

    @property
    def is_present(self) -> bool:
        return "_Pres" in self.category

    def get_values(self, feature: str) -> frozenset[str]:
        return get_feature_values(self.bundles, feature)

    def inflect(self, excluded: Collection[str] = (), **features: str) -> str | None:
        return find_form(self.paradigm, excluded, **features)


@dataclass(eq=False)
class Word:
    """A token with its neighbors. Beyond either end of a sentence is an empty boundary word."""

    text: str = ""
    lower: str = ""
    tag: str = BOUNDARY_TAG
    index: int = -1  # In the sentence.
    start: int = 0  # Character offsets in the line.
    end: int = 0
    analyses: Sequence[WordAnalysis] = ()  # The most frequent first.
    previous: Word = field(init=False, repr=False)
    next: Word = field(init=False, repr=False)
    # From the analyzer: the subject of a verb, or the noun of a determiner or an adjective.
    controller: Word | None = field(default=None, repr=False)

    # These are set on the words that refer to the addressee or agree with it in person.
    role: Role | None = None
    register: Register = Register(False, "Sing")  # noqa: RUF009
    verb: WordAnalysis | None = None  # The selected analysis of a verb.
    is_ambiguous: bool = False  # Whether it may refer to a third person instead.

    gender: str | None = None  # Set on the words of a predicate that takes a new gender or number.
    output: str | None = None  # The replacement. An empty string deletes the word.

    def __post_init__(self) -> None:
        self.previous = self.next = self

    @property
    def is_boundary(self) -> bool:
        """Whether this is a punctuation mark or lies outside the sentence."""
        return self.tag in (BOUNDARY_TAG, "PUNCT")

    @property
    def is_initial(self) -> bool:
        """Whether its position alone requires a capital letter."""
        return self.previous.is_boundary and self.previous.lower not in (",", ";", "(", ")", "-")

    @property
    def current(self) -> str:
        """The lowercase text, after any replacement."""
        return self.lower if self.output is None else self.output.lower()

    def get_analyses(self, *tags: str) -> list[WordAnalysis]:
        return [analysis for analysis in self.analyses if analysis.tag in tags]

    def get_verbs(self, person: str, number: str, *moods: str) -> list[WordAnalysis]:
        """Return the finite analyses in one of `moods`: by default, any but the imperative."""
        return [
            analysis
            for analysis in self.analyses
            if analysis.mood in (moods or _MOODS[:3])
            and has_feature_values(analysis.bundles, person=person, number=number)
        ]

    def has_lemma(self, lemmas: Collection[str]) -> bool:
        return self.lower in lemmas or any(item.lemma in lemmas for item in self.analyses)

    def iter_following(self) -> Iterator[Word]:
        word = self
        while (word := word.next).tag != BOUNDARY_TAG:
            yield word

    def iter_preceding(self) -> Iterator[Word]:
        word = self
        while (word := word.previous).tag != BOUNDARY_TAG:
            yield word

    def find_next(self, skipped: Collection[str]) -> Word:
        """Return the first following word that is not in `skipped`."""
        word = self.next
        while word.lower in skipped:
            word = word.next
        return word

    def find_previous(self, skipped: Collection[str]) -> Word:
        word = self.previous
        while word.lower in skipped:
            word = word.previous
        return word

    def replace(self, form: str | None) -> None:
        """Replace the word by the lowercase `form`, in the word's letter case.

        Raises:
            ConversionError: if `form` is None, which stands for a gap in the lexicon.
        """
        if form is None:
            raise ConversionError(f"the lexicon lacks the required form of '{self.text}'")
        template = self.text.strip("-'")
        hyphen = "-" * form.startswith("-")
        cased = form and hyphen + match_case(template, form.removeprefix("-"), None)
        self.output = None if form == self.lower else cased


@dataclass
class EditableSentence:
    words: list[Word]
    language: Language
    look_up: Callable[[str], Sequence[WordAnalysis]]  # By lowercase form.
    get_paradigms: Callable[[str], list[Paradigm]]  # By lemma.
    mentions: Sequence[Mention] | None  # None without a source.
    follows_formal_address: bool = False  # Whether an earlier sentence of the line is formal.
    is_plural: bool = False  # Whether the sentence shows that it addresses several people.

    @property
    def is_question(self) -> bool:
        return any("?" in word.lower for word in self.words[-3:])

    def has_plural_mention(self, person: str) -> bool:
        return any((item.person, item.number) == (person, "Plur") for item in self.mentions or ())

    def find_mention(
        self, word: Word, *roles: Role, persons: str = "23", max_distance: float = 1000
    ) -> Mention | None:
        """Return the source mention in one of `roles` and `persons` that is nearest to `word`."""
        mentions = [
            mention
            for mention in self.mentions or ()
            if mention.role in roles
            and mention.person in persons
            and abs(mention.position - word.index) <= max_distance
        ]
        return min(mentions, key=lambda item: abs(item.position - word.index), default=None)

    def find_paradigm(self, lemma: str, mood: str) -> Paradigm | None:
        """Return the imperative of a verb, or its present tense in another mood."""
        paradigms = [
            paradigm
            for paradigm in self.get_paradigms(lemma)
            if get_mood(paradigm) == mood
            and (mood == "Imp" or "_Pres" in paradigm.inflection_class.category)
        ]
        return max(paradigms, key=lambda paradigm: len(paradigm.forms), default=None)

    def get_target_register(self, word: Word, target: Target) -> Register:
        """Return the register that `word` must take."""
        is_formal = word.register.is_formal if target.is_formal is None else target.is_formal
        number = "Plur" if self.is_plural and word.register.is_formal else word.register.number
        return Register(is_formal, target.number or number)


def get_mood(paradigm: Paradigm) -> str | None:
    """Return `Ind`, `Sub`, `Cnd` or `Imp` for a finite verb, and None for any other word."""
    tag, mood, *_ = *paradigm.inflection_class.category.split("_"), ""
    return mood if tag == "VERB" and mood in _MOODS else None


def find_form(
    paradigm: Paradigm | None, excluded: Collection[str] = (), **features: str
) -> str | None:
    """Return the most frequent form that is compatible with `features`, or None."""
    if paradigm is None:
        return None
    required = frozenset([format_bundle(features)])
    forms = zip(paradigm.forms, paradigm.inflection_class.bundles, strict=True)
    return next(
        (
            form
            for form, bundles in forms
            if form not in excluded and is_unifiable(bundles, required)
        ),
        None,
    )
