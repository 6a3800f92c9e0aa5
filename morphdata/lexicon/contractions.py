"""Entries for one token that holds several syntactic words, such as `du`, `im` or `dámelo`."""

from collections.abc import Sequence

from morphdata.lexicon.table import Entry

# The component whose features the token has: the first with the earliest of these tags.
_HEAD_TAGS = ("VERB", "NOUN", "PROPN", "ADJ", "NUM", "DET", "PRON")


def create_contraction(form: str, components: Sequence[Entry], lemmas: dict[str, str]) -> Entry:
    """Return the entry of `form`, whose lemma keeps it out of its components' paradigms.

    Args:
        form: The token.
        components: Its syntactic words.
        lemmas: The lemma of each fused determiner so far, by its components' lemmas. It is updated,
            so that `au` and `aux` form one paradigm under the form that came first.
    """
    head = min(components, key=lambda entry: _get_rank(entry.analyses[0].tag))
    lemma = "+".join(entry.lemma for entry in components)
    if head.analyses[0].tag == "DET":
        lemma = lemmas.setdefault(lemma, form)
    return Entry(form, lemma, head.analyses)


def _get_rank(tag: str) -> int:
    return _HEAD_TAGS.index(tag) if tag in _HEAD_TAGS else len(_HEAD_TAGS)
