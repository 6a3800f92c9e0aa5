"""The agreement of Spanish predicatives with the speaker and the addressee."""

from collections.abc import Iterator

from morphdata.languages.editing import Word
from morphdata.languages.es.function_words import CLITICS, DEGREE_ADVERBS, VERB_ADVERBS
from morphdata.languages.es.source_matching import match_mentions
from morphdata.languages.es.verbs import (
    PREVERBAL_WORDS,
    has_overt_subject,
    is_finite_verb,
    split_enclitics,
)
from morphdata.languages.predicates import Predicate, PredicateRules
from morphdata.lexicon.paradigms import parse_word_set


class Predicates(PredicateRules):
    copulas = parse_word_set(
        "ser estar parecer quedar resultar seguir permanecer andar nacer acabar siendo sos"
    )
    adjective_copulas = parse_word_set("seguir andar acabar quedar ver encontrar poner mantener")
    reflexive_copulas = parse_word_set(
        """sentir encontrar volver poner hacer ver mantener considerar creer hallar declarar
        sintiendo volviendo poniendo haciendo"""
    )
    object_copulas = parse_word_set(
        "poner volver dejar tener mantener hacer ver encontrar considerar"
    )
    perfect_auxiliaries = parse_word_set("haber")
    object_control_verbs = parse_word_set(
        "pedir decir aconsejar ordenar permitir prohibir ayudar dejar hacer ver oír obligar invitar"
    )
    infinitive_markers = parse_word_set("de a que por para sin")
    conjunctions = parse_word_set("y e o u ni pero")
    adverbs = (
        VERB_ADVERBS | DEGREE_ADVERBS | parse_word_set("yo tú usted ustedes bien casi algo poco")
    )
    clitics = frozenset(CLITICS)
    addressee_enclitics = parse_word_set("te os se")
    third_person_reflexives = parse_word_set("se")
    relatives = parse_word_set("que")
    speaker_clitics = parse_word_set("me")
    invariable_words = parse_word_set(
        "mucho tanto mejor peor cerca mal todo tarde temprano pronto rápido claro"
    )
    depictives = parse_word_set("solo sola solos solas")
    speaker_formulas = parse_word_set("encantado encantada")
    addressee_formulas = parse_word_set("bienvenido bienvenida bienvenidos bienvenidas")
    determiners = (
        ("un", "una", "unos", "unas"),
        ("el", "la", "los", "las"),
        ("otro", "otra", "otros", "otras"),
        ("ningún", "ninguna", "ningunos", "ningunas"),
        ("mi", "mi", "mis", "mis"),
        ("tu", "tu", "tus", "tus"),
        ("su", "su", "sus", "sus"),
        ("nuestro", "nuestra", "nuestros", "nuestras"),
        ("vuestro", "vuestra", "vuestros", "vuestras"),
    )
    pronouns = (("uno", "una", "unos", "unas"),)
    adjectives = (
        ("al", "a la", "a los", "a las"),
        ("buen", "buena", "buenos", "buenas"),
        ("mal", "mala", "malos", "malas"),
        ("primer", "primera", "primeros", "primeras"),
        ("tercer", "tercera", "terceros", "terceras"),
    )
    feminine_nouns = {  # noqa: RUF012
        "actor": "actriz",
        "héroe": "heroína",
        "rey": "reina",
    }

    def get_verb(self, word: Word) -> Word:
        return split_enclitics(self.sentence, word)[0]

    def is_copula(self, verb: Word, is_reflexive: bool) -> bool:
        is_saber = verb.lower == "sé" and verb.role != "imperative"
        return verb.lower == "sido" or (super().is_copula(verb, is_reflexive) and not is_saber)

    def is_person(self, noun: Word) -> bool:
        return noun.lower.endswith(("ista", "nte", "istas", "ntes")) or bool(
            noun.get_analyses("ADJ")
        )

    def has_participle_agreement(self, participle: Word, is_reflexive: bool) -> bool:
        return participle.lower != "sido"

    def skip_adverbs(self, word: Word) -> Word:
        word = super().skip_adverbs(word)
        is_degree = word.lower == "un" and word.next.lower in ("poco", "poquito", "tanto")
        return self.skip_adverbs(word.next.next) if is_degree else word

    def parse_predicate(self, word: Word) -> Predicate | None:
        following = word.next
        # `Solo` is also the adverb `only`.
        is_adverb = (
            word.lower == "solo"
            and not following.is_boundary
            and following.lower not in ("en", "y", "aquí")
        )
        if is_adverb:
            return self.parse_predicate(following) if following.lower in ("un", "una") else None
        return super().parse_predicate(word)

    def find_speaker_verbs(self) -> Iterator[tuple[Word, bool]]:
        matches = match_mentions(self.sentence)
        for word in self.sentence.words:
            if word.role or not word.get_verbs("1", "Sing") or not is_finite_verb(word):
                continue
            mention, subject = matches.get(word), word.find_previous(PREVERBAL_WORDS)
            is_reflexive = word.previous.lower == "me" and word.has_lemma(
                ("sentir", "encontrar", "quedar")
            )
            if (
                not word.get_verbs("3", "Sing")
                or "yo" in (subject.lower, word.next.lower)
                or is_reflexive
            ):
                yield word, True
            elif self.sentence.mentions is not None:
                if mention and mention.person == "1" and not has_overt_subject(word):
                    yield word, True
            elif not has_overt_subject(word) and word.previous.lower != "se":
                yield word, False

    def find_appositions(self, word: Word, person: str) -> Iterator[Predicate]:
        is_participant = (
            word.lower in ("yo", "mí", "conmigo") if person == "1" else word.role == "stressed"
        )
        if is_participant and word.next.has_lemma(["mismo"]):
            yield [word.next], None
        if is_participant and person == "2" and word.previous.lower in ("todos", "todas"):
            yield [word.previous], None

    def adjust_spelling(self) -> None:
        """`Bueno`, `malo`, `primero` and `tercero` lose their ending before a masculine noun."""
        for word in self.sentence.words:
            contraction = self.sentence.language.contract(word.previous.lower, word.current)
            if word.output and contraction:
                word.previous.replace(contraction)
                word.replace("")
            is_prenominal = word.next.tag == "NOUN" or (
                word.next.output is not None and word.next.get_analyses("NOUN")
            )
            if word.output and word.current.removesuffix("o") in (
                "buen",
                "mal",
                "primer",
                "tercer",
            ):
                word.replace(word.current.removesuffix("o") + "o" * (not is_prenominal))
