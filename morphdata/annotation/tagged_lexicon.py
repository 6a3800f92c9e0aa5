"""A lexicon's labels, disambiguated in context by the built-in tagger or by spaCy."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

from morphdata.analysis.external_taggers import tag_lines
from morphdata.annotation.label_sources import AnnotationSource, Lexicon
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankWord, parse_analysis
from morphdata.languages.sources import detect_language
from morphdata.validation.language import sample_lines

BUILTIN_TAGGER = "builtin"


class TaggedLexicon(AnnotationSource):
    """Labels a token from those of the lexicon's analyses that have the tagger's word class.

    Args:
        lexicon: The source of the labels.
        tagger: A spaCy model's name, or `builtin` for an `Analyzer`, which is trained without
            supervision on the lexicon and on each text that it labels.
    """

    def __init__(self, lexicon: Lexicon, tagger: str = BUILTIN_TAGGER):
        super().__init__(lexicon.path, tagger, lexicon)
        self._tagger = tagger

    def _annotate_tokens(self, sentences: TokenizedCorpus) -> Iterator[TreebankWord]:
        if self._tagger != BUILTIN_TAGGER:
            return chain.from_iterable(tag_lines(self._tagger, sentences.iter_word_lists()))
        from morphdata.analysis.analyzer import Analyzer  # It imports numba.

        assert self._lexicon
        self._lexicon.detect_conventions(sentences)  # Validates the language before training.
        analyzer = Analyzer(detect_language(sample_lines(sentences)))
        tags = analyzer.fit(self._lexicon.index, [sentences]).get_tags(sentences)
        create_word = cache(
            lambda tag: TreebankWord("", "_", parse_analysis(tag.partition("_")[0], "_"))
        )
        return map(create_word, tags)
