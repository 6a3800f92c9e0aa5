"""The gold classes of simplified words, as CoNLL-U."""

from collections.abc import Iterator
from itertools import compress

from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.candidates import CandidateSet
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.tokens import FINITE, PARTICIPLE
from morphdata.lexicon.feature_bundles import AGREEMENT_FEATURES, get_feature_values
from morphdata.numeric.arrays import Array

_VERB_FORMS = {FINITE: "VerbForm=Fin", PARTICIPLE: "VerbForm=Part"}


def format_conllu(
    text: TokenizedCorpus, placeholders: PlaceholderBatch, gold_mask: Array
) -> Iterator[str]:
    """An ambiguous form keeps all its values, as in `Person=1,3`. Other words are tagged X."""
    row_by_token = {index: row for row, index in enumerate(placeholders.token_indices.tolist())}
    for line_start, words in zip(text.starts.tolist(), text.iter_word_lists(), strict=True):
        for offset, word in enumerate(words):
            columns = ["_", "X", "_", "_"]
            if (row := row_by_token.get(line_start + offset)) is not None:
                columns = _format_analysis(placeholders.get_candidate_set(row), gold_mask[row])
            yield "\t".join([str(offset + 1), word, *columns, "_", "_", "_", "_"])
        if words:
            yield ""


def _format_analysis(candidates: CandidateSet, is_gold: Array) -> list[str]:
    """Return the columns LEMMA, UPOS, XPOS and FEATS."""
    bundles = frozenset().union(
        *(option.bundles for option in compress(candidates.candidates, is_gold))
    )
    values = {
        name: ",".join(sorted(get_feature_values(bundles, name)))
        for name in sorted(AGREEMENT_FEATURES)
    }
    features = [f"{name.capitalize()}={value}" for name, value in values.items() if value]
    features += filter(None, [_VERB_FORMS.get(candidates.tag)])
    return [
        candidates.lemma.lower(),
        candidates.tag.partition("_")[0],
        "_",
        "|".join(features) or "_",
    ]
