"""The agreement of French predicatives and past participles with the speaker and the addressee."""

from collections.abc import Iterator
from itertools import pairwise

from morphdata.languages.editing import ConversionError, Word
from morphdata.languages.fr.address import CLITICS
from morphdata.languages.predicates import Predicate, PredicateRules
from morphdata.languages.tokens import FINITE, INFINITIVE, PARTICIPLE
from morphdata.lexicon.paradigms import parse_word_set

# A personal pronoun before these is an indirect object, with which no participle agrees.
_DATIVE_VERBS = parse_word_set(
    """dire demander parler téléphoner écrire répondre donner offrir promettre permettre plaire
    déplaire mentir sourire nuire manquer raconter expliquer montrer prêter vendre acheter envoyer
    apporter apprendre enseigner proposer conseiller suggérer recommander interdire ordonner jurer
    reprocher pardonner confier avouer annoncer indiquer fournir procurer accorder coûter falloir
    sembler paraître suffire succéder ressembler appartenir obéir imaginer souhaiter voler vouloir
    pouvoir devoir être remettre transmettre rapporter refuser révéler signaler lire chanter"""
)
_ELIDING = parse_word_set("je me te se ne de que le la")
# `is_trigger`, on which stored models depend, takes these for an aspirated h.
_MUTE_H_PREFIXES = ("habi", "halei", "hallu", "hameç", "harmo", "haltè")
_ALTERNATES = {"beau": "bel", "nouveau": "nouvel", "vieux": "vieil", "ta": "ton", "ma": "mon"}
_ALTERNATES |= {"sa": "son"}
_ADVERBIAL_PHRASES = parse_word_set(
    "un_peu du_tout à_fait en_fait à_peine de_plus en_plus non_plus quand_même deux_fois"
)
_VERBS_WITH_DE = parse_word_set(
    "souvenir occuper servir tromper moquer approcher débarrasser sauver lasser éloigner apercevoir"
)
_TIME_NOUNS = parse_word_set("heure minute moment instant journée soirée temps été hiver lundi")


class Predicates(PredicateRules):
    has_plural_polite_form = True
    copulas = parse_word_set(
        "être devenir redevenir rester demeurer paraître sembler tomber naître"
    )
    adjective_copulas = parse_word_set("tomber")
    reflexive_copulas = parse_word_set(
        "sentir trouver retrouver croire montrer rendre tenir avérer"
    )
    object_copulas = parse_word_set("rendre trouver croire laisser garder tenir juger voir savoir")
    perfect_auxiliaries = parse_word_set("avoir")
    object_control_verbs = parse_word_set(
        """demander dire conseiller ordonner permettre interdire aider laisser faire voir entendre
        regarder prier forcer obliger inviter encourager empêcher souhaiter suggérer reprocher"""
    )
    infinitive_markers = parse_word_set("de d' à pour sans")
    conjunctions = parse_word_set("et ou ni mais")
    adverbs = parse_word_set(
        """ne n' pas plus jamais point guère ni très si trop bien tout toute tous toutes assez peu
        encore déjà toujours aussi juste fort super même donc vraiment plutôt moins"""
    )
    clitics = CLITICS
    third_person_reflexives = parse_word_set("se s'")
    relatives = parse_word_set("qui")
    superlative_markers = parse_word_set("plus moins")
    speaker_clitics = parse_word_set("me m' -moi")
    invariable_words = parse_word_set("debout ensemble loin là pendant durant mal chez")
    depictives = parse_word_set("seul seule seuls seules")
    speaker_formulas = parse_word_set(
        "désoler désolé ravir ravi enchanter enchanté navrer content heureux"
    )
    addressee_formulas = parse_word_set("prêt")
    determiners = (
        ("un", "une", "des", "des"),
        ("le", "la", "les", "les", "l'"),
        *((f"{x}on", f"{x}a", f"{x}es", f"{x}es") for x in "mts"),
        ("notre", "notre", "nos", "nos"),
        ("votre", "votre", "vos", "vos"),
        ("leur", "leur", "leurs", "leurs"),
    )
    pronouns = (("celui", "celle", "ceux", "celles"),)
    adjectives = (("tous", "toutes", "tous", "toutes"),)

    def find_speaker_verbs(self) -> Iterator[tuple[Word, bool]]:
        follows_speaker = False
        for word in self.sentence.words:
            opener = word.find_previous(CLITICS)
            if word.lower in CLITICS or not word.get_verbs("1", "Sing"):
                follows_speaker &= word.tag != FINITE
                continue
            has_subject = opener.lower in ("je", "j'") or word.next.lower == "-je"
            is_relative = opener.lower == "qui" and opener.previous.lower == "moi"
            is_conjunct = (
                follows_speaker and opener.lower in self.conjunctions and word.tag == FINITE
            )
            if has_subject or is_relative or is_conjunct:
                follows_speaker = True
                if not self._is_suivre(word):
                    yield word, True
            elif word.tag == FINITE:
                follows_speaker = False

    def _is_suivre(self, word: Word) -> bool:
        """`Je suis` also means `I follow`."""
        mention = self.sentence.find_mention(word, "subject", persons="1")
        return word.lower == "suis" and any(
            "follow" in verb for verb in (mention.verbs if mention else ())
        )

    def is_copula(self, verb: Word, is_reflexive: bool) -> bool:
        is_suivre = verb.role is not None and verb.lower == "suis"
        return verb.lower == "été" or (super().is_copula(verb, is_reflexive) and not is_suivre)

    def is_person(self, noun: Word) -> bool:
        is_listed = any(self.sentence.language.is_person(item.lemma) for item in noun.analyses)
        return is_listed or bool(noun.get_analyses("ADJ"))

    def skip_adverbs(self, word: Word) -> Word:
        while True:
            word = super().skip_adverbs(word)
            if f"{word.lower}_{word.next.lower}" not in _ADVERBIAL_PHRASES:
                return word
            word = word.next.next

    def find_idiom_complement(self, verb: Word, word: Word) -> Word | None:
        is_idiom = verb.has_lemma(["avoir"]) and (word.lower, word.next.lower) == ("l'", "air")
        return self.skip_adverbs(word.next.next) if is_idiom else None

    def find_appositions(self, word: Word, person: str) -> Iterator[Predicate]:
        if person == "2" and self.sentence.is_plural and word.lower in ("tous", "toutes"):
            following = word.next
            is_numeral = following.lower == "les" and following.next.lower in ("deux", "trois")
            if is_numeral or (word.previous.role and following.tag not in ("DET", "NOUN")):
                yield [word], None

    def has_participle_agreement(self, participle: Word, is_reflexive: bool) -> bool:
        return not is_reflexive or self._has_preceding_object(participle)

    def _has_preceding_object(self, participle: Word) -> bool:
        """Whether the personal pronoun before the auxiliary is the participle's direct object."""
        lemmas = {analysis.lemma for analysis in participle.get_analyses(PARTICIPLE)}
        following = self.skip_adverbs(participle.next)
        auxiliary = participle.previous
        while auxiliary.index > 0 and not auxiliary.has_lemma(("avoir", "être")):
            auxiliary = auxiliary.previous
        clitics = {auxiliary.previous.lower, auxiliary.previous.previous.lower}
        if lemmas <= _DATIVE_VERBS or clitics & {"le", "la", "les", "l'"}:
            return False
        if participle.previous.lower in ("tout", "rien"):
            return False
        if "faire" in lemmas or following.lower in (
            "compte",
            "que",
            "qu'",
            "quelque",
            "ça",
            "cela",
        ):
            return False
        if "laisser" in lemmas and participle.find_next(CLITICS).get_analyses(INFINITIVE):
            return False
        if following.tag not in ("DET", "NUM") or following.lower in ("au", "aux"):
            return True
        if following.lower in ("du", "des"):  # After these verbs it contains `de`.
            return bool(lemmas & _VERBS_WITH_DE)
        noun = following.controller or following.next
        return noun.has_lemma(self.sentence.language.time_nouns | _TIME_NOUNS)

    def find_object_predicates(self, clitic: Word) -> Iterator[Predicate]:
        yield from super().find_object_predicates(clitic)
        auxiliary = clitic.find_next(CLITICS)
        participle = self.skip_adverbs(auxiliary.next)
        is_perfect = auxiliary.has_lemma(self.perfect_auxiliaries) and clitic.lower[0] != "-"
        if (
            is_perfect
            and participle.get_analyses(PARTICIPLE)
            and self._has_preceding_object(participle)
        ):
            # In `la lettre que tu m'as laissée`, the relative pronoun is the direct object.
            opener = clitic.find_previous(CLITICS | parse_word_set("je tu il elle on ils elles"))
            is_relative = opener.lower in ("que", "qu'") and opener.previous.tag in ("NOUN", "PRON")
            if not is_relative or opener.previous.lower == "-ce":
                yield [participle], None

    def adjust_spelling(self) -> None:
        language = self.sentence.language
        words = [word for word in self.sentence.words if word.output != ""]
        for word, following in reversed(list(pairwise(words))):
            if word.output is None and following.output is None and word.next is following:
                continue
            is_before_vowel = language.is_trigger(following.current)
            is_before_vowel |= following.current.startswith(_MUTE_H_PREFIXES)
            base_forms = language.get_base_forms(word.current)
            is_capitalized = (word.output or word.text)[0].isupper()
            if is_before_vowel and word.current in _ELIDING:
                word.replace(word.current[:-1] + "'")
            elif is_before_vowel and word.current in _ALTERNATES:
                if word.lower != "ta" or word.output:
                    is_attributive = following.tag == "NOUN" or word.current[-1] == "a"
                    word.replace(_ALTERNATES[word.current] if is_attributive else word.current)
            elif not is_before_vowel and word.current.endswith("'") and following.output:
                if len(base_forms) > 1:
                    raise ConversionError(f"the gender of '{word.text}' is unknown")
                word.replace(base_forms[0])
            elif (
                word.lower in ("tout", "toute")
                and following.output
                and following.get_analyses("ADJ", PARTICIPLE)
            ):
                is_feminine = following.current.endswith(("e", "es")) and not is_before_vowel
                word.replace(
                    "toute" + "s" * following.current.endswith("s") if is_feminine else "tout"
                )
            elif (
                word.current == "des"
                and word.output
                and following.tag == "ADJ"
                and following.next.output
            ):
                word.replace("de")
            if is_capitalized and word.output:
                word.output = word.output[0].upper() + word.output[1:]
