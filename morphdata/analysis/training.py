"""Train an analyzer for any text from lexicons, treebanks and a spaCy pipeline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from morphdata.analysis.agreement_patterns import learn_agreement_patterns
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.analyzer_cache import load_analyzer
from morphdata.analysis.external_taggers import SpacyTagger, tag_lines
from morphdata.analysis.guesser import SuffixGuesser
from morphdata.analysis.predictions import convert_analysis, iter_surface_words
from morphdata.analysis.treebank_tagger import TreebankTagger
from morphdata.corpus.sentences import CorpusBuilder, TokenizedCorpus, sample_uniformly
from morphdata.corpus.treebank import TreebankWord, read_treebank
from morphdata.errors import InputError
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.loading import load_lexicon
from morphdata.tokenization.spans import SpanTokenizer

_MAX_TEXT_WORDS, _MAX_TREEBANK_WORDS, _MAX_CASE_LINES = 200_000, 200_000, 2_000


def train_analyzer(
    lines: Iterable[str],
    *,
    language: str,
    lexicon: LexiconIndex | None = None,
    spacy_model: str | None = None,
) -> Analyzer:
    """Train an analyzer whose analysis of a line depends only on these arguments and that line.

    Args:
        lines: Raw or tokenized grammatical text, of which the first 200,000 words are read.
        language: A language code or name.
        lexicon: The lexicons. Without `spacy_model`, those that are treebanks replace `lines`
            and train a supervised tagger, and the analyzer is cached on disk.
        spacy_model: A spaCy pipeline that tags instead. Without `lexicon`, its annotation of
            `lines` is the lexicon.

    Returns:
        An analyzer that loads the paradigms of further words on demand.
    """
    if lexicon is not None and lexicon.treebanks and spacy_model is None:
        return load_analyzer(language, lexicon, lambda: _fit_analyzer([], language, lexicon, None))
    return _fit_analyzer(lines, language, lexicon, spacy_model)


def _fit_analyzer(
    lines: Iterable[str], language: str, lexicon: LexiconIndex | None, spacy_model: str | None
) -> Analyzer:
    analyzer, sample = Analyzer(language), _read_sample(lines)
    text = SpanTokenizer(analyzer.code)(sample or [""]).words
    treebanks = [] if lexicon is None else lexicon.treebanks
    sentences, contractions = _read_treebanks(treebanks)
    treebank_text = _build_corpus(sentences)
    if not len(text.ids) and not sentences:
        raise InputError("lines has no words; expected text to train the tagger on")
    has_dictionary = lexicon is not None and len(lexicon.paths) > len(lexicon.treebanks)
    if lexicon is None:
        if spacy_model is None:
            raise InputError("lexicon and spacy_model are both None; expected at least one")
        sentences = list(tag_lines(spacy_model, text.iter_word_lists()))
        lexicon = _create_lexicon(sentences)
    analyzer.fit(lexicon, [item for item in (text, treebank_text) if len(item.ids)], on_demand=True)

    disambiguator, words = analyzer.disambiguator, list(chain.from_iterable(sentences))
    disambiguator.contractions = contractions | disambiguator.contractions
    if not has_dictionary:
        disambiguator.treebank_counts = Counter(word.form.lower() for word in words)
    if spacy_model is not None:
        analyzer.supervised_tagger = SpacyTagger(spacy_model)
    elif words:
        labels = [convert_analysis(word.analysis) for word in words]
        analyzer.supervised_tagger = TreebankTagger(disambiguator.describe_word).fit(
            treebank_text, labels
        )
        disambiguator.guesser = SuffixGuesser.fit(
            (analyzer.lowercase_word(form), analyzer.lowercase_word(lemma), label)
            for (form, lemma), label in dict.fromkeys(
                zip((word[:2] for word in words), labels, strict=True)
            )
        )
        disambiguator.get_readings.cache_clear()
    elif analyzer.has_case:
        disambiguator.fit_cases(analyzer.analyze(sample[:_MAX_CASE_LINES]))
    if treebanks and not (has_dictionary and analyzer.language.has_agreement_rules):
        analyzer.agreement_patterns = learn_agreement_patterns(
            lambda lines: ((item.tokens, item.noun_phrases) for item in analyzer.analyze(lines)),
            treebanks,
            has_dictionary=has_dictionary,
        )
    return analyzer


def _read_sample(lines: Iterable[str]) -> list[str]:
    sample, word_count = [], 0
    for line in lines:
        if line.strip():
            sample.append(line)
            word_count += line.count(" ") + 1
        if word_count >= _MAX_TEXT_WORDS:
            break
    return sample


def _read_treebanks(
    paths: Sequence[Path],
) -> tuple[list[list[TreebankWord]], dict[str, tuple[str, str]]]:
    """Return a sample of sentences, and the preposition and the article of each contraction."""
    sentences, form_counts = list[list[TreebankWord]](), Counter[str]()
    contraction_counts = Counter[tuple[str, str, str]]()
    for sentence in chain.from_iterable(map(read_treebank, paths)):
        sentences.append([])
        for word, components in iter_surface_words(sentence):
            sentences[-1].append(word)
            form_counts[form := word.form.lower()] += 1
            if [item.analysis.tag for item in components] == ["ADP", "DET"]:
                preposition, article = (item.form.lower() for item in components)
                contraction_counts[form, preposition, article] += 1
    contractions = {
        form: (preposition, article)
        for (form, preposition, article), count in contraction_counts.items()
        if 2 * count > form_counts[form]
    }
    if sentences:
        sentences = sample_uniformly(sentences, list(map(len, sentences)), _MAX_TREEBANK_WORDS)
    # The article of a contraction is not itself expanded.
    return sentences, {
        form: words for form, words in contractions.items() if words[1] not in contractions
    }


def _build_corpus(sentences: Iterable[Sequence[TreebankWord]]) -> TokenizedCorpus:
    builder = CorpusBuilder()
    for words in sentences:
        builder.add_sentence([word.form for word in words])
    return builder.build()


def _create_lexicon(sentences: Iterable[Sequence[TreebankWord]]) -> LexiconIndex:
    """Load tagged sentences as a treebank is loaded."""
    rows = []
    for words in sentences:
        for word_id, (form, lemma, analysis, _) in enumerate(words, 1):
            features = "|".join(
                f"{name.capitalize()}={value}" for name, value in analysis.features.items()
            )
            cells = [str(word_id), form, lemma or form, analysis.tag, "_", features or "_"]
            rows.append("\t".join([*cells, "_", "_", "_", "_\n"]))
        rows.append("\n")
    with TemporaryDirectory() as directory:
        path = Path(directory, "tagged.conllu")
        path.write_text("".join(rows), encoding="utf-8")
        return load_lexicon(path)
