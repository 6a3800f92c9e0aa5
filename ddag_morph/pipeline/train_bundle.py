"""`train`: a corrector and, if there is a source, a DDAG model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ddag_morph.corrector.analyzer import CorrectorAnalyzer
from ddag_morph.corrector.model import Corrector, split_lines
from ddag_morph.corrector.serialization import load_corrector
from ddag_morph.encoder_origin import EncoderOrigin
from ddag_morph.model.bundle import ModelBundle
from ddag_morph.model.header import FILE_NAMES, load_stored_scheme, read_header
from ddag_morph.pipeline.corpus import read_corpus, sample_blocks
from ddag_morph.pipeline.findings import CorrectorOptions
from ddag_morph.pipeline.settings import DEFAULT_CORRECTOR_WORDS, InflectorConfig
from ddag_morph.pipeline.train import create_feature_config, fit_ddag
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.corpus.blocks import Block, read_blocks
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.devices import select_device
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.files.text import Text
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.loading import LexiconLike, list_lexicon_paths, load_lexicon
from morphdata.lexicon.paradigm_builder import compile_paradigms
from morphdata.lexicon.paradigms import ParadigmTable
from morphdata.report.signature import format_signature
from morphdata.validation.text_validator import TextValidator


def train_and_save(
    source: Source | None,
    target: Text,
    lexicon: LexiconLike,
    output_directory: Path,
    config: InflectorConfig | None = None,
    tagging: TaggerConfig | None = None,
    *,
    options: CorrectorOptions | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> ModelBundle:
    """Train on correct text and, optionally, its source, and save the model."""
    config, tagging = config or InflectorConfig(), tagging or TaggerConfig()
    inputs = [*(source.paths if source else ()), target, *filter(None, [tagging.conllu])]
    inputs += list_lexicon_paths(lexicon)
    with create_directory_atomically(
        output_directory, markers=FILE_NAMES, overwrite=overwrite, inputs=inputs
    ) as path:
        options = options or CorrectorOptions()
        bundle = fit_bundle(source, target, lexicon, config, tagging, options, encoding)
        bundle.save(path)
    return bundle


def fit_bundle(
    source: Source | None,
    target: Text,
    lexicon: LexiconLike,
    config: InflectorConfig,
    tagging: TaggerConfig,
    options: CorrectorOptions,
    encoding: str,
) -> ModelBundle:
    if source is None:
        return _fit_monolingual(target, _open_lexicon(lexicon, encoding), config, tagging, options)
    # Wrong options and an unusable device are reported before the corpus is read.
    feature_config = create_feature_config(source, config)
    device = select_device(source.device) if config.has_corrector else "cpu"
    index = _open_lexicon(lexicon, encoding)
    corpus = read_corpus(source, target, index, config, tagging)
    ddag = fit_ddag(corpus, source, target, index, config, feature_config, tagging, device)
    corrector, blocks = None, [labelled.block for labelled in corpus.blocks]
    del corpus
    if config.has_corrector:
        analyzer = _fit_analyzer(blocks, index, config)
        corrector = _fit_corrector(analyzer, blocks, True, config, options, device)
    return ModelBundle(ddag, corrector, ddag.signature, ddag.source_profile)


def _open_lexicon(lexicon: LexiconLike, encoding: str) -> LexiconIndex | Path:
    """Return the lexicons' index, or the directory of a model whose lexicon is reused."""
    paths = list_lexicon_paths(lexicon)
    return paths[0] if len(paths) == 1 and paths[0].is_dir() else load_lexicon(lexicon, encoding)


def _fit_monolingual(
    target: Text,
    lexicon: LexiconIndex | Path,
    config: InflectorConfig,
    tagging: TaggerConfig,
    options: CorrectorOptions,
) -> ModelBundle:
    ddag_options = config.list_ddag_options() + ["tagger"] * bool(tagging.tagger)
    if ddag_options := ddag_options + ["conllu"] * bool(tagging.conllu):
        raise InputError(
            f"{ddag_options[0]} is an option of the DDAG, which is trained only with --source"
        )
    device = select_device(options.device)
    all_blocks = read_blocks(target, None, "Reading", language=config.language)
    sample, _ = sample_blocks(((block, None) for block in all_blocks), config)
    blocks = [block for block, _ in sample]
    if not any(len(block.target.ids) for block in blocks):
        raise InputError("has no words", target)
    analyzer = _fit_analyzer(blocks, lexicon, config)
    validator = TextValidator(analyzer, target, any_text=options.any_text)
    blocks = list(validator.validate_blocks(blocks))
    corrector = _fit_corrector(analyzer, blocks, False, config, options, device)
    if not corrector.calibration.is_fitted:
        message = f"has too few inflected words that {lexicon.name} lists to calibrate a corrector"
        raise InputError(f"{message}; expected at least about 1,000 lines", target)
    fields = {
        "language": config.language,
        "words": "+".join(config.words),
        "lines": sum(len(block.target) for block in blocks),
        "encoder": config.encoder or "none",
        "lexicon": lexicon.name,
        "seed": config.seed,
    }
    return ModelBundle(None, corrector, format_signature(fields))


def _fit_analyzer(
    blocks: Sequence[Block], lexicon: LexiconIndex | Path, config: InflectorConfig
) -> CorrectorAnalyzer:
    analyzer = CorrectorAnalyzer(config.language, config.words)
    text = TokenizedCorpus.concatenate([block.tokens.words for block in blocks])
    if isinstance(lexicon, Path):
        return analyzer.fit_table(_read_stored_paradigms(lexicon, analyzer.code), text)
    entries = analyzer.prepare_entries(lexicon.iter_entries())
    counts = text.map_words(analyzer.lowercase_word).count_words()
    table = compile_paradigms(entries, counts, analyzer.casing_language, keep_lemmas=True)
    return analyzer.fit_table(table, text)


def _read_stored_paradigms(directory: Path, language: str) -> ParadigmTable:
    header = read_header(directory)
    if header.get("language") != language:
        raise InputError(f"holds a lexicon for --language {header.get('language')} only", directory)
    if header["has_corrector"]:
        return load_corrector(directory).analyzer.lexicon
    return load_stored_scheme(directory, header).lexicon


def _fit_corrector(
    analyzer: CorrectorAnalyzer,
    blocks: Sequence[Block],
    has_source: bool,
    config: InflectorConfig,
    options: CorrectorOptions,
    device: str,
) -> Corrector:
    from ddag_morph.corrector.training import TrainingBudget, fit_corrector  # Imports torch.

    lines = [
        line
        for block in blocks
        for line in split_lines(block.tokens.words, block.source if has_source else None)
    ]
    origin = None if config.encoder is None else EncoderOrigin.parse(config.encoder)
    encoder = origin.load_model(options.load_encoder, device) if origin else None
    budget = TrainingBudget(config.corrector_words or DEFAULT_CORRECTOR_WORDS, config.encoder_words)
    corrector = fit_corrector(analyzer, lines, encoder, budget, seed=config.seed, device=device)
    return replace(
        corrector, encoder_origin=origin.pin_weights(encoder) if origin and encoder else None
    )
