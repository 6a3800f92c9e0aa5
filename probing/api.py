"""Probing in one call: a dump with a file of labels, or arrays in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from morphdata.annotation import LabelTable, Lexicon, TaggedLexicon, TokenLabels, Treebank
from morphdata.annotation.labels import InMemoryLabels, LabelSource
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.dump.reader import Dump, MemoryDump
from morphdata.errors import InputError
from morphdata.files.text import normalize_text, read_json, validate_sequence
from morphdata.lexicon.loading import LexiconLike
from morphdata.options import validate_option
from probing.results import Results
from probing.settings import DEFAULT_JOB_COUNT, Control, ProbeType, Settings, SplitUnit
from probing.study import run_study

type OptionalPath = str | Path | None


def probe(
    dump: str | Path | Dump,
    *,
    test: OptionalPath | Dump = None,
    lexicon: LexiconLike | Lexicon | None = None,
    encoding: str = "utf-8",
    labels: OptionalPath = None,
    tagger: str | None = None,
    conllu: OptionalPath = None,
    test_conllu: OptionalPath = None,
    token_labels: OptionalPath = None,
    test_token_labels: OptionalPath = None,
    features: Sequence[str] = Settings.features,
    word_classes: Sequence[str] = Settings.word_classes,
    classes: Sequence[str] = Settings.classes,
    merge_classes: Mapping[str, str] | Sequence[str] = Settings.merge_classes,
    layers: Sequence[str] = Settings.layers,
    probe: ProbeType = Settings.probe,
    c: float | None = Settings.c,
    controls: Sequence[Control] | str = Settings.controls,
    top_units: Sequence[int] | str = Settings.top_units,
    splits: int = Settings.splits,
    split_by: SplitUnit = Settings.split_by,
    seed: int = Settings.seed,
    device: str | None = Settings.device,
    scores: OptionalPath = None,
    any_text: bool = False,
    system: str | None = None,
    out: OptionalPath = None,
    overwrite: bool = False,
    jobs: int = DEFAULT_JOB_COUNT,
) -> Results:
    """Fit one probe per feature, layer and vocabulary split, as `morph-probe run` does.

    Labels come from one of `lexicon`, `conllu`, `labels` and `token_labels`, or from the first two
    together. A sequence of names or numbers may also be a comma-separated string.

    Args:
        dump: The dump to train on, or its directory, which may hold shards or a series.
        test: The dump to test on. Default: `dump`. No word type is both trained and tested on.
        lexicon: A lexicon file, a CoNLL-U treebank, `unimorph:CODE`, or a sequence of these.
        encoding: The encoding of `lexicon`.
        labels: A table with the column `word`, one per feature, and optionally `lemma`.
        tagger: `builtin` or a spaCy model, whose tags select among the analyses of `lexicon`.
        conllu: The sentences of `dump` in CoNLL-U: the labels or, with `lexicon`, the tags.
        test_conllu: The same for `test`.
        token_labels: A NeuroX label file, with one label for each word of `dump`.
        test_token_labels: The same for `test`.
        features: Default: those of gender, number and tense that the labels have.
        word_classes: The Universal Dependencies tags to label. The default depends on the feature.
        classes: The classes to probe, after merging. Default: all that have enough word types.
        merge_classes: Classes to rename, as `{"Ptan": "plural"}` or `"Ptan=plural"`.
        layers: The names of the layers to probe. Default: all.
        probe: Logistic regression, or an MLP with 100 hidden units.
        c: The inverse regularization strength of plain logistic regression, such as 1.
            Default: standardize the vectors, weight word types and classes equally, and select C
            on held-out training types.
        controls: `none`, or any of `shuffled`, `dummy`, `overlap` and `code`.
        top_units: For each k, refit on the k highest-ranked units and on k random ones.
        splits: The number of vocabulary splits.
        split_by: The unit that never occurs on both sides of a split.
        seed: The seed of the splits and the controls.
        device: The torch device of the linear probes. Default: a GPU if there is one.
        scores: A JSON file from sacreBLEU, whose BLEU score the report shows.
        any_text: Skip the check that `lexicon` is of the text's language.
        system: The name of the results. Default: that in the dump's manifest, or its directory's.
        out: A directory to write the results to. Default: nothing is written.
        overwrite: Whether to replace earlier results in `out`.
        jobs: The number of parallel jobs, of up to 1.5 GB each.

    Returns:
        The results, with one fit for each feature, layer, control and split.
    """
    settings = Settings.from_arguments(locals())
    paths = {"labels": labels, "conllu": conllu, "token_labels": token_labels, "scores": scores}
    paths |= {"test_conllu": test_conllu, "test_token_labels": test_token_labels, "out": out}
    for name, path in paths.items():
        _validate_path(name, path)
    for name, value in {"dump": dump, "test": test}.items():
        if not isinstance(value, Dump):
            _validate_path(name, value)
    for name in ("conllu", "token_labels"):
        if bool(paths[f"test_{name}"]) != bool(paths[name] and test):
            flag = name.replace("_", "-")
            raise InputError(f"--test-{flag} is needed exactly when --{flag} and --test are given")
    if isinstance(lexicon, Lexicon):
        opened_lexicon: Lexicon | None = copy(lexicon) if any_text else lexicon
    else:
        opened_lexicon = None if lexicon is None else Lexicon(lexicon, encoding)
    if opened_lexicon and validate_option("any_text", any_text, bool):
        opened_lexicon.any_text = True
    train_labels = test_labels = create_label_source(
        opened_lexicon, labels, conllu, token_labels, tagger
    )
    if test_conllu or test_token_labels:
        test_labels = create_label_source(opened_lexicon, labels, test_conllu, test_token_labels)
    return run_study(
        dump,
        train_labels,
        out,
        settings,
        test=test,
        test_labels=test_labels,
        system=system,
        bleu=_read_bleu(Path(scores)) if scores else None,
        jobs=jobs,
        overwrite=overwrite,
    )


def _validate_path(name: str, value: object) -> None:
    if value is not None and not isinstance(value, str | PathLike):
        hint = "probe_arrays takes vectors and labels that are in memory"
        raise InputError(f"{name} must be a path, not {type(value).__name__}; {hint}")


def _read_bleu(path: Path) -> float:
    """Read the BLEU score from sacreBLEU's JSON output, which may hold other metrics too."""
    content = read_json(path)
    for metric in content if isinstance(content, list) else [content]:
        if isinstance(metric, dict) and metric.get("name") == "BLEU":
            if isinstance(score := metric.get("score"), int | float):
                return score
            break
    raise InputError("holds no BLEU score; write it with `sacrebleu --format json`", path)


def create_label_source(
    lexicon: Lexicon | None,
    table: OptionalPath,
    conllu: OptionalPath,
    token_labels: OptionalPath,
    tagger: str | None = None,
) -> LabelSource:
    if (source_count := sum(map(bool, [lexicon or conllu, table, token_labels]))) != 1:
        hint = "give one of --lexicon, --conllu, --labels and --token-labels, or the first two"
        raise InputError(f"{hint}; got {source_count} label sources")
    if tagger:
        if not lexicon or conllu:
            raise InputError(f"--tagger {tagger} requires --lexicon, and excludes --conllu")
        return TaggedLexicon(lexicon, tagger)
    if conllu:
        return Treebank(conllu, lexicon)
    return lexicon or (LabelTable(table) if table else TokenLabels(str(token_labels)))


def probe_arrays(
    vectors: ArrayLike | Iterable[ArrayLike] | Mapping[str, ArrayLike],
    labels: Iterable[Any] | Mapping[str, Iterable[Any]],
    words: Iterable[str],
    *,
    lemmas: Iterable[str] | None = None,
    features: Sequence[str] = Settings.features,
    word_classes: Sequence[str] = Settings.word_classes,
    classes: Sequence[str | int] = Settings.classes,
    merge_classes: Mapping[str, str] | Sequence[str] = Settings.merge_classes,
    layers: Sequence[str] = Settings.layers,
    probe: ProbeType = Settings.probe,
    c: float | None = Settings.c,
    controls: Sequence[Control] | str = Settings.controls,
    top_units: Sequence[int] | str = Settings.top_units,
    splits: int = Settings.splits,
    split_by: SplitUnit = Settings.split_by,
    seed: int = Settings.seed,
    device: str | None = Settings.device,
    system: str = "arrays",
    out: OptionalPath = None,
    overwrite: bool = False,
    jobs: int = DEFAULT_JOB_COUNT,
) -> Results:
    """Probe vectors in memory, with the splits, controls and intervals of `probe`.

    Args:
        vectors: An array or tensor of shape (words, hidden_size), or a mapping of them by layer.
        labels: One label per row, or a mapping or DataFrame of such columns by feature. A row
            whose label is None is excluded.
        words: The word of each row. No word type is both trained and tested on.
        lemmas: The lemma of each row, for `split_by="lemma"`.
        features: The columns of `labels` to probe. Default: all.
        word_classes: As for `probe`.
        classes: As for `probe`.
        merge_classes: As for `probe`.
        layers: As for `probe`.
        probe: As for `probe`.
        c: As for `probe`.
        controls: As for `probe`.
        top_units: As for `probe`.
        splits: As for `probe`.
        split_by: As for `probe`.
        seed: As for `probe`.
        device: As for `probe`.
        system: As for `probe`.
        out: As for `probe`.
        overwrite: As for `probe`.
        jobs: As for `probe`.

    Returns:
        The results. A single array is the layer `vectors`, and a single column the feature `label`.
    """
    arguments, builder = locals(), CorpusBuilder()
    for word in _list_column(words, "words"):
        if not isinstance(word, str) or not word.strip():
            raise InputError(f"words must be strings with a character or more, not {word!r}")
        builder.add_sentence([normalize_text(word.strip()) or word])
    if not len(text := builder.build()):
        raise InputError("words is empty")
    layer_vectors = vectors if isinstance(vectors, Mapping) else {"vectors": vectors}
    arrays = {str(name): _convert_to_floats(rows) for name, rows in layer_vectors.items()}
    is_table = isinstance(labels, Mapping) or hasattr(labels, "columns")  # A DataFrame has them.
    columns: Any = labels if is_table else {"label": labels}
    label_lists = {
        str(name).lower(): _list_column(columns[name], f"labels[{name!r}]") for name in columns
    }
    if not arrays or not label_lists:
        raise InputError(f"{'labels' if arrays else 'vectors'} is empty")
    source = InMemoryLabels(label_lists, None if lemmas is None else _list_column(lemmas, "lemmas"))
    for name, rows in [*arrays.items(), *source.columns.items()]:
        if len(rows) != len(text):
            raise InputError(f"{name} has {len(rows)} rows, but there are {len(text)} words")
    features = validate_option("features", features, Sequence[str]) or source.list_features(text)
    settings = Settings.from_arguments(arguments | {"features": features})
    dump = MemoryDump(text, arrays, {"system": system})
    return run_study(dump, source, out, settings, jobs=jobs, overwrite=overwrite)


def _list_column(column: Any, name: str) -> list[Any]:
    """Return one Python value for each row. A string would otherwise yield its characters."""
    if isinstance(column, str):
        raise InputError(f"{name} must be a sequence with one item for each row, not a string")
    validate_sequence(column, name, "values")
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _convert_to_floats(vectors: Any) -> Any:
    if isinstance(vectors, Iterator | list | tuple):
        vectors = [_convert_to_floats(row) for row in vectors]
        if len(shapes := sorted({row.shape for row in vectors})) > 1:
            message = f"vectors has rows of different shapes, such as {shapes[0]} and {shapes[-1]}"
            raise InputError(f"{message}; give one vector for each word")
    if hasattr(vectors, "detach"):  # A torch tensor.
        vectors = vectors.detach().cpu().float()
    array = np.atleast_1d(np.asarray(vectors))
    return array.astype(np.float32) if array.dtype.kind in "biu" else array
