"""The directory of an N-gram system: JSON and arrays, never a pickle (docs/formats.md)."""

from pathlib import Path
from typing import Any

import numpy as np

from ddag_morph.ngram.decoding.scoring import DEFAULT_WEIGHTS
from ddag_morph.ngram.distortion import DistortionModel
from ddag_morph.ngram.language_model import LanguageModel
from ddag_morph.ngram.system import FORMAT_VERSION, Components, System
from ddag_morph.ngram.tuple_table import TupleTable
from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.files.output import write_json
from morphdata.files.records import from_stored, to_stored
from morphdata.files.text import read_json
from morphdata.options import validate_option
from morphdata.validation.language import LanguageProfile

HEADER_FILE, VOCABULARY_FILE, ARRAYS_FILE = FILE_NAMES = "system.json", "words.json", "arrays.npz"


def save_system(system: System, directory: Path) -> None:
    components = system.components
    arrays: dict[str, Any] = {
        "source_tag_of": components.tag_by_source_word,
        "target_tag_of": components.tag_by_target_word,
        **to_stored(components.table, "table."),
        **to_stored(components.distortion, "jumps."),
    }
    for name, model in components.language_models.items():
        arrays |= to_stored(model, f"{name}.")
    np.savez(directory / ARRAYS_FILE, allow_pickle=False, **arrays)
    vocabularies = {"source": components.source_vocabulary, "target": components.target_vocabulary}
    write_json(directory / VOCABULARY_FILE, vocabularies)
    casings = {"source_casing": components.source_casing, "target_casing": components.target_casing}
    header = {
        "format_version": system.format_version,
        **(casings if system.format_version > 1 else {}),
        "signature": system.signature,
        "weights": system.weights,
        "tuning": system.tuning_scores,
        "has_capitals": system.has_capitals,
        "source_profile": system.source_profile and to_stored(system.source_profile),
    }
    write_json(directory / HEADER_FILE, header)


def load_system(directory: Path) -> System:
    if not (directory / HEADER_FILE).is_file():
        message = f"has no {HEADER_FILE}; expected an output directory of `morph-smt train`"
        raise InputError(message, directory)
    header = read_json(directory / HEADER_FILE)
    version = header.get("format_version") if isinstance(header, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        message = f"has format version {version}; this release reads up to {FORMAT_VERSION}"
        raise InputError(message, directory / HEADER_FILE)
    vocabularies = read_json(directory / VOCABULARY_FILE)
    arrays = read_archive(directory / ARRAYS_FILE)
    try:
        source_casing, target_casing = (
            None if version == 1 else validate_option(key, header[key], str | None)
            for key in ("source_casing", "target_casing")
        )
        components = Components(
            source_vocabulary=vocabularies["source"],
            target_vocabulary=vocabularies["target"],
            tag_by_source_word=arrays["source_tag_of"],
            tag_by_target_word=arrays["target_tag_of"],
            table=from_stored(TupleTable, arrays, "table."),
            distortion=from_stored(DistortionModel, arrays, "jumps."),
            tuples=from_stored(LanguageModel, arrays, "tuples."),
            target_words=from_stored(LanguageModel, arrays, "target_words."),
            source_tags=from_stored(LanguageModel, arrays, "source_tags."),
            target_tags=from_stored(LanguageModel, arrays, "target_tags."),
            source_casing=source_casing,
            target_casing=target_casing,
        )
        components.validate()
        weights = {name: float(header["weights"][name]) for name in DEFAULT_WEIGHTS}
        if not np.isfinite(list(weights.values())).all():
            raise ValueError(f"weights must be finite, but are {weights}")
        return System(
            components,
            weights,
            header["has_capitals"],
            header["source_profile"] and from_stored(LanguageProfile, header["source_profile"]),
            header["tuning"],
            header["signature"],
            header["format_version"],
        )
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"is damaged or incomplete ({error})", directory) from None
