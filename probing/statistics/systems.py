"""Results prepared for comparison: training seeds pooled, on the samples that systems share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from morphdata.dump.layers import is_decoder_layer
from morphdata.errors import InputError
from morphdata.numeric.arrays import Array
from morphdata.report.naming import DIGEST_LENGTH, Label, create_labels, name_digests
from morphdata.report.signature import escape_signature_value, parse_signature
from morphdata.statistics.bootstrap import GroupCounts
from probing.records import UNTESTED, Predictions, Run, StudyRecords
from probing.statistics.metrics import compute_type_weights

_DUMP_SETTINGS = ("side", "target_language", "prompt", "prefix", "pooling", "model_dtype")
type _Seeds = dict[str, StudyRecords]  # By directory.


@dataclass(frozen=True, eq=False)
class System:
    label: Label
    label_within_side: Label  # Distinct only among the source-side or the target-side systems.
    seeds: list[StudyRecords]
    # By feature and seed, on the samples that all paired systems share.
    predictions: dict[str, list[Predictions]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.label)

    @property
    def run(self) -> Run:
        """The first seed's metadata."""
        return self.seeds[0].run

    @property
    def is_target_side(self) -> bool:
        return self.run.origin.get("side") == "target"

    @property
    def checkpoint_hashes(self) -> frozenset[str]:
        """One for each seed whose results record it."""
        hashes = (seed.run.origin.get("checkpoint_hash") for seed in self.seeds)
        return frozenset(filter(None, hashes))

    @property
    def layers(self) -> list[str]:
        return self.seeds[0].layers

    @property
    def top_layer(self) -> str:
        return self.seeds[0].top_layer

    @property
    def bleu(self) -> float | None:
        scores = [seed.run.bleu for seed in self.seeds if seed.run.bleu is not None]
        return float(np.mean(scores)) if scores else None

    def can_pair(self, other: System) -> bool:
        """Return whether both were tested on the same text and splits."""
        return self.run.dataset_digest == other.run.dataset_digest

    def get_small_classes(self, feature: str) -> dict[str, int]:
        """Return the classes that a seed excluded, each with its count of word types."""
        counts = (seed.run.small_classes.get(feature, {}) for seed in self.seeds)
        return dict(sorted(item for seed_counts in counts for item in seed_counts.items()))

    def count_by_token(
        self, feature: str, layer: str | None, mask: Array | bool = True
    ) -> GroupCounts:
        """Return the counts for token accuracy. `layer=None` is the majority baseline."""
        seeds = self.predictions[feature]
        predicted = [
            seed.get_layer(layer) if layer else seed.majority_labels[:, None] for seed in seeds
        ]
        is_correct = np.array(predicted) == np.array([[seed.gold_labels] for seed in seeds])
        return GroupCounts.from_splits(is_correct, seeds[0].is_tested & mask, seeds[0].group_ids)

    def count_by_type(self, feature: str, layer: str | None) -> GroupCounts:
        """Return the counts for balanced type accuracy. `layer=None` is the chance level."""
        seeds = self.predictions[feature]
        samples, weights = seeds[0], np.zeros(seeds[0].is_tested.shape)
        is_correct = np.zeros((1, len(weights), 1))
        for split, mask in enumerate(samples.is_tested):
            gold = samples.gold_labels[mask]
            weights[split, mask] = compute_type_weights(samples.type_ids[mask], gold)
            is_correct[0, split] = 1 / len(np.unique(gold))
        if layer:
            is_correct = np.array([seed.get_layer(layer) == seed.gold_labels for seed in seeds])
        return GroupCounts.from_splits(is_correct, weights, samples.group_ids)

    def average_fits(
        self, column: str, feature: str, layer: str, control: str = "none"
    ) -> float | None:
        """Average a column of `results.csv`, which is not restricted to the shared samples."""
        fits = (fit for seed in self.seeds for fit in seed.select(feature, layer, control))
        values = [value for fit in fits if (value := getattr(fit, column)) is not None]
        return float(np.mean(values)) if values else None


def list_features(systems: Sequence[System]) -> list[str]:
    return list(dict.fromkeys(feature for system in systems for feature in system.predictions))


def pool_seeds(studies: Mapping[str, StudyRecords]) -> list[System]:
    """Group `studies`, keyed by directory, into systems. Encoders and source sides come first."""
    groups, systems = _group_seeds(studies), []
    sides = [next(iter(group.values())).run.origin.get("side") == "target" for group in groups]
    side_labels = {
        side: iter(
            _label_groups([group for group, key in zip(groups, sides, strict=True) if key == side])
        )
        for side in set(sides)
    }
    for group, side, label in zip(groups, sides, _label_groups(groups), strict=True):
        systems.append(System(label, next(side_labels[side]), list(group.values())))
    systems.sort(key=lambda system: (is_decoder_layer(system.top_layer), system.is_target_side))
    peers = defaultdict(list)
    for system in systems:
        for seed in system.seeds:
            for feature, predictions in seed.predictions.items():
                system.predictions[feature] = []
                peers[system.run.dataset_digest, feature].append((system, predictions))
    for (_, feature), pairs in peers.items():
        for (system, _), predictions in zip(pairs, _intersect_samples(feature, pairs), strict=True):
            system.predictions[feature].append(predictions)
    return systems


def _group_seeds(studies: Mapping[str, StudyRecords]) -> list[_Seeds]:
    candidates: dict[object, _Seeds] = defaultdict(dict)
    for directory, study in studies.items():
        run = study.run
        training = run.training or (run.is_untrained and run.model) or ("unknown", directory)
        key = run.system, training, run.signature, run.dataset_digest, *study.layers
        dump_settings = map(run.origin.get, _DUMP_SETTINGS)
        candidates[*key, *study.predictions, *dump_settings][directory] = study
    groups = []
    for members in candidates.values():
        # Two checkpoints of one training run, or one dump probed twice, are not two seeds.
        seeds = {
            b"".join(item.predicted_labels.tobytes() for item in study.predictions.values())
            if study.run.seed is None
            else study.run.seed
            for study in members.values()
        }
        groups += (
            [members] if len(seeds) == len(members) else [{key: members[key]} for key in members]
        )
    return groups


def _label_groups(groups: list[_Seeds]) -> list[Label]:
    """Qualify a repeated name with what differs or, if nothing recorded does, its directory."""
    first_seeds = [next(iter(group.values())) for group in groups]
    runs = [seed.run for seed in first_seeds]
    texts = name_digests([(run.test_set, run.dataset_digest) for run in runs])
    origins, settings = [], []
    for seed, group, text in zip(first_seeds, groups, texts, strict=True):
        origin, update = seed.run.origin, seed.fits[-1].update
        checkpoint_hash = origin.get("checkpoint_hash", "") if len(group) == 1 else ""
        origins.append(
            {
                "model": checkpoint_hash[:DIGEST_LENGTH],
                "update": None if update is None else f"{update:,}",
                **{
                    key.removesuffix("_language"): escape_signature_value(origin.get(key, ""))
                    for key in _DUMP_SETTINGS
                },
            }
        )
        settings.append({"text": text} | parse_signature(seed.run.signature) | {"version": None})
    directories = [next(iter(group)) for group in groups]
    return create_labels([run.system for run in runs], [origins, settings], directories)


def _intersect_samples(feature: str, pairs: list[tuple[System, Predictions]]) -> list[Predictions]:
    """Keep the samples that all have with one gold label, in the splits where all tested them."""
    indices = reduce(np.intersect1d, (seed.token_indices for _, seed in pairs))
    seeds = [seed.select_samples(np.searchsorted(seed.token_indices, indices)) for _, seed in pairs]
    gold_names = [seed.classes[seed.gold_labels] for seed in seeds]
    has_same_label = np.logical_and.reduce([names == gold_names[0] for names in gold_names])
    is_tested = np.logical_and.reduce([seed.is_tested for seed in seeds]) & has_same_label
    if not is_tested.any(1).all():
        names = ", ".join(dict.fromkeys(system.name for system, _ in pairs))
        message = f"{names} share too few labelled words for {feature}: a split would test none"
        raise InputError(f"{message}; write a separate report for each")
    is_kept, restricted_seeds = is_tested.any(0), []
    group_ids = np.unique(seeds[0].group_ids[is_kept], return_inverse=True)[1]
    for seed in seeds:
        masked = replace(
            seed, predicted_labels=np.where(is_tested, seed.predicted_labels, UNTESTED)
        )
        restricted_seeds.append(replace(masked.select_samples(is_kept), group_ids=group_ids))
    return restricted_seeds
