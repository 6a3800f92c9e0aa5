"""Extract one sample for each placeholder of a block of sentence pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ddag_morph.encoder_origin import EncoderOrigin
from ddag_morph.features.encoder import EncoderFeatures
from ddag_morph.features.states import DumpFeatures, DumpOrigin
from ddag_morph.features.templates import SparseFeatures, Templates
from ddag_morph.network.ensemble import Ensemble
from ddag_morph.network.inputs import UNSEEN, NetworkInputs
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.source import Source
from morphdata.alignment.aligner import Aligner
from morphdata.alignment.links import Links
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.devices import select_device
from morphdata.errors import InputError
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array, hash_spans, hash_templates, hash_text

Preset = Literal["full", "paper"]
_MIN_LOG_PROBABILITY = -8.0  # Clips the networks' output.


@stored_keys("preset", "sparse", "parsers", "dumps", "encoder", "source_language", "network_margin")
@dataclass(frozen=True, kw_only=True)
class FeatureConfig:
    preset: Preset = "full"
    sparse: bool = True
    parsers: Sequence[str] = ()  # The spaCy models of the source and of the target.
    dumps: dict[str, DumpOrigin] = field(default_factory=dict)  # By `source_dump`, `target_dump`.
    encoder: EncoderOrigin | None = None
    source_language: str | None = None  # Set only if it `has_source_rules`.
    network_margin: float = 0.25  # Scales the networks' log-probabilities to an SVM margin offset.


@dataclass(frozen=True)
class Samples:
    """A simplified block, with the features that need no trained parameters."""

    block: Block
    slots: PlaceholderBatch
    links: Links
    inputs: NetworkInputs
    sparse_features: SparseFeatures
    states: Array  # (slots, hidden_size)
    line_hashes: Array  # (lines,): of the source.

    @property
    def slot_line_hashes(self) -> Array:
        """(slots,): the hash of each slot's source line."""
        return self.line_hashes[self.slots.line_indices]


@dataclass(frozen=True)
class FeatureColumns:
    """The SVMs' features before encoding, with one row for each slot."""

    keys: Array  # Categorical.
    posteriors: Array  # Real-valued, from the learned templates.
    states: Array

    @classmethod
    def join(cls, shards: Sequence[FeatureColumns]) -> FeatureColumns:
        arrays = ((shard.keys, shard.posteriors, shard.states) for shard in shards)
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))

    def __getitem__(self, rows: Array) -> FeatureColumns:
        return FeatureColumns(self.keys[rows], self.posteriors[rows], self.states[rows])


@dataclass
class FeatureExtractor:
    """The feature extractor. Its only inputs are the source and the simplified text."""

    scheme: PlaceholderScheme
    settings: FeatureConfig
    templates: Templates
    aligner: Aligner | None = None
    networks: Ensemble | None = None
    encoder: EncoderFeatures | None = None  # Loaded on first use.

    def open_source(self, source: Source) -> dict[str, DumpFeatures]:
        """Validate that `source` has exactly the files that the model needs, and open its dumps.

        Also move the networks and the encoder to `source.device`.
        """
        settings = self.settings
        dumps = {
            "source_dump": (source.source_dump, str(source.text)),
            "target_dump": (source.target_dump, "the simplified text"),
        }
        _validate_option("--alignment", bool(source.alignment), is_required=self.aligner is None)
        for name, (path, _) in dumps.items():
            option = f"--{name.replace('_', '-')}"
            _validate_option(option, bool(path), is_required=name in settings.dumps)
        if self.networks:
            self.networks.move_to(select_device(source.device))
        if settings.encoder and not self.encoder:
            self.encoder = EncoderFeatures(settings.encoder, self.scheme, source)
        return {
            name: DumpFeatures(path, settings.dumps[name], text_name)
            for name, (path, text_name) in dumps.items()
            if path
        }

    def align(self, block: Block) -> Links:
        if self.aligner:
            return self.aligner.align(block.source, self.scheme.lemmatize(block.target))
        assert block.links is not None
        return block.links

    def extract_samples(
        self, block: Block, slots: PlaceholderBatch, dumps: dict[str, DumpFeatures]
    ) -> Samples:
        links = self.align(block)
        sparse_features = self.templates.extract_features(block, slots, links)
        states = [np.empty((len(slots), 0), np.float32)]
        for name, dump in dumps.items():
            if name == "source_dump":
                states.append(dump.read(block.source, block.first_line, sparse_features.anchors))
            else:
                states.append(dump.read(block.target, block.first_line, slots.token_indices))
        states += [self.encoder.compute_states(block, slots)] if self.encoder else []
        inputs, hashes = (
            NetworkInputs.from_block(block, slots, links, self.scheme),
            hash_lines(block.source),
        )
        return Samples(block, slots, links, inputs, sparse_features, np.hstack(states), hashes)

    def compute_columns(
        self, samples: Samples, folds: Array | None = None
    ) -> tuple[FeatureColumns, Array]:
        """Return the SVMs' features, and the networks' (slots, forms) margin offsets.

        `folds` has the training fold of each line. None means that no line was trained on.
        """
        if folds is None:
            folds = np.full(len(samples.block.target), UNSEEN)
        slots, is_training = samples.slots, folds[samples.slots.line_indices] >= 0
        learned_keys, posteriors = self.templates.compute_learned_features(
            samples.sparse_features, samples.slot_line_hashes, is_training
        )
        keys, prior = (
            [samples.sparse_features.keys, learned_keys],
            np.zeros(slots.candidate_indices.shape, np.float32),
        )
        if self.networks:
            log_probabilities = self.networks.predict_log_probabilities(samples.inputs, folds)
            keys.append(_hash_predictions(slots, log_probabilities))
            prior = np.maximum(log_probabilities, _MIN_LOG_PROBABILITY)
            prior *= np.float32(self.settings.network_margin)
        return FeatureColumns(np.hstack(keys), posteriors, samples.states), prior


def _validate_option(option: str, is_set: bool, *, is_required: bool) -> None:
    if is_required and not is_set:
        raise InputError(f"the model was trained with {option}, and needs it")
    if is_set and not is_required:
        raise InputError(f"the model was trained without {option}; leave it out")


def hash_lines(text: TokenizedCorpus) -> Array:
    word_hashes = np.array([hash_text(word.lower()) for word in text.types], np.int64)[text.ids]
    return hash_spans(word_hashes, text.starts, text.starts + text.lengths)


def _hash_predictions(slots: PlaceholderBatch, log_probabilities: Array) -> Array:
    """Return (slots, 3) hashes of the networks' predictions for a slot and its neighbors."""
    rows = np.arange(len(slots))
    predicted = slots.tasks * 2**16 + slots.inflections[rows, log_probabilities.argmax(1)] + 1
    confidence = np.searchsorted(np.log([0.5, 0.7, 0.85, 0.95, 0.99]), log_probabilities.max(1))
    templates: list[tuple[Array, ...]] = [(predicted, confidence)]
    for step in (-1, 1):
        neighbors = np.roll(rows, -step)
        exists = (slots.line_indices[neighbors] == slots.line_indices) & (
            (neighbors - rows) == step
        )
        distance = np.minimum(abs(slots.token_indices[neighbors] - slots.token_indices), 4) * exists
        templates.append(
            (predicted[neighbors] * exists, distance, confidence[neighbors] * exists // 3)
        )
    return hash_templates(templates)
