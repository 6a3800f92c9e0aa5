"""`Language`, the base class of every language, and `get_language`. See docs/languages.md."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from morphdata.languages.codes import normalize_language_code
from morphdata.languages.discovery import import_language_module
from morphdata.languages.tokens import (
    FINITE,
    UNSPECIFIED,
    Token,
    get_token,
)
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    add_default_person,
    format_bundle,
    parse_bundle,
)
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigms import Paradigm, ParadigmTable

type WordSet = frozenset[str]


class Language:
    """What a lexicon does not say about a language: word lists, word order and spelling hooks.

    The defaults describe a language that is known only by its lexicon. An empty word list makes
    the rules that use it more conservative, so it costs recall and not precision. Words are in
    lowercase. Instances hold no state.
    """

    name = ""  # In English, for messages.
    function_words: WordSet = frozenset()  # At least a quarter of the tokens of running text.

    # The only tags of frequent words. A lexicon also lists rare tags, which mislead the tagger.
    known_tags: Mapping[str, WordSet] = {}
    subject_pronouns: Mapping[str, FeatureBundleSet] = {}
    clitics: WordSet = frozenset()  # May stand between a subject and its verb.
    clause_openers: WordSet = frozenset()  # May precede a subject, as a subordinator may.
    comparatives: WordSet = frozenset()  # Conjunctions that may introduce a phrase, such as `as`.
    relatives: WordSet = frozenset()
    subject_relatives: WordSet = frozenset()  # Relatives that are always their clause's subject.
    fused_prepositions: WordSet = frozenset()  # Determiners that contain a preposition.
    contractions: Mapping[str, tuple[str, str]] = {}  # The preposition and the article of each.
    reflexive_pronouns: WordSet = frozenset()  # After these, a participle may agree with an object.
    invariable_words: WordSet = frozenset()  # Have a use without agreement, which lexicons omit.
    governed_cases: Mapping[str, FeatureBundleSet] = {}  # By preposition.
    copulas: WordSet = frozenset()  # Lemmas, and forms that have no paradigm.
    auxiliaries: WordSet = frozenset()  # Lemmas that form a compound tense with a participle.
    modals: WordSet = frozenset()  # Lemmas whose past tense may express politeness.
    collectives: WordSet = frozenset()  # Lemmas whose verb may agree with their complement.
    time_nouns: WordSet = frozenset()  # Lemmas that may open a clause without being its subject.
    adverbial_nouns: WordSet = frozenset()  # Other lemmas that form adverbials or idioms.
    common_gender_nouns: WordSet = frozenset()  # Masculine singulars that also denote women.
    titles: WordSet = frozenset()
    has_postnominal_adjectives = True
    has_predicate_agreement = True
    has_null_subjects = False  # Whether subject pronouns are normally omitted.
    capitalizes_nouns = False
    # Whether the word lists suffice to report agreement errors. If not, a treebank is required.
    has_agreement_rules = False
    has_noun_compounds = False  # Whether a noun may modify the next noun.
    trigger_tag: str | None = None  # If set, only words with this tag trigger an alternate form.

    has_source_rules = False  # Whether its directory has `syntax.py` and `mentions.py`.

    def __init__(self, code: str):
        self.code = code

    # Lexicon hooks

    def correct_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield the lexicon's entries, without the misleading ones and with the missing ones."""
        return iter(entries)

    def refine_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Like `correct_entries`, and after it, but only where `known_tags` is applied too."""
        return iter(entries)

    def look_up(self, lexicon: ParadigmTable, word: str) -> list[tuple[Paradigm, int]]:
        """Return the paradigms that contain `word`, each with the index of the form."""
        return [match for form in self.get_base_forms(word) for match in lexicon.analyze(form)]

    def list_lookup_keys(self, word: str) -> list[str]:
        """Return every form that `look_up` may search for, so that its paradigm is loaded."""
        return self.get_base_forms(word)

    # Spelling hooks

    def get_alternate(self, form: str, tag: str) -> str:
        """Return the spelling of `form` before a trigger word, such as `l'` for `le`."""
        return form

    def is_trigger(self, word: str) -> bool:
        """Whether the word before `word` takes its alternate spelling."""
        return False

    def get_base_forms(self, word: str) -> list[str]:
        """Return the lexicon forms that `word` may spell: the inverse of `get_alternate`."""
        return [word]

    def contract(self, previous_word: str, determiner: str) -> str | None:
        """Return the obligatory contraction of the two words, or None."""
        return None

    def can_precede(self, form: str, next_word: str) -> bool:
        """Whether `form` leaves the spelling of `next_word` unchanged."""
        return True

    # Syntax hooks

    def refine_tokens(self, tokens: Sequence[Token]) -> None:
        """Correct the tagged tokens of a sentence from their context, in place."""

    def get_declension(self, determiners: Sequence[Token]) -> str | None:
        """Return the declension of an adjective after `determiners`, if there is exactly one."""
        return None

    def decline_adjective(self, adjective: Token, determiners: Sequence[Token]) -> None:
        """Restrict `adjective.forms` to those that can follow `determiners`, in place."""

    def is_determiner_of(self, tokens: Sequence[Token], determiner: Token, noun: Token) -> bool:
        """Whether `determiner`, in the phrase of `noun`, has no reading that need not agree."""
        if not determiner.is_confident or determiner.lower in self.invariable_words:
            return False
        following, previous = tokens[determiner.index + 1], get_token(tokens, determiner.index - 1)
        if following.lower in self.fused_prepositions:
            return False  # It is a pronoun, as in `one of the`.
        if "ADV" in determiner.possible_tags and "ADJ" in following.possible_tags:
            return False  # It may be an adverb of degree.
        if determiner.lower in self.clitics and FINITE in following.possible_tags:
            return previous.tag == "ADP" or previous.tag.startswith("VERB")
        # A singular determiner may belong to a numeral, as in `every two years`.
        has_numeral = any(token.tag == "NUM" for token in tokens[determiner.index : noun.index])
        return not (has_numeral and determiner.has_only(number="Sing"))

    def is_modifier_of(self, tokens: Sequence[Token], adjective: Token, noun: Token) -> bool:
        """Like `is_determiner_of`, for an adjective that precedes `noun`."""
        return True

    def get_governed_case(self, tokens: Sequence[Token], first_index: int) -> FeatureBundleSet:
        """Return the cases that a preposition certainly requires of the phrase at `first_index`."""
        return UNSPECIFIED

    def is_person(self, lemma: str) -> bool | None:
        """Whether a noun with two genders denotes a person. None defers to the lexicon."""
        return None

    def has_fixed_number(self, tokens: Sequence[Token], first_index: int, noun: Token) -> bool:
        """Whether the noun phrase that starts at `first_index` cannot change its number."""
        return False

    def is_copula(self, token: Token) -> bool:
        return token.tag.startswith("VERB") and any(
            paradigm.lemma in self.copulas for paradigm in token.paradigms
        )

    def get_subject_bundles(self, token: Token) -> FeatureBundleSet | None:
        """Return the features that `token` requires of its verb, if it is a subject pronoun."""
        if self.subject_pronouns:
            return self.subject_pronouns.get(token.lower)
        if token.tag != "PRON" or not token.is_confident:
            return None
        if {parse_bundle(bundle).get("case") for bundle in token.bundles} != {"Nom"}:
            return None
        person = re.search("_([12])(_|$)", token.paradigms[0].inflection_class.category)
        return add_default_person(token.bundles, person[1] if person else "3")

    def create_degenderer(self, lexicon: LexiconIndex) -> Callable[[str, Counter[str]], str] | None:
        """Return a function that makes a line's agreement masculine and counts the outcomes."""
        return None

    # Hooks of a source language

    def detect_tenses(self, words: Sequence[str]) -> set[str] | None:
        """Return which of `past`, `present` and `future` a sentence may be in. None: unknown."""
        return None


def get_language(name: str) -> Language:
    """Return the language that `name` denotes.

    Args:
        name: A code or an English name, such as `de`, `deu`, `de-CH` or `German`.

    Returns:
        An instance of the `Language` subclass in `morphdata/languages/<code>/language.py`, or of
        `Language` itself if that file does not exist.
    """
    code = normalize_language_code(name)
    if (module := import_language_module(code, "language")) is None:
        return Language(code)
    classes = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Language)
        and value.__module__ == module.__name__
    ]
    if len(classes) != 1:
        message = f"{module.__name__} defines {len(classes)} subclasses of Language; expected 1"
        raise TypeError(message)
    return classes[0](code)


def build_known_tags(**words_by_tag: str) -> dict[str, WordSet]:
    """Build `Language.known_tags` from space-separated lists, such as `ADP="of in"`."""
    tags: dict[str, WordSet] = defaultdict(frozenset)
    for tag, words in words_by_tag.items():
        for word in words.split():
            tags[word] |= {tag}
    return dict(tags)


def build_subject_pronouns(words_by_features: Mapping[str, str]) -> dict[str, FeatureBundleSet]:
    """Build `Language.subject_pronouns` from lists such as `{"3 Sing": "he she"}`."""
    pronouns: dict[str, FeatureBundleSet] = {}
    for values, words in words_by_features.items():
        features = dict(zip(("person", "number", "gender"), values.split(), strict=False))
        pronouns |= dict.fromkeys(words.split(), frozenset([format_bundle(features)]))
    return pronouns
