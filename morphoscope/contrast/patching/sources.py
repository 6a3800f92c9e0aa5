"""Build the cases to patch: from a text, from a treebank, or from a user's source pairs."""

import os
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from morphdata.corpus.treebank import is_treebank
from morphdata.errors import InputError
from morphdata.files.text import Lines, Text, TextLike, to_text
from morphdata.lexicon.loading import LexiconLike, load_lexicon
from morphdata.options import validate_option
from morphoscope.contrast.grammar.edits import make_edits
from morphoscope.contrast.options import PatchOptions
from morphoscope.contrast.patching.cases import PatchingCase, encode_edit, select_cases
from morphoscope.contrast.patching.source_pairs import (
    SourcePairsLike,
    convert_to_edits,
    read_source_pairs,
    validate_minimal_pairs,
)
from morphoscope.contrast.types import SourceEdit
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.written_text import buffer_stream
from morphoscope.translation.preprocessing import TextPreprocessor, read_model_input


class CaseSet(NamedTuple):
    cases: list[PatchingCase]
    counts: dict[str, int]  # Of the edits, by status.
    inputs: list[Text]  # What was read, which the output must not replace.
    settings: dict[str, str]  # Fields of the signature.
    test_set: str | None
    dataset_digest: str


class _EditSource(NamedTuple):
    text: Text
    lines: list[str]
    preprocessor: TextPreprocessor
    edits: list[SourceEdit]
    lexicon_paths: list[Path]
    settings: dict[str, str]


def load_cases(
    model: ModelAdapter,
    options: PatchOptions,
    *,
    text: TextLike | None,
    lexicon: LexiconLike | None,
    source_pairs: SourcePairsLike | None,
    feature: str,
) -> CaseSet:
    """Edit `text` or read `source_pairs`, and select up to `options.edits` cases."""
    feature = validate_option("feature", feature, str).lower()
    if source_pairs is not None:
        if text is not None or lexicon is not None:
            name = "--lexicon" if text is None else "--input (text)"
            message = (
                f"--source-pairs and {name} exclude each other: source pairs are already edited"
            )
            raise InputError(f"{message}. The target language's lexicon is --target-lexicon")
        source = _read_pair_edits(model, options, source_pairs, feature)
    elif text is None:
        raise InputError("give --input (text) with sentences to edit, or --source-pairs")
    else:
        source = _make_text_edits(model, options, to_text(text, "text"), lexicon, feature)
    side = model.seq2seq.source
    encode = partial(
        encode_edit,
        model.create_text_encoder(side, source.text, []),
        side.unknown_id,
        source.preprocessor.get_length_limit,
    )
    cases, counts = select_cases(
        source.edits, encode, options.edits, options.seed, balance=source_pairs is None
    )
    if not cases:
        summary = "".join(f"; {count:,} {status}" for status, count in counts.items() if count)
        message = f"has no word whose {feature} can be changed for this model"
        if source_pairs is not None:
            message = "has no source pair that this model can use"
        raise InputError(message + summary, source.text)
    path = text if source_pairs is None else source_pairs
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else []
    return CaseSet(
        cases,
        counts,
        [*paths, *source.lexicon_paths],
        source.settings,
        paths[0].name if paths else None,
        sha256("\n".join(source.lines).encode()).hexdigest()[:16],
    )


def _split_words(preprocessor: TextPreprocessor, line: str) -> list[str]:
    return preprocessor.encoder.encode_words(preprocessor.preprocess_line(line)).words


def _make_text_edits(
    model: ModelAdapter,
    options: PatchOptions,
    text: Text,
    lexicon: LexiconLike | None,
    feature: str,
) -> _EditSource:
    side, text = model.seq2seq.source, buffer_stream(text)
    treebank = text if is_treebank(text) else None
    if lexicon is None:
        if not isinstance(treebank, Path):
            message = "editing a text needs --lexicon, unless the text is a CoNLL-U file"
            raise InputError(f"{message}; or give --source-pairs", text)
        lexicon = treebank
    index, lines = load_lexicon(lexicon), read_model_input(model, text)
    preprocessor = TextPreprocessor(model, side, text, lines, options)
    edits = make_edits(
        Lines((" ".join(_split_words(preprocessor, line)) for line in lines), str(text)),
        index,
        feature,
        language=side.language,
        any_text=options.any_text,
        treebank=treebank,
    )
    settings = {"lexicon": index.name} | ({"annotation": "gold"} if treebank else {})
    return _EditSource(text, lines, preprocessor, edits, index.paths, settings)


def _read_pair_edits(
    model: ModelAdapter, options: PatchOptions, source_pairs: SourcePairsLike, feature: str
) -> _EditSource:
    is_path = isinstance(source_pairs, str | os.PathLike)
    name = str(source_pairs) if is_path else "source_pairs"
    pairs = read_source_pairs(source_pairs, name)
    if not options.any_text:
        validate_minimal_pairs(pairs, name)
    lines = [" ".join(line.split()) for pair in pairs for line in (pair.source, pair.edited_source)]
    text = Lines(lines, name)
    preprocessor = TextPreprocessor(model, model.seq2seq.source, text, lines, options)
    edits = convert_to_edits(pairs, feature, partial(_split_words, preprocessor), name)
    return _EditSource(text, lines, preprocessor, edits, [], {"annotation": "source pairs"})
