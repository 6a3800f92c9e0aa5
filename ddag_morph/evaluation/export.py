"""A model's samples in SVMlight's format, for other classifiers."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file

from ddag_morph.features.states import DumpFeatures
from ddag_morph.model.classifier import FormClassMap
from ddag_morph.model.model import Model, map_blocks
from ddag_morph.network.inputs import FOLD_COUNT, UNSEEN
from ddag_morph.pipeline.input import read_inflected_blocks
from ddag_morph.pipeline.simplify import label_block, tag_blocks
from ddag_morph.placeholders.candidates import Task
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.files.output import create_directory_atomically, write_json
from morphdata.files.text import Text
from morphdata.numeric.arrays import Array

_CLASSES_FILE = "classes.json"


def export_samples(
    model_directory: Path,
    source: Source,
    target: Text,
    output_directory: Path,
    tagging: TaggerConfig | None = None,
    *,
    overwrite: bool = False,
) -> Counter[str]:
    """Write one file per task, with labels from 1. A form with several gold classes is omitted."""
    tagging, counts = tagging or TaggerConfig(), Counter[str]()
    inputs = [model_directory, *source.paths, target, tagging.conllu]
    with create_directory_atomically(
        output_directory, markers=[_CLASSES_FILE, "*.svmlight"], overwrite=overwrite, inputs=inputs
    ) as directory:
        model = Model.load(model_directory)
        for task, matrix, labels in generate_labelled_samples(model, source, target, tagging):
            counts[name := f"{task.name}.svmlight"] += len(labels)
            with (directory / name).open("ab") as file:
                dump_svmlight_file(matrix, labels + 1, file, zero_based=False)
        names = {
            task.name: dict(enumerate(task.classes, 1))
            for task in model.scheme.tasks
            if task.name in model.classifiers
        }
        write_json(directory / _CLASSES_FILE, names)
    return counts


def generate_labelled_samples(
    model: Model, source: Source, target: Text, tagging: TaggerConfig
) -> Iterator[tuple[Task, csr_array, Array]]:
    scheme, features = model.scheme, model.features
    blocks = read_inflected_blocks(model, source, target, "Exporting")

    def export_block(
        tagged: Any, dumps: dict[str, DumpFeatures]
    ) -> list[tuple[Task, csr_array, Array]]:
        labelled = label_block(scheme, *tagged)
        samples = features.extract_samples(labelled.block, labelled.placeholders, dumps)
        task_samples = []
        # A training sentence gets its features from the networks that were not trained on it.
        is_in_training = np.isin(samples.line_hashes, model.training_lines.token_hashes)
        folds = np.where(is_in_training, (samples.line_hashes % FOLD_COUNT).astype(int), UNSEEN)
        columns, _ = features.compute_columns(samples, folds)
        for task_index, task in enumerate(scheme.tasks):
            rows = np.flatnonzero(labelled.placeholders.tasks == task_index)
            is_gold_class = FormClassMap.from_task(
                task, labelled.placeholders, rows
            ).get_class_mask(labelled.gold_mask[rows])
            if (
                is_unambiguous := is_gold_class.sum(1) == 1
            ).any() and task.name in model.classifiers:
                matrix = model.classifiers[task.name].encoding.build_matrix(
                    columns[rows[is_unambiguous]]
                )
                task_samples.append((task, matrix, is_gold_class[is_unambiguous].argmax(1)))
        return task_samples

    tagged_blocks = tag_blocks(blocks, tagging, target)
    return chain.from_iterable(
        map_blocks(features, source, tagged_blocks, export_block, lambda item: item[0])
    )
