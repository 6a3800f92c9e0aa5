"""Generate contrastive pairs from correct text, and write them to a file."""

from collections.abc import Sequence
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.output import create_optional_file
from morphdata.files.text import TextLike, to_text
from morphdata.lexicon.loading import LexiconLike, list_lexicon_paths
from morphoscope.contrast.grammar import pairs as grammar
from morphoscope.contrast.pair_files import write_pairs
from morphoscope.contrast.types import Pair


def make_pairs(
    source: TextLike | None = None,
    target: TextLike | None = None,
    *,
    lexicon: LexiconLike,
    language: str,
    categories: str | Sequence[str] = (),
    corpus: TextLike | None = None,
    any_text: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> list[Pair]:
    """Pair lines of `target` with copies in which one word has an incorrect form.

    Args:
        source: The text that `target` translates line by line, as a path or a list of lines.
            None gives monolingual pairs, which have no `tense` category.
        target: Correct text, raw or tokenized, as a path or a list of lines. Required.
        lexicon: Of the target language: a lexicon, a treebank, `unimorph:CODE`, or a list of these.
        language: The target language, such as `de`.
        categories: The categories to generate, such as `subject-verb number`, as a sequence or
            separated by commas. By default, all.
        corpus: More target-language text, for word counts and for fitting the tagger.
        any_text: Skip the checks of language and alignment.
        out: A JSON-lines file to write the pairs to.
        overwrite: Replace `out` if it exists.

    Returns:
        A pair for each word and category that has an unambiguous error, in text order.

    Raises:
        InputError: If a text is not in the expected language, or yields no pair.
    """
    if target is None:
        raise InputError("target is missing; for monolingual pairs, call make_pairs(target=...)")
    source_text = None if source is None else to_text(source, "source")
    target_text = to_text(target, "target")
    corpus_text = None if corpus is None else to_text(corpus, "corpus")
    inputs = [source_text, target_text, corpus_text, *list_lexicon_paths(lexicon)]
    with create_optional_file(out, overwrite, inputs) as temporary_path:
        pairs = grammar.make_pairs(
            source_text,
            target_text,
            lexicon,
            language,
            categories=categories,
            corpus=corpus_text,
            any_text=any_text,
        )
        if temporary_path:
            write_pairs(temporary_path, pairs)
    return pairs
