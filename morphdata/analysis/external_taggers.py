"""Tag and parse tokenized text with spaCy, an optional dependency."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.analysis.predictions import Prediction, convert_analysis
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankWord, parse_analysis
from morphdata.errors import InputError
from morphdata.extras import import_extra

# A pipeline adds to its vocabulary as it runs, so only one thread may use it.
_LOCKS: dict[str, Lock] = defaultdict(Lock)


@dataclass(frozen=True, kw_only=True)
class TaggerConfig:
    """The source of external tags: the name of a spaCy model, or a CoNLL-U file."""

    tagger: str | None = None
    conllu: Path | None = None

    def __post_init__(self) -> None:
        if self.tagger and self.conllu:
            raise InputError("give either --tagger or --conllu, not both")


@dataclass(frozen=True)
class Parse:
    """One entry for each token of several sentences. Tags and lemmas are spaCy's hashes."""

    tag: NDArray[np.uint64]
    lemma: NDArray[np.uint64]
    relation: NDArray[np.str_]
    head: NDArray[np.int64]  # A root is its own head.


@cache
def _load_pipeline(name: str, excluded: tuple[str, ...]) -> Any:
    spacy = import_extra("spacy", "spacy")
    try:
        return spacy.load(name, exclude=excluded)
    except OSError:
        raise InputError(f"spaCy has no model {name}; run: spacy download {name}") from None


def _process_lines(
    name: str, excluded: tuple[str, ...], lines: Iterable[Sequence[str]]
) -> Iterator[Any]:
    pipeline = _load_pipeline(name, excluded)
    from spacy.tokens import Doc

    documents = (Doc(pipeline.vocab, words=list(words)) for words in lines)
    return iter(pipeline.pipe(documents, batch_size=128))


def tag_lines(model: str, lines: Iterable[Sequence[str]]) -> Iterator[list[TreebankWord]]:
    for document in _process_lines(model, ("ner", "parser"), lines):
        yield [
            TreebankWord(
                token.text, token.lemma_, parse_analysis(token.pos_ or "_", str(token.morph))
            )
            for token in document
        ]


@dataclass(frozen=True)
class SpacyTagger:
    """A spaCy pipeline as the analyzer's supervised tagger."""

    model: str

    def predict(self, text: TokenizedCorpus) -> list[Prediction]:
        with _LOCKS[self.model]:
            return [
                convert_analysis(word.analysis)._replace(lemma=word.lemma)
                for words in tag_lines(self.model, text.iter_word_lists())
                for word in words
            ]


def parse_lines(model: str, lines: Iterable[Sequence[str]], *, lemmas: bool) -> Parse:
    excluded = ("ner",) if lemmas else ("ner", "lemmatizer", "morphologizer")
    with _LOCKS[model]:
        documents = _process_lines(model, excluded, lines)
        arrays = [
            document.to_array(["TAG", "LEMMA", "DEP", "HEAD"])
            for document in documents
            if len(document)
        ]
    tag, lemma, relation, offset = np.concatenate([np.empty((0, 4), np.uint64), *arrays]).T
    codes, inverse = np.unique(relation, return_inverse=True)
    relation_names = np.array(
        [_load_pipeline(model, excluded).vocab.strings[int(code)] for code in codes], str
    )
    return Parse(tag, lemma, relation_names[inverse], np.arange(len(tag)) + offset.astype(np.int64))
