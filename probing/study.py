"""The paper's protocol: one probe per feature, layer and vocabulary split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import chain, product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from morphdata.annotation.labels import LabelSource, MissingFeatureError, TokenLabels
from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.dump.reader import ORIGIN_KEYS, Dump
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.options import Count, validate_option
from probing.dump_pairs import DumpPair, open_dump_pairs
from probing.probes.training import LayerJob, LayerResult, group_overlapping_features
from probing.records import Predictions, Run
from probing.results import PREDICTIONS_FILE, RESULTS_FILE, RUN_FILE, Results
from probing.samples import FeatureSamples, LabelledDump, collect_samples, count_type_frequencies
from probing.settings import DEFAULT_FEATURES, DEFAULT_JOB_COUNT, Settings
from probing.splits import NEITHER, TEST, FeatureSplits, Split, create_tasks
from probing.statistics.error_analysis import find_misclassified_words


def run_study(
    dump: str | Path | Dump,
    labels: LabelSource,
    out: str | Path | None = None,
    settings: Settings | None = None,
    *,
    test: str | Path | Dump | None = None,
    test_labels: LabelSource | None = None,
    system: str | None = None,
    bleu: float | None = None,
    jobs: int = DEFAULT_JOB_COUNT,
    overwrite: bool = False,
) -> Results:
    """Train on one half of the vocabulary of `dump`, and test on the other half in `test`.

    Args:
        dump: The dump to train on, or its directory, which may hold shards or a series.
        labels: A label source from `morphdata.annotation`, such as a `Lexicon`.
        out: A directory to write the results to. Default: nothing is written.
        settings: The features, the probe and the splits. Default: `Settings()`.
        test: The dump to test on. Default: `dump`.
        test_labels: The label source of `test`. Default: `labels`.
        system: The name of the results. Default: that in the dump's manifest, or its directory's.
        bleu: The system's BLEU score, which the report shows.
        jobs: The number of parallel jobs. They run on the active joblib backend, or in threads.
        overwrite: Whether to replace earlier results in `out`.

    Returns:
        The results, with one fit for each feature, layer, control and split.
    """
    pairs, test_labels = open_dump_pairs(dump, test or dump), test_labels or labels
    study = _Study(pairs, labels, test_labels, settings or Settings(), system)
    if out is None:
        return study.run(bleu, jobs, None)
    inputs = [
        *labels.input_paths,
        *test_labels.input_paths,
        *(path for item in chain(*pairs) for path in item.shard_directories),
    ]
    markers = RESULTS_FILE, RUN_FILE, PREDICTIONS_FILE
    with create_directory_atomically(
        Path(out), markers=markers, overwrite=overwrite, inputs=inputs
    ) as directory:
        results = study.run(bleu, jobs, directory)
        results.write(directory)
    return results


class _Study:
    """The samples are selected in the last of `pairs`. The others are earlier updates."""

    def __init__(
        self,
        pairs: list[DumpPair],
        labels: LabelSource,
        test_labels: LabelSource,
        settings: Settings,
        name: str | None,
    ):
        self.pairs, self.settings, self.explicit_name = pairs, settings, name
        self.train = LabelledDump(pairs[-1].train, labels)
        self.test = LabelledDump(pairs[-1].test, test_labels)
        directory = self.train.dump.directory.resolve()
        directory = directory.parent if len(pairs) > 1 else directory
        self.name = name or str(self.train.dump.manifest.get("system") or directory.name)
        self.signature = settings.create_signature(labels.name)

    def run(self, bleu: float | None, job_count: int, scratch_directory: Path | None) -> Results:
        pair_layers = [pair.open_layers(self.settings) for pair in self.pairs]
        features, absent_features = _prepare_features(self.train, self.test, self.settings)
        groups, jobs = group_overlapping_features(features), []
        for pair, layers in zip(self.pairs, pair_layers, strict=True):
            columns = {"system": self.name, "signature": self.signature, "update": pair.update}
            jobs += [
                LayerJob(name, *layers[name], group, self.settings, scratch_directory, columns)
                for name, group in product(layers, groups)
            ]
        with threadpool_limits(1):  # Jobs in threads would otherwise reset each other's limit.
            job_count = validate_option("jobs", job_count, Count)
            parallel = Parallel(job_count, prefer="threads", return_as="generator")
            outputs = parallel(delayed(job.run)() for job in jobs)
            results = list(chain.from_iterable(track_progress(outputs, "Fitting", len(jobs))))
        last_results = [item for item in results if item.fits[0].update == self.pairs[-1].update]
        frequencies = count_type_frequencies(self.train.dump)
        predictions = {
            feature.samples.feature: _collect_predictions(feature, last_results, frequencies)
            for feature in features
        }
        samples = {feature.samples.feature: feature.samples for feature in features}
        return Results(
            self._create_run(samples, absent_features, predictions, bleu),
            [fit for result in results for fit in result.fits],
            predictions,
            split_rows=list(_generate_split_rows(features)),
            unit_rows=[
                (result.feature, result.layer, *row)
                for result in last_results
                for row in result.unit_rows
            ],
        )

    def _create_run(
        self,
        samples: dict[str, FeatureSamples],
        absent_features: dict[str, str],
        predictions: dict[str, Predictions],
        bleu: float | None,
    ) -> Run:
        manifest, text = self.train.dump.manifest, self.test.dump.sentences
        untrained_seed = manifest.get("untrained_seed")
        losses = [(pair.update, pair.train.manifest.get("validation_loss")) for pair in self.pairs]
        return Run(
            system=self.name,
            signature=self.signature,
            is_untrained=untrained_seed is not None or self.name == "untrained",
            model=manifest.get("model"),
            seed=manifest.get("training_seed") if untrained_seed is None else untrained_seed,
            training=_get_training_key(self.train.dump, self.explicit_name),
            class_sizes={name: _count_class_types(samples[name]) for name in samples},
            absent_features=absent_features,
            small_classes={
                name: item.small_classes for name, item in samples.items() if item.small_classes
            },
            origin={key: str(manifest[key]) for key in ORIGIN_KEYS if manifest.get(key)},
            test_set=self.test.dump.directory.resolve().name
            if self.test.dump.shard_directories
            else None,
            bleu=bleu,
            dataset_digest=_compute_dataset_digest(text, self.settings),
            validation_losses=[
                (update, loss) for update, loss in losses if update and loss is not None
            ],
            word_counts={
                name: {"train": item.train.status_counts, "test": item.test.status_counts}
                for name, item in samples.items()
            },
            misclassified_words={
                name: list(find_misclassified_words(predictions[name], text)) for name in samples
            },
        )


def _prepare_features(
    train: LabelledDump, test: LabelledDump, settings: Settings
) -> tuple[list[FeatureSplits], dict[str, str]]:
    """Also return why each absent default feature is absent. A requested one must be present."""
    features, absent_features = [], {}
    selection, label_classes = settings.class_selection, {}
    has_single_feature = isinstance(train.labels, TokenLabels)
    if has_single_feature and len(settings.features) > 1:
        message = f"holds one feature; give --features one name, not {','.join(settings.features)}"
        raise InputError(message, train.labels.path)
    for name in settings.features or (["label"] if has_single_feature else DEFAULT_FEATURES):
        try:
            samples = collect_samples(
                train, test, name, settings.split_by, settings.word_classes, selection
            )
            label_classes[name] = samples.label_classes
            if len(samples.classes) < 2 <= len(samples.label_classes):
                listing = ", ".join(samples.label_classes)
                message = f"--classes and --merge-classes leave {name} with one class"
                raise InputError(f"{message}; a probe needs two of: {listing}")
            indices = range(settings.splits)
            splits = [Split.from_samples(samples, settings.seed, index) for index in indices]
            _validate_tasks(FeatureSplits(samples, splits), settings, train.dump, test.dump)
        except MissingFeatureError as error:
            if settings.features:
                raise
            absent_features[name] = str(error)
        else:
            features.append(FeatureSplits(samples, splits))
    if not features:
        raise InputError("\n".join(absent_features.values()))
    selection.validate_names(label_classes)
    return features, absent_features


def _validate_tasks(feature: FeatureSplits, settings: Settings, train: Dump, test: Dump) -> None:
    samples = feature.samples
    for task in create_tasks(feature, settings.controls):
        location = f"side of split {task.split.index}"
        if len(labels := np.unique(samples.train.labels[task.train_mask])) < 2:
            content = f"only one class ({samples.classes[labels[0]]})" if len(labels) else "no word"
            message = f"{samples.feature} has {content} on the training {location}"
            raise MissingFeatureError(f"{message}; a probe needs two classes", train.directory)
        if not task.test_mask.any():
            message = f"{samples.feature} has no word on the test {location}; give more text"
            raise MissingFeatureError(message, test.directory)


def _get_training_key(dump: Dump, explicit_name: str | None) -> str | None:
    """Return the key by which seeds are pooled: recorded, or else derived from a declared name."""
    manifest = dump.manifest
    if "training" in manifest:
        return manifest["training"]
    if "|lr:" in str(manifest.get("model")):  # The first release recorded too few settings.
        return None
    widths = [dump.open_layer(layer).width for layer in dump.layer_names]
    name = manifest.get("model") or explicit_name
    return name and f"{name}|{widths}|update:{manifest.get('update')}"


def _count_class_types(samples: FeatureSamples) -> dict[str, int]:
    counts = {
        name: len(np.unique(samples.train.type_ids[samples.train.labels == label]))
        for label, name in enumerate(samples.classes)
    }
    return counts | dict.fromkeys(samples.ambiguous_classes, 0)


def _collect_predictions(
    feature: FeatureSplits, results: Sequence[LayerResult], frequencies: Counter[str]
) -> Predictions:
    samples, test = feature.samples, feature.samples.test
    results = [result for result in results if result.feature == samples.feature]
    group_ids = np.unique([keys[0] for keys in samples.split_keys], return_inverse=True)[1]
    return Predictions(
        classes=np.array(samples.classes),
        layers=np.array([result.layer for result in results]),
        majority_labels=np.array([task.majority_label for task in create_tasks(feature)]),
        token_indices=test.token_indices,
        gold_labels=test.labels,
        type_ids=test.type_ids,
        group_ids=group_ids.astype(np.int32)[test.type_ids],
        frequencies=np.array([frequencies[word] for word in samples.types])[test.type_ids],
        predicted_labels=np.array([item.predicted_labels for item in results], test.labels.dtype),
    )


def _generate_split_rows(features: list[FeatureSplits]) -> Iterator[tuple[str, int, str, str]]:
    for samples, splits in features:
        for split in splits:
            for word, side in zip(samples.types, split.sides.tolist(), strict=True):
                if side != NEITHER:
                    yield samples.feature, split.index, word, "test" if side == TEST else "train"


def _compute_dataset_digest(text: TokenizedCorpus, settings: Settings) -> str:
    """The text is case-folded, so that a lowercased system can be paired with a cased one."""
    types, type_ids = np.unique(np.array(text.casefolded_types, object), return_inverse=True)
    split_settings = f"{settings.seed} {settings.splits} {settings.split_by}"
    digest = blake2b(split_settings.encode(), digest_size=8)
    digest.update(" ".join(types).encode())
    digest.update(type_ids.astype(np.int32)[text.ids].tobytes())
    return digest.hexdigest()
