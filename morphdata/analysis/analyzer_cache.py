"""The disk cache of analyzers that are trained on treebanks, and on no other text."""

import json
from collections.abc import Callable

import numpy as np

from morphdata.analysis.agreement_patterns import AgreementPatterns
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.guesser import SuffixGuesser
from morphdata.analysis.treebank_tagger import TreebankTagger
from morphdata.files.array_cache import ArrayCache, Arrays
from morphdata.lexicon.index import LexiconIndex

_PACKAGES = ("analysis", "corpus", "files", "languages", "lexicon", "tokenization")
_CACHE = ArrayCache("analyzers", tuple(f"{package}/**/*.py" for package in _PACKAGES))


def load_analyzer(language: str, lexicon: LexiconIndex, train: Callable[[], Analyzer]) -> Analyzer:
    """Return the analyzer that is cached for `language` and `lexicon`, or else call `train`."""

    def decode(arrays: Arrays) -> Analyzer:
        return _decode_analyzer(arrays, language, lexicon)

    key = repr((Analyzer(language).code, lexicon.cache_key))
    if analyzer := _CACHE.read_entry(key, decode):
        return analyzer
    arrays = _encode_analyzer(train())
    _CACHE.write_entry(key, arrays)
    return decode(arrays)  # So the first run and later ones start from the same state.


def _encode_analyzer(analyzer: Analyzer) -> Arrays:
    disambiguator, tagger = analyzer.disambiguator, analyzer.supervised_tagger
    assert isinstance(tagger, TreebankTagger)
    assert disambiguator.guesser is not None
    tagger_content, arrays = tagger.export_state()
    content = {
        "words": analyzer.export_state(),
        "contractions": disambiguator.contractions,
        "treebank_counts": disambiguator.treebank_counts,
        "guesser": disambiguator.guesser.rules,
        "tagger": tagger_content,
        "patterns": analyzer.agreement_patterns and analyzer.agreement_patterns.to_json(),
    }
    return arrays | {"content": np.frombuffer(json.dumps(content).encode(), np.uint8)}


def _decode_analyzer(arrays: Arrays, language: str, lexicon: LexiconIndex) -> Analyzer:
    content, analyzer = json.loads(arrays["content"].tobytes()), Analyzer(language)
    analyzer.restore_state(content["words"], lexicon)
    disambiguator = analyzer.disambiguator
    disambiguator.contractions = {
        form: tuple(words) for form, words in content["contractions"].items()
    }
    disambiguator.treebank_counts = content["treebank_counts"]
    disambiguator.guesser = SuffixGuesser(content["guesser"])
    analyzer.supervised_tagger = TreebankTagger(disambiguator.describe_word).restore_state(
        content["tagger"], arrays
    )
    if content["patterns"] is not None:
        analyzer.agreement_patterns = AgreementPatterns.from_json(content["patterns"])
    return analyzer
