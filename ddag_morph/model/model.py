"""A trained model, which is stored as JSON and arrays, never as a pickle."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ddag_morph.agreement.model import AgreementModel
from ddag_morph.features.samples import FeatureColumns, FeatureExtractor
from ddag_morph.features.states import DumpFeatures
from ddag_morph.model.classifier import UNSEEN_CLASS_SCORE, FormClassMap, TaskClassifier
from ddag_morph.model.header import (
    ARRAYS_FILE,
    LEXICON_FILE,
    MALFORMED_DATA_ERRORS,
    load_stored_scheme,
    read_header,
)
from ddag_morph.model.serialization import (
    deserialize_classifier,
    deserialize_features,
    deserialize_optional,
    migrate_format_1,
    serialize_classifier,
    serialize_features,
    serialize_optional,
)
from ddag_morph.model.training_lines import TrainingLines
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.source import Source
from morphdata.corpus.blocks import Block
from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.files.records import from_stored
from morphdata.numeric.arrays import Array
from morphdata.numeric.parallel import map_in_threads
from morphdata.validation.language import LanguageProfile

MAX_THREADS = 4


@dataclass(frozen=True)
class Model:
    features: FeatureExtractor
    classifiers: dict[
        str, TaskClassifier
    ]  # By task name. A task without training samples has none.
    agreement_model: AgreementModel | None  # None if the scheme has no tagger.
    source_profile: LanguageProfile | None
    training_lines: TrainingLines
    signature: str

    @property
    def scheme(self) -> PlaceholderScheme:
        return self.features.scheme

    def score_forms(
        self,
        placeholders: PlaceholderBatch,
        columns: FeatureColumns,
        prior: Array,
        use_margins: bool,
    ) -> Array:
        """Return (placeholders, forms) scores: 0 for the predicted form, and less for the others.

        With `use_margins`, the other forms are ranked by their margin to the prediction.
        """
        scores = np.where(placeholders.form_mask, UNSEEN_CLASS_SCORE, -np.inf)
        for task_index, task in enumerate(self.scheme.tasks):
            if not len(rows := np.flatnonzero(placeholders.tasks == task_index)):
                continue
            class_map = FormClassMap.from_task(task, placeholders, rows)
            if classifier := self.classifiers.get(task.name):
                batch = classifier.build_batch(columns[rows], class_map, prior[rows])
                class_scores = classifier.score_classes(batch, class_map.class_count, use_margins)
            else:
                class_scores = np.tile(task.default_scores, (len(rows), 1))
            form_scores = np.take_along_axis(class_scores, class_map.classes, 1)
            scores[rows] = np.where(class_map.is_predictable, form_scores, scores[rows] * 2)
        return scores

    def save_parts(self, directory: Path) -> dict[str, Any]:
        """Write the lexicon and the arrays, and return this model's entries of the header."""
        scheme, (config, feature_arrays) = self.scheme, serialize_features(self.features)
        arrays = {"trained_on": self.training_lines.token_hashes, **feature_arrays}
        if self.training_lines.letter_hashes is not None:
            arrays["trained_on_letters"] = self.training_lines.letter_hashes
        arrays |= serialize_optional(self.agreement_model, "ties.")
        classifier_entries = {}
        for task, classifier in self.classifiers.items():
            classifier_entries[task], classifier_arrays = serialize_classifier(task, classifier)
            arrays |= classifier_arrays
        np.savez_compressed(directory / ARRAYS_FILE, allow_pickle=False, **arrays)
        (directory / LEXICON_FILE).write_text(json.dumps(scheme.to_json()), encoding="utf-8")
        return {
            "trained_as_format": scheme.version,
            "language": scheme.code,
            "words": scheme.word_classes,
            "settings": config,
            "classifiers": classifier_entries,
        }

    @classmethod
    def load(cls, directory: Path) -> Model:
        header = read_header(directory)
        scheme = load_stored_scheme(directory, header)
        arrays = read_archive(directory / ARRAYS_FILE)
        try:
            arrays = migrate_format_1(arrays) if header["format_version"] == 1 else arrays
            entries, profile = header["classifiers"].items(), header.get("source_profile")
            return cls(
                deserialize_features(scheme, header["settings"], arrays),
                {task: deserialize_classifier(task, entry, arrays) for task, entry in entries},
                deserialize_optional(AgreementModel, arrays, "ties."),
                from_stored(LanguageProfile, profile) if profile else None,
                TrainingLines(arrays["trained_on"], arrays.get("trained_on_letters")),
                header["signature"],
            )
        except (*MALFORMED_DATA_ERRORS, RuntimeError) as error:
            raise InputError(f"is damaged or incomplete ({error})", directory) from None


@contextmanager
def limit_library_threads(features: FeatureExtractor) -> Iterator[None]:
    """Disable the thread pools of BLAS and torch, for callers that run a thread for each block."""
    with ExitStack() as limits:
        limits.enter_context(threadpool_limits(1, "blas"))
        if features.networks and features.networks.device != "cpu" and not features.encoder:
            from ddag_morph.network.training import limit_torch_threads

            limits.enter_context(limit_torch_threads())
        yield


def map_blocks[Item, Result](
    features: FeatureExtractor,
    source: Source,
    items: Iterable[Item],
    function: Callable[[Item, dict[str, DumpFeatures]], Result],
    get_block: Callable[[Item], Block],
) -> Iterator[Result]:
    """Yield `function(item, dumps)` in order, using threads, and validate the dumps' line count."""
    dumps, line_count = features.open_source(source), 0

    def count_lines() -> Iterator[Item]:
        nonlocal line_count
        for item in items:
            line_count = get_block(item).first_line + len(get_block(item).target)
            yield item

    with limit_library_threads(features):
        thread_count = 1 if features.encoder else MAX_THREADS  # An encoder uses all cores itself.
        yield from map_in_threads(lambda item: function(item, dumps), count_lines(), thread_count)
    for dump in dumps.values():
        dump.validate_end(line_count)
