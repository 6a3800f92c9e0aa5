"""Building the table of unique tuples from the tuple sequence of a corpus."""

from dataclasses import replace

import numpy as np

from ddag_morph.ngram.estimation.ibm_model1 import compute_lexical_scores
from ddag_morph.ngram.estimation.unfolding import UnfoldedCorpus
from ddag_morph.ngram.language_model import LOW_BITS
from ddag_morph.ngram.tuple_table import MAX_SOURCE_LENGTH, TupleTable
from ddag_morph.ngram.vocabulary import RESERVED, UNKNOWN
from morphdata.alignment.links import Links
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array


def build_tuple_table(
    source: TokenizedCorpus, target: TokenizedCorpus, links: Links, unfolded: UnfoldedCorpus
) -> tuple[TupleTable, Array]:
    """Return the table, and the id of each tuple of `unfolded`. `links` includes weak links."""
    words, translations = _find_embedded_words(source, target, links, unfolded)
    sides = _append_words(unfolded.source, words), _append_words(unfolded.target, translations)
    (source_nodes, keys), (target_nodes, _) = map(_build_trie, sides)
    _, first_indices, ids, counts = np.unique(source_nodes << 32 | target_nodes, True, True, True)
    order = np.lexsort((-counts, source_nodes[first_indices]))
    ids, first_indices = np.argsort(order)[ids] + len(RESERVED), first_indices[order]

    sources, targets = (side.select_lines(first_indices) for side in sides)
    lexical_scores = np.zeros((len(RESERVED) + len(first_indices), 2), np.float32)
    usable = np.flatnonzero(sources.lengths <= MAX_SOURCE_LENGTH)
    lexical_scores[len(RESERVED) + usable] = compute_lexical_scores(
        (source, target), (sources.select_lines(usable), targets.select_lines(usable))
    )
    table = TupleTable(
        keys,
        np.append([0] * len(RESERVED), source_nodes[first_indices]),
        np.append([1, 0, 0], targets.lengths),
        np.append(UNKNOWN, targets.ids).astype(np.int32),
        lexical_scores,
    )
    return table, ids[: len(unfolded.source)]


def _find_embedded_words(
    source: TokenizedCorpus, target: TokenizedCorpus, links: Links, unfolded: UnfoldedCorpus
) -> tuple[Array, Array]:
    """Return the source words without a one-word tuple, and each one's most linked target word."""
    is_single = (unfolded.source.lengths == 1) & (unfolded.target.lengths > 0)
    is_embedded = np.ones(len(source.types), bool)
    is_embedded[unfolded.source.ids[unfolded.source.starts[is_single]]] = False
    source_ids, target_ids = source.ids[links.source].astype(np.int64), target.ids[links.target]
    mask = is_embedded[source_ids]
    pairs, pair_ids = np.unique(source_ids[mask] << 32 | target_ids[mask], return_inverse=True)
    pairs = pairs[np.argsort(-np.bincount(pair_ids, links.posteriors[mask]), kind="stable")]
    best_pairs = pairs[np.unique(pairs >> 32, return_index=True)[1]]
    return best_pairs >> 32, best_pairs & LOW_BITS


def _append_words(sequences: TokenizedCorpus, word_ids: Array) -> TokenizedCorpus:
    """Append each of `word_ids` as a sequence of length 1."""
    lengths = np.append(sequences.lengths, np.ones(len(word_ids), int))
    return replace(sequences, ids=np.append(sequences.ids, word_ids), lengths=lengths)


def _build_trie(sequences: TokenizedCorpus) -> tuple[Array, Array]:
    """Return each sequence's node, and each node's key."""
    nodes, keys, node_count = np.zeros(len(sequences), np.int64), [np.array([-1])], 1
    active = np.arange(len(sequences))
    for depth in range(sequences.lengths.max()):
        active = active[sequences.lengths[active] > depth]
        prefixes = nodes[active] << 32 | sequences.ids[sequences.starts[active] + depth]
        level_keys, indices = np.unique(prefixes, return_inverse=True)
        nodes[active], node_count = node_count + indices, node_count + len(level_keys)
        keys.append(level_keys)
    return nodes, np.concatenate(keys)
