"""The files and the stored keys of a corrector (docs/formats.md)."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

from ddag_morph.corrector.analyzer import CorrectorAnalyzer
from ddag_morph.corrector.calibration import Calibration
from ddag_morph.corrector.features import BatchBuilder, Line
from ddag_morph.corrector.model import Corrector
from ddag_morph.corrector.network import Network
from ddag_morph.corrector.paradigms import IndexedParadigmTable
from ddag_morph.encoder_origin import EncoderOrigin
from morphdata.analysis.tagger import Tagger
from morphdata.files.archive import read_archive
from morphdata.files.records import from_stored, to_stored
from morphdata.files.text import read_json
from morphdata.lexicon.paradigms import ParadigmTable
from morphdata.numeric.arrays import Array

JSON_FILE, ARRAYS_FILE = "corrector.json", "corrector.npz"
_NETWORK_PREFIX, _ADAPTER_PREFIX = "network.", "adapter."


def save_corrector(corrector: Corrector, directory: Path) -> None:
    analyzer, table = corrector.analyzer, corrector.analyzer.lexicon
    content = {
        "language": analyzer.code,
        "words": analyzer.word_classes,
        "capitalizes_nouns": analyzer.capitalizes_nouns,
        "reads_source": corrector.reads_source,
        "encoder": corrector.encoder_origin and to_stored(corrector.encoder_origin),
        "calibration": to_stored(corrector.calibration),
        "rescoring": corrector.rescoring and to_stored(corrector.rescoring),
        "features": list(corrector.builder.feature_ids),
        "word_counts": analyzer.word_counts,
        "noun_count": analyzer.noun_count,
        "tagger": analyzer.get_tagger().to_json(),
        "lexicon": ParadigmTable(table.inflection_classes, []).to_json(),
    }
    (directory / JSON_FILE).write_text(json.dumps(content), encoding="utf-8")
    arrays = {
        "lexicon.rows": np.frombuffer("\n".join(table.records).encode(), np.uint8),
        "lexicon.word_hashes": table.word_hashes,
        "lexicon.row_indices": table.row_indices,
    }
    groups = {_NETWORK_PREFIX: corrector.network.weights, _ADAPTER_PREFIX: corrector.adapter}
    for prefix, weights in groups.items():
        arrays |= {prefix + name: values.astype(np.float16) for name, values in weights.items()}
    np.savez_compressed(directory / ARRAYS_FILE, allow_pickle=False, **arrays)


def load_corrector(directory: Path) -> Corrector:
    """Raises one of MALFORMED_DATA_ERRORS if the files do not fit together."""
    content, arrays = read_json(directory / JSON_FILE), read_archive(directory / ARRAYS_FILE)

    def select_weights(prefix: str) -> dict[str, Array]:
        keys = (key for key in arrays if key.startswith(prefix))
        return {key.removeprefix(prefix): arrays[key].astype(np.float32) for key in keys}

    analyzer = CorrectorAnalyzer(content["language"], content["words"])
    analyzer.lexicon = IndexedParadigmTable(
        ParadigmTable.from_json(content["lexicon"]).inflection_classes,
        arrays["lexicon.rows"].tobytes().decode().split("\n"),
        arrays["lexicon.word_hashes"],
        arrays["lexicon.row_indices"],
    )
    analyzer.tagger, analyzer.noun_count = (
        Tagger.from_json(content["tagger"]),
        content["noun_count"],
    )
    analyzer.word_counts = Counter(content["word_counts"])
    analyzer.capitalizes_nouns = content["capitalizes_nouns"]
    corrector = Corrector(
        BatchBuilder(analyzer, content["features"]),
        Network(select_weights(_NETWORK_PREFIX)),
        from_stored(Calibration, content["calibration"]),
        content["rescoring"] and from_stored(Calibration, content["rescoring"]),
        content["reads_source"],
        content["encoder"] and from_stored(EncoderOrigin, content["encoder"]),
        select_weights(_ADAPTER_PREFIX),
    )
    # A trial run finds missing weights and wrong shapes now, instead of in the middle of a file.
    if len(corrector.network.weights["embeddings"]) != len(corrector.builder.feature_ids):
        raise ValueError("the numbers of features and of embeddings differ")
    corrector.network.score_candidates(corrector.builder.build_batch([Line(["."], ["."])]))
    return corrector
