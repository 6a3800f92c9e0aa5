"""German: governed cases, contracted articles, possessives and compounds."""

from collections.abc import Iterable, Iterator, Sequence

from morphdata.languages.base import (
    Language,
    build_known_tags,
    build_subject_pronouns,
)
from morphdata.languages.de.declension import decline_adjective, get_declension
from morphdata.languages.de.noun_phrases import is_determiner_of, is_modifier_of, is_preposition
from morphdata.languages.tokens import UNSPECIFIED, Token, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, expand_bundles
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.paradigms import Paradigm, ParadigmTable, parse_word_set
from morphdata.lexicon.tagsets import MorphAnalysis

_CONTRACTIONS = {
    **dict.fromkeys(["am", "beim", "im", "vom", "zum"], ("Dat", "Masc,Neut")),
    **dict.fromkeys(["ans", "aufs", "ins"], ("Acc", "Neut")),
    "zur": ("Dat", "Fem"),
}
_CASES = {
    "Dat": "aus bei mit nach seit von zu",
    "Acc": "durch für gegen ohne",
    "Acc Dat": "an auf hinter in neben über unter vor zwischen",
}
_MIN_COMPONENT_LENGTH, _MAX_COMPOUND_LENGTH = 5, 60


class German(Language):
    name = "German"
    function_words = parse_word_set(
        "der die das den dem des ein eine einen und oder in im zu zum von mit auf für an als "
        "dass nicht ich du er sie es wir ihr sich mir mich ist sind hat habe war wie was auch"
    )
    copulas = frozenset(["sein", "werden", "bleiben"])
    has_agreement_rules = capitalizes_nouns = True
    reflexive_pronouns = frozenset(["sich"])
    known_tags = build_known_tags(
        ADP="aus bei mit nach seit von durch für gegen ohne an auf hinter in neben über unter vor "
        "zwischen zu um",
        PART="aus mit nach durch an auf vor zu um",
        ADV="nicht auch nur noch schon sehr so hier dort jetzt heute gestern immer nie dann",
        CCONJ="und oder sowie",
        SCONJ="dass daß weil wenn ob obwohl aber sondern als wie",
        PRON="ich du er sie es wir man mich dich sich uns euch mir dir ihm ihn ihnen was wer",
        VERB="ist sind war waren hat haben habe bin bist hast wird werden kann muss will",
    )
    subject_pronouns = build_subject_pronouns(
        {"1 Sing": "ich", "2 Sing": "du", "3 Sing": "er man", "1 Plur": "wir"}
    )
    relatives = parse_word_set("der die das dem den dessen deren denen welche welcher welches")
    fused_prepositions = parse_word_set("am beim im vom zum zur ans aufs ins")
    contractions = {  # noqa: RUF012
        **{"am": ("an", "dem"), "beim": ("bei", "dem"), "im": ("in", "dem")},
        **{"vom": ("von", "dem"), "zum": ("zu", "dem"), "zur": ("zu", "der")},
        **{"ans": ("an", "das"), "aufs": ("auf", "das"), "ins": ("in", "das")},
    }
    governed_cases = {  # noqa: RUF012
        preposition: expand_bundles({"case": cases.split()})
        for cases, prepositions in _CASES.items()
        for preposition in prepositions.split()
    }
    collectives = parse_word_set(
        """mehrheit mehrzahl hälfte drittel viertel teil großteil anzahl zahl reihe menge gruppe
        vielzahl dutzend million milliarde prozent paar haufen rest art"""
    )
    time_nouns = parse_word_set(
        "tag morgen abend nacht woche monat jahr mal zeit stunde minute weile"
    )
    invariable_words = parse_word_set("lange gerade leise prima rosa lila klasse spitze")
    comparatives = parse_word_set("als wie sondern")
    auxiliaries = parse_word_set("haben sein")
    modals = parse_word_set("können müssen wollen sollen dürfen mögen werden wünschen")
    has_postnominal_adjectives = has_predicate_agreement = False

    def correct_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            # Some lexicons also list every possessive under the lemma `mein`.
            is_duplicate = entry.lemma == "mein" and not entry.form.startswith("mein")
            if not is_duplicate and entry.form not in _CONTRACTIONS:
                yield entry
        for form, (case, gender) in _CONTRACTIONS.items():
            features = {"case": case, "gender": gender, "number": "Sing"}
            yield Entry(form, form, (MorphAnalysis("DET", features),))

    def look_up(self, lexicon: ParadigmTable, word: str) -> list[tuple[Paradigm, int]]:
        """An unknown compound has the features of its last noun. It is never reinflected."""
        if matches := super().look_up(lexicon, word):
            return matches
        last_offset = min(len(word), _MAX_COMPOUND_LENGTH) - _MIN_COMPONENT_LENGTH
        for offset in range(_MIN_COMPONENT_LENGTH, last_offset + 1):
            matches = lexicon.analyze(word[offset:])
            if nouns := [match for match in matches if match[0].inflection_class.tag == "NOUN"]:
                return nouns
        return []

    def list_lookup_keys(self, word: str) -> list[str]:
        return [word[offset:] for offset in range(len(word))]

    def get_declension(self, determiners: Sequence[Token]) -> str | None:
        return get_declension(determiners)

    def decline_adjective(self, adjective: Token, determiners: Sequence[Token]) -> None:
        decline_adjective(adjective, determiners)

    def is_determiner_of(self, tokens: Sequence[Token], determiner: Token, noun: Token) -> bool:
        return determiner.is_confident and is_determiner_of(tokens, determiner, noun)

    def is_modifier_of(self, tokens: Sequence[Token], adjective: Token, noun: Token) -> bool:
        return is_modifier_of(tokens, adjective, noun)

    def get_governed_case(self, tokens: Sequence[Token], first_index: int) -> FeatureBundleSet:
        if not is_preposition(tokens, first_index - 1):
            return UNSPECIFIED
        return self.governed_cases.get(tokens[first_index - 1].lower, UNSPECIFIED)

    def has_fixed_number(self, tokens: Sequence[Token], first_index: int, noun: Token) -> bool:
        # A nominalized adjective declines as an adjective, which the lexicon does not record.
        return "ADJ" in noun.possible_tags or get_token(tokens, first_index - 1).lower == "zwischen"
