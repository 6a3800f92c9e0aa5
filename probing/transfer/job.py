"""Train probes on each language's dump, and test them on the dumps of all languages."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from morphdata.annotation import Lexicon
from morphdata.annotation.labels import MissingFeatureError
from morphdata.console import track_progress
from morphdata.dump.layers import LayerStates
from morphdata.dump.reader import ORIGIN_KEYS, Dump
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.lexicon.loading import LexiconLike
from morphdata.options import Count, Range, validate_option
from morphdata.statistics.bootstrap import GroupCounts
from probing.api import create_label_source
from probing.dump_pairs import DumpPair
from probing.probes.training import LayerJob
from probing.probes.vectors import UniqueSamples
from probing.samples import LabelledDump
from probing.settings import DEFAULT_FEATURES, DEFAULT_JOB_COUNT, ProbeType, Settings, SplitUnit
from probing.splits import FeatureSplits
from probing.statistics.metrics import compute_type_weights
from probing.transfer.folds import DEFAULT_FOLD_COUNT, FoldedSamples, assign_folds, match_sentences
from probing.transfer.results import METADATA_FILE, SCORES_FILE, Transfer, TransferScore
from probing.transfer.shared_classes import collect_shared_samples

# The other origin keys may name a language, and so may differ between the dumps.
_MODEL_KEYS = [key for key in ORIGIN_KEYS if key not in ("prefix", "prompt", "target_language")]


def probe_transfer(
    dumps: Mapping[str, str | Path | Dump],
    *,
    conllu: Mapping[str, str | Path] | None = None,
    lexicon: Mapping[str, LexiconLike] | None = None,
    labels: Mapping[str, str | Path] | None = None,
    train: Sequence[str] = (),
    features: Sequence[str] = Settings.features,
    word_classes: Sequence[str] = Settings.word_classes,
    classes: Sequence[str] = Settings.classes,
    merge_classes: Mapping[str, str] | Sequence[str] = Settings.merge_classes,
    layers: Sequence[str] = Settings.layers,
    probe: ProbeType = Settings.probe,
    c: float | None = Settings.c,
    folds: int = DEFAULT_FOLD_COUNT,
    split_by: SplitUnit = Settings.split_by,
    seed: int = Settings.seed,
    device: str | None = Settings.device,
    any_text: bool = False,
    system: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int = DEFAULT_JOB_COUNT,
) -> Transfer:
    """Train probes on each language and test them on all, as `morph-probe transfer` does.

    Every labelled word is tested once, by a probe that was trained neither on its word type nor
    on a translation of its sentence. Each language takes its labels from `conllu`, `lexicon` or
    `labels`, or from the first two together.

    Args:
        dumps: By language, a dump or its directory. All must come from one model.
        conllu: By language, the sentences of its dump in CoNLL-U.
        lexicon: By language, a lexicon, a treebank, `unimorph:CODE`, or a sequence of these.
        labels: By language, a table with the column `word` and one column for each feature.
        train: The languages to train on. Default: all.
        features: Default: those of gender, number and tense that two languages have.
        classes: The classes to probe. Default: those that all languages with the feature have.
        folds: The number of folds of word types, and of sentences. Each language, feature and
            layer takes `folds` squared probes.
        word_classes: As for `probe`.
        merge_classes: As for `probe`.
        layers: As for `probe`.
        probe: As for `probe`.
        c: As for `probe`.
        split_by: As for `probe`.
        seed: As for `probe`.
        device: As for `probe`.
        any_text: As for `probe`.
        system: As for `probe`.
        out: As for `probe`.
        overwrite: As for `probe`.
        jobs: As for `probe`.

    Returns:
        A score for each feature, layer, training language and test language.
    """
    settings = Settings.from_arguments(locals() | {"controls": (), "top_units": (), "splits": 1})
    fold_count = validate_option("folds", folds, Annotated[int, Range(2, 10)])
    job_count = validate_option("jobs", jobs, Count)
    languages = _open_languages(dumps, conllu or {}, lexicon or {}, labels or {}, any_text)
    train_languages = validate_option("train", train, Sequence[str]) or list(languages)
    _validate_languages("train", dict.fromkeys(train_languages), languages)
    first_dump = next(iter(languages.values())).dump
    states = {
        language: {
            name: layer_states
            for name, (_, layer_states) in DumpPair(first_dump, item.dump)
            .open_layers(settings, _MODEL_KEYS)
            .items()
        }
        for language, item in languages.items()
    }
    inputs = [
        path
        for item in languages.values()
        for path in (*item.labels.input_paths, *item.dump.shard_directories)
    ]
    markers = SCORES_FILE, METADATA_FILE
    with (
        create_directory_atomically(Path(out), markers=markers, overwrite=overwrite, inputs=inputs)
        if out
        else nullcontext()
    ) as directory:
        treebanks = {language: Path(path) for language, path in (conllu or {}).items()}
        samples, notes = _prepare_features(languages, treebanks, settings, fold_count)
        layer_names = next(iter(states.values()))
        transfer_jobs = [
            _TransferJob(samples[feature], states, layer, language, settings, directory)
            for feature, layer, language in product(samples, layer_names, train_languages)
            if language in samples[feature]
        ]
        if not transfer_jobs:
            message = f"no language of train={','.join(train_languages)} has {', '.join(samples)}"
            raise InputError(" ".join([f"{message}.", *notes]))
        with threadpool_limits(1):
            parallel = Parallel(job_count, prefer="threads", return_as="generator")
            outputs = parallel(delayed(job.run)() for job in transfer_jobs)
            scores = list(chain(*track_progress(outputs, "Fitting", len(transfer_jobs))))
        sources = ",".join(f"{key}={item.labels.name}" for key, item in languages.items())
        splits = f"{fold_count} by {settings.split_by} x {fold_count} by sentence"
        name = system or str(first_dump.manifest.get("system") or first_dump.directory.name)
        results = Transfer(name, settings.create_signature(sources, splits), scores, notes)
        if directory:
            results.write(directory)
    return results


def _validate_languages(name: str, mapping: Any, languages: Mapping[str, Any]) -> None:
    if not isinstance(mapping, Mapping):
        message = f"{name} must be a mapping by language, such as {{'fr': ..., 'de': ...}}"
        raise InputError(f"{message}, not a {type(mapping).__name__}")
    for language in mapping:
        if language not in languages or not isinstance(language, str):
            expected = ", ".join(map(str, languages))
            raise InputError(f"{name} has the language {language!r}; the dumps have: {expected}")


def _open_languages(
    dumps: Mapping[str, str | Path | Dump],
    conllu: Mapping[str, str | Path],
    lexicon: Mapping[str, LexiconLike],
    labels: Mapping[str, str | Path],
    any_text: bool,
) -> dict[str, LabelledDump]:
    mappings = {"dumps": dumps, "conllu": conllu, "lexicon": lexicon, "labels": labels}
    for name, mapping in mappings.items():
        _validate_languages(name, mapping, dumps)
    if len(dumps) < 2:
        raise InputError(f"transfer needs the dumps of two or more languages, not {len(dumps)}")
    languages = {}
    for language, dump in dumps.items():
        if not isinstance(dump, str | PathLike | Dump):
            message = f"the dump of {language} must be a Dump or a path"
            raise InputError(f"{message}, not a {type(dump).__name__}")
        if (language in conllu or language in lexicon) == (language in labels):
            expected = f"--conllu {language}=FILE, --lexicon {language}=FILE or both"
            raise InputError(f"{language} needs either {expected}, or --labels {language}=FILE")
        opened = Lexicon(lexicon[language], any_text=any_text) if language in lexicon else None
        source = create_label_source(opened, labels.get(language), conllu.get(language), None)
        languages[language] = LabelledDump(dump if isinstance(dump, Dump) else Dump(dump), source)
    return languages


def _prepare_features(
    languages: Mapping[str, LabelledDump],
    treebanks: Mapping[str, Path],
    settings: Settings,
    fold_count: int,
) -> tuple[dict[str, dict[str, FoldedSamples]], list[str]]:
    """Return the samples by feature and language, and notes on what was left out."""
    texts = {language: item.dump.sentences for language, item in languages.items()}
    sentence_keys = match_sentences(texts, treebanks)
    samples, label_classes, notes = {}, {}, []
    for feature in settings.features or DEFAULT_FEATURES:
        try:
            shared = collect_shared_samples(languages, feature, settings)
            folded = assign_folds(shared.samples, sentence_keys, fold_count, settings.seed)
            for language, item in folded.items():
                _validate_tasks(language, item)
        except MissingFeatureError as error:
            if settings.features:
                raise
            notes.append(f"Not probed: {error}")
        else:
            samples[feature], label_classes[feature] = folded, shared.label_classes
            notes += shared.notes
    if not samples:
        raise InputError("\n".join(notes))
    settings.class_selection.validate_names(label_classes)
    return samples, notes


def _validate_tasks(language: str, item: FoldedSamples) -> None:
    for task in item.create_tasks(0):
        if len(np.unique(task.train_labels[task.train_mask])) < len(item.samples.classes):
            message = f"{task.feature} in {language} lacks a class in the training words of a fold"
            raise MissingFeatureError(f"{message}; give more text, or select --classes")


@dataclass(frozen=True)
class _TransferJob:
    """The probes of one feature, layer and training language."""

    samples: Mapping[str, FoldedSamples]  # By language.
    states: Mapping[str, Mapping[str, LayerStates]]  # By language and layer.
    layer: str
    language: str
    settings: Settings
    scratch_directory: Path | None

    def run(self) -> list[TransferScore]:
        train, states = self.samples[self.language], self.states[self.language][self.layer]
        feature, tasks = train.samples.feature, list(train.create_tasks(self.settings.seed))
        features = [FeatureSplits(train.samples, [task.split for task in tasks])]
        job = LayerJob(
            self.layer, states, states, features, self.settings, self.scratch_directory, {}
        )
        scores = []
        with threadpool_limits(1):
            probes = job.train_probes(tasks)
            for language, test in self.samples.items():
                tokens, test_states = test.samples.test, self.states[language][self.layer]
                unique = UniqueSamples(test_states, {feature: tokens})
                outputs = job.predict_samples(probes, test_states, unique)
                columns = unique.expand(feature, np.arange(outputs.shape[1]))
                is_correct = outputs[test.probe_indices, columns] == tokens.labels
                weights = compute_type_weights(tokens.type_ids, tokens.labels)
                estimate = GroupCounts.from_splits(
                    is_correct[None, None], weights[None], test.group_ids[tokens.type_ids]
                ).estimate()
                score = TransferScore(
                    feature=feature,
                    layer=self.layer,
                    train_language=self.language,
                    test_language=language,
                    score=estimate.value,
                    score_low=estimate.low,
                    score_high=estimate.high,
                    chance=1 / len(test.samples.classes),
                    accuracy=float(is_correct.mean()),
                    classes=",".join(test.samples.classes),
                    train_count=round(sum(int(x.train_mask.sum()) for x in tasks) / len(tasks)),
                    test_count=len(is_correct),
                )
                scores.append(score)
        return scores
