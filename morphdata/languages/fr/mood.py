"""Decide the mood of a clause, since `tu parles` and `vous parliez` each have two."""

from itertools import islice

from morphdata.languages.editing import Word
from morphdata.lexicon.paradigms import parse_word_set

_CONJUNCTIONS = parse_word_set("pour afin avant sans bien pourvu condition moins")
_GOVERNORS = parse_word_set(
    """falloir vouloir aimer souhaiter désirer préférer exiger demander attendre craindre douter
    regretter suggérer proposer recommander permettre refuser accepter éviter empêcher valoir
    apprécier adorer détester ordonner étonner surprendre arriver peur besoin envie temps dommage
    hâte important essentiel nécessaire possible impossible normal préférable indispensable
    content heureux ravi ravir désolé désoler triste fier étrange bizarre rare bon mieux utile
    génial super cool drôle intéressant incroyable honte question
    faut faudrait faudra fallait fallu"""
)
# These govern the subjunctive only if they are negated.
_OPINION_VERBS = parse_word_set("penser croire sûr certain")
_SKIPPED = parse_word_set(
    "pas plus jamais vraiment juste seulement simplement absolument aussi donc tant tellement"
)


def is_subjunctive_context(subject: Word) -> bool:
    """Whether the clause whose subject is `subject` requires the subjunctive."""
    conjunction = subject.previous
    if conjunction.lower == "quoique":
        return True
    if conjunction.lower != "que":
        return False
    governor = conjunction.previous
    while governor.lower in _SKIPPED or governor.lower.startswith("-"):
        governor = governor.previous
    if governor.lower in ("et", "ou"):
        earlier = [word for word in governor.iter_preceding() if word.lower in ("que", "qu'")]
        return (
            bool(earlier) and earlier[0].lower == "que" and is_subjunctive_context(earlier[0].next)
        )
    if governor.lower == "bien" and governor.previous.tag.startswith("VERB"):
        return governor.previous.has_lemma(_GOVERNORS | {"être"})
    if governor.lower == "ce":
        return governor.previous.lower == "à" and governor.find_previous(["à"]).has_lemma(
            ["jusque", "jusqu'", "attendre", "tenir", "veiller"]
        )
    if governor.lower in ("quoi", "où", "qui", "quel", "quelle") or governor.lower in _CONJUNCTIONS:
        return True
    if governor.has_lemma(_OPINION_VERBS):
        is_negated = any(
            word.lower in ("ne", "n'") for word in islice(governor.iter_preceding(), 3)
        )
        return is_negated and governor.lower not in ("pensais", "croyais", "pensait", "croyait")
    return governor.has_lemma(_GOVERNORS) and governor.previous.tag != "DET"
