"""Training a DDAG model on parallel text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import cpu_count

from ddag_morph.agreement.model import AgreementModel
from ddag_morph.agreement.pairs import AgreementPairs
from ddag_morph.ddag import DDAGClassifier
from ddag_morph.ddag.baselines import BoostedTrees, OneVsRest
from ddag_morph.ddag.classifier import CandidateBatch
from ddag_morph.encoder_origin import EncoderOrigin
from ddag_morph.features.encoder import EncoderFeatures
from ddag_morph.features.encoding import FeatureEncoding
from ddag_morph.features.samples import (
    FeatureColumns,
    FeatureConfig,
    FeatureExtractor,
    Samples,
    hash_lines,
)
from ddag_morph.features.states import DumpOrigin
from ddag_morph.features.templates import TrainingBatch
from ddag_morph.model.classifier import FormClassMap, TaskClassifier
from ddag_morph.model.model import MAX_THREADS, Model, limit_library_threads
from ddag_morph.model.training_lines import TrainingLines
from ddag_morph.network.inputs import FOLD_COUNT, UNSEEN, NetworkInputs
from ddag_morph.pipeline.corpus import TrainingCorpus
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.pipeline.simplify import LabelledBlock
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.candidates import Task
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.schemes import create_templates
from ddag_morph.source import Source
from morphdata.alignment.aligner import Aligner
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus, sample_uniformly
from morphdata.dump import Dump
from morphdata.dump.layers import find_top_layer
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.lexicon.index import LexiconIndex
from morphdata.numeric.arrays import Array
from morphdata.numeric.parallel import map_in_threads
from morphdata.report.signature import format_signature

MAX_KERNEL_SAMPLES = 50_000
# The SVMs keep all samples in memory, and more than these gain little accuracy.
_MAX_SVM_SAMPLES, _MAX_SVM_SAMPLES_WITH_STATES = 600_000, 150_000
_MAX_HELD_OUT_PLACEHOLDERS, _MAX_HELD_OUT_FRACTION = 20_000, 0.05
_LINEAR_C_VALUES, _KERNEL_C_VALUES = (0.003, 0.01, 0.03, 0.1, 0.3), (1.0, 10.0)
_C_VALUES_WITH_PRIOR = (0.003, 0.01, 0.03)

type _Folds = dict[int, Array]  # By a block's first line: the fold of each of its lines.


class FeaturizedBlock(NamedTuple):
    """A training block, with the inputs of the SVMs."""

    labelled: LabelledBlock
    samples: Samples
    columns: FeatureColumns
    prior: Array  # (placeholders, forms)
    is_training: Array  # (placeholders,): false in held-out lines.


def fit_ddag(
    corpus: TrainingCorpus,
    source: Source,
    target: Text,
    lexicon: LexiconIndex | Path,
    config: InflectorConfig,
    feature_config: FeatureConfig,
    tagging: TaggerConfig,
    device: str,
) -> Model:
    scheme, orders = corpus.scheme, config.resolve_class_orders(corpus.scheme.tasks)
    placeholder_count = sum(len(labelled.placeholders) for labelled in corpus.blocks)
    if config.kernel != "linear" and placeholder_count > MAX_KERNEL_SAMPLES:
        limit = f"with a kernel the limit is {MAX_KERNEL_SAMPLES:,}"
        raise InputError(f"has {placeholder_count:,} words to restore; {limit}", target)
    features = _create_features(corpus, feature_config, source)
    svm_blocks = _extract_samples(features, corpus, source)
    sample_count = sum(len(labelled.placeholders) for labelled, _ in svm_blocks)
    folds = _assign_folds(
        corpus, min(_MAX_HELD_OUT_FRACTION, _MAX_HELD_OUT_PLACEHOLDERS / sample_count)
    )
    if config.has_networks:
        _fit_networks(features, corpus, svm_blocks, folds, config.seed, device)
    blocks = _featurize_blocks(features, svm_blocks, folds, config.seed)
    classifiers = {}
    for task_index, task in enumerate(
        track_progress(scheme.tasks, "Fitting the SVMs", len(scheme.tasks))
    ):
        rows = [
            np.flatnonzero((block.samples.slots.tasks == task_index) & block.is_training)
            for block in blocks
        ]
        if sum(map(len, rows)):
            classifiers[task.name] = _fit_classifier(
                task, blocks, rows, orders.get(task.name), config
            )
    return Model(
        features,
        classifiers,
        _fit_agreement_model(blocks, folds, scheme, config.seed) if scheme.tagger else None,
        corpus.source_profile,
        TrainingLines.from_blocks([labelled.block for labelled in corpus.blocks]),
        _build_signature(config, features, tagging, lexicon, corpus),
    )


def _assign_folds(corpus: TrainingCorpus, held_out_fraction: float) -> _Folds:
    """Split by the source line's hash, so that a duplicate line cannot leak between folds."""
    folds = {}
    for labelled in corpus.blocks:
        hashes = hash_lines(labelled.block.source)
        is_held_out = (hashes >> np.uint64(20)) % np.uint64(10_000) < 10_000 * held_out_fraction
        training_folds = (hashes % np.uint64(FOLD_COUNT)).astype(int)
        folds[labelled.block.first_line] = np.where(is_held_out, UNSEEN, training_folds)
    return folds


def create_feature_config(source: Source, config: InflectorConfig) -> FeatureConfig:
    directories = {"source_dump": source.source_dump, "target_dump": source.target_dump}
    dumps = {name: Dump(directory) for name, directory in directories.items() if directory}
    available = [layer for dump in dumps.values() for layer in dump.layer_names]
    if unknown := [layer for layer in config.layers if layer not in available]:
        raise InputError(f"no dump has the layer {unknown[0]}; they have: {', '.join(available)}")
    if not (dumps or config.sparse or config.encoder):
        hint = "pass --encoder, --source-dump or --target-dump"
        raise InputError(f"--no-sparse leaves no features; {hint}")
    origins = {}
    for name, dump in dumps.items():
        layers = [layer for layer in dump.layer_names if layer in config.layers]
        origins[name] = DumpOrigin.from_dump(dump, layers or [find_top_layer(dump.layer_names)])
    return FeatureConfig(
        preset=config.preset,
        sparse=config.sparse,
        parsers=config.parsers,
        dumps=origins,
        encoder=None if config.encoder is None else EncoderOrigin.parse(config.encoder),
    )


def _create_features(
    corpus: TrainingCorpus, config: FeatureConfig, source: Source
) -> FeatureExtractor:
    """Of the feature extractors, this trains only the aligner, which needs no labels."""
    scheme, config = corpus.scheme, replace(config, source_language=corpus.source_language)
    encoder = EncoderFeatures(config.encoder, scheme, source) if config.encoder else None
    if encoder:  # It is more accurate than the networks, so they contribute no prior.
        config = replace(config, encoder=encoder.origin, network_margin=0)
    features = FeatureExtractor(scheme, config, create_templates(scheme, config), encoder=encoder)
    if not source.alignment:
        source_text = TokenizedCorpus.concatenate(
            [labelled.block.source for labelled in corpus.blocks]
        )
        target_text = TokenizedCorpus.concatenate(
            [labelled.block.target for labelled in corpus.blocks]
        )
        features.aligner = Aligner.fit(source_text, scheme.lemmatize(target_text))
    return features


def _extract_samples(
    features: FeatureExtractor, corpus: TrainingCorpus, source: Source
) -> list[tuple[LabelledBlock, Samples]]:
    """Select the blocks that the SVMs are trained on, and extract their samples."""
    dumps = features.open_source(source)
    for dump in dumps.values():
        dump.validate_end(corpus.line_count)
    max_samples = _MAX_SVM_SAMPLES_WITH_STATES if dumps or features.encoder else _MAX_SVM_SAMPLES
    blocks = [labelled for labelled in corpus.blocks if len(labelled.placeholders)]
    blocks = sample_uniformly(
        blocks, [len(labelled.placeholders) for labelled in blocks], max_samples
    )

    def extract_block(labelled: LabelledBlock) -> tuple[LabelledBlock, Samples]:
        return labelled, features.extract_samples(labelled.block, labelled.placeholders, dumps)

    with limit_library_threads(features):
        results = map_in_threads(extract_block, blocks, 1 if features.encoder else MAX_THREADS)
        return list(track_progress(results, "Features", len(blocks)))


def _fit_networks(
    features: FeatureExtractor,
    corpus: TrainingCorpus,
    svm_blocks: Sequence[tuple[LabelledBlock, Samples]],
    folds: _Folds,
    seed: int,
    device: str,
) -> None:
    from ddag_morph.network.ensemble import Ensemble, TrainingBlock  # Importing torch is slow.

    cached_inputs = {samples.block.first_line: samples.inputs for _, samples in svm_blocks}

    def create_block(labelled: LabelledBlock) -> TrainingBlock:
        block = labelled.block
        inputs = cached_inputs.get(block.first_line)
        inputs = inputs or NetworkInputs.from_block(
            block, labelled.placeholders, features.align(block), corpus.scheme
        )
        return TrainingBlock(inputs, labelled.gold_mask, folds[block.first_line])

    blocks = list(map_in_threads(create_block, corpus.blocks, MAX_THREADS))
    features.networks = Ensemble.fit(blocks, seed, device)


def _featurize_blocks(
    features: FeatureExtractor,
    svm_blocks: Sequence[tuple[LabelledBlock, Samples]],
    folds: _Folds,
    seed: int,
) -> list[FeaturizedBlock]:
    """Fit the learned feature templates, and compute the out-of-fold inputs of the SVMs."""

    def get_training_mask(samples: Samples) -> Array:
        return folds[samples.block.first_line][samples.slots.line_indices] >= 0

    def featurize_block(entry: tuple[LabelledBlock, Samples]) -> FeaturizedBlock:
        labelled, samples = entry
        columns, prior = features.compute_columns(samples, folds[samples.block.first_line])
        return FeaturizedBlock(labelled, samples, columns, prior, get_training_mask(samples))

    batches = [
        TrainingBatch(
            samples.sparse_features,
            samples.slots,
            labelled.gold_mask,
            samples.slot_line_hashes,
            get_training_mask(samples),
        )
        for labelled, samples in svm_blocks
    ]
    with limit_library_threads(features):
        features.templates.fit(batches, seed)
        results = map_in_threads(featurize_block, svm_blocks)
        return list(track_progress(results, "Applying the networks", len(svm_blocks)))


def _fit_agreement_model(
    blocks: Sequence[FeaturizedBlock], folds: _Folds, scheme: PlaceholderScheme, seed: int
) -> AgreementModel:
    def extract_pairs(block: FeaturizedBlock) -> tuple[AgreementPairs, Array]:
        labelled, rows = block.labelled, block.is_training
        text = labelled.block.target.select_lines(
            np.flatnonzero(folds[labelled.block.first_line] >= 0)
        )
        placeholders = PlaceholderBatch.from_text(text, scheme.get_candidate_set)
        pairs = AgreementPairs(text, placeholders, scheme, labelled.tag_posteriors[rows])
        return pairs, labelled.gold_mask[rows, : placeholders.candidate_indices.shape[1]]

    return AgreementModel.fit(map(extract_pairs, blocks), seed)


def _fit_classifier(
    task: Task,
    blocks: Sequence[FeaturizedBlock],
    rows_by_block: Sequence[Array],
    order: list[int] | None,
    config: InflectorConfig,
) -> TaskClassifier:
    label_shards, column_shards = [], []
    for block, rows in zip(blocks, rows_by_block, strict=True):
        class_map = FormClassMap.from_task(task, block.samples.slots, rows)
        candidate_mask = class_map.get_class_mask(class_map.is_predictable)
        prior = class_map.scatter_to_classes(block.prior[rows], class_map.is_predictable)
        gold_mask = class_map.get_class_mask(block.labelled.gold_mask[rows])
        label_shards.append(
            (candidate_mask, prior, gold_mask, block.samples.slot_line_hashes[rows])
        )
        column_shards.append(block.columns[rows])
    candidate_mask, prior, gold_mask, groups = map(np.concatenate, zip(*label_shards, strict=True))
    columns = FeatureColumns.join(column_shards)
    del label_shards, column_shards  # Reduces the peak memory, as does the next `del`.
    encoding = FeatureEncoding.fit(columns, bool(config.encoder))
    matrix = encoding.build_matrix(columns)
    del columns
    linear_c_values = _C_VALUES_WITH_PRIOR if prior.any() else _LINEAR_C_VALUES
    ddag = DDAGClassifier(
        config.c or (linear_c_values if config.kernel == "linear" else _KERNEL_C_VALUES),
        kernel=config.kernel,
        order=order,
        n_jobs=min(cpu_count(), MAX_THREADS),
        random_state=config.seed,
    ).fit_label_sets(CandidateBatch(matrix, candidate_mask, prior), gold_mask, groups)
    if not config.baselines:
        return TaskClassifier(encoding, ddag, gold_mask.sum(0))
    c = ddag.C_ if config.kernel == "linear" else _LINEAR_C_VALUES[2]
    one_vs_rest = OneVsRest.fit(matrix, candidate_mask, gold_mask, c)
    adaboost = BoostedTrees.fit(matrix, gold_mask, config.seed)
    return TaskClassifier(encoding, ddag, gold_mask.sum(0), one_vs_rest, adaboost)


def _build_signature(
    config: InflectorConfig,
    features: FeatureExtractor,
    tagging: TaggerConfig,
    lexicon: LexiconIndex | Path,
    corpus: TrainingCorpus,
) -> str:
    layers = [layer for origin in features.settings.dumps.values() for layer in origin.layers]
    feature_groups = ["sparse"] * config.sparse + ["networks"] * bool(features.networks) + layers
    line_count = sum(len(labelled.block.target) for labelled in corpus.blocks)
    is_sampled = line_count != corpus.line_count
    fields = {
        "language": config.language,
        "words": "+".join(config.words),
        "lines": f"{line_count} sampled from {corpus.line_count}" if is_sampled else line_count,
        "preset": config.preset,
        "features": "+".join(feature_groups) or "none",
        "encoder": config.encoder or "none",
        "parsers": "+".join(config.parsers) or "none",
        "tagger": tagging.tagger or ("conllu" if tagging.conllu else "none"),
        "alignment": "hmm" if features.aligner else "file",
        "kernel": config.kernel,
        "lexicon": lexicon.name,
        "seed": config.seed,
    }
    return format_signature(fields)
