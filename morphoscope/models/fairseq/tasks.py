"""The dictionaries of each fairseq task, and the special tokens that it adds to a sentence.

A published checkpoint refers to files on the machine that trained it, and NLLB's were saved by a
fork of fairseq. The multilingual tasks therefore cannot be instantiated, and their saved options
are interpreted here. The tests compare the result with those tasks' own datasets.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.data import Dictionary, data_utils
from fairseq.data.multilingual.multilingual_utils import get_lang_tok

from fairseq_plugins.dictionaries import format_language_tag
from fairseq_plugins.tasks.multitarget import MultitargetConfig, MultitargetTask
from morphdata.errors import InputError
from morphdata.files.text import read_lines
from morphdata.options import split_commas
from morphoscope.models.config import ModelConfig
from morphoscope.models.language_tags import resolve_language_tag

_MASK = "<mask>"
_NLLB_DATA_SOURCE_TAGS = ["<MINED_DATA>", "<MMT_BT_DATA>", "<SMT_BT_DATA>"]
# The pretrained mBART checkpoint does not store its language list.
_MBART_25_LANGUAGES = """ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX
    kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN"""


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """A task, fixed to one language pair. fairseq's `build_model` accepts it as a task."""

    source_language: str
    target_language: str
    source_dictionary: Any
    target_dictionary: Any
    source_prefix: list[int]
    source_suffix: list[int]
    target_prefix: list[int]
    ids_after_target_eos: list[int] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # Dictionary symbols that never match a word.
    is_multitarget: bool = False
    is_raw_by_default: bool = False  # Whether its published models read untokenized text.


@dataclass(frozen=True)
class SavedTask:
    """The task information in a checkpoint."""

    options: Mapping[str, Any]
    state: Mapping[str, Any]
    embedding_count: int  # Rows of the source embedding matrix.
    checkpoint_path: Path

    def get_list(self, option: str) -> list[str]:
        """Return an option that is stored as a list or as a comma-separated string."""
        value = self.options.get(option) or []
        return split_commas(value) if isinstance(value, str) else list(value)


def _load_dictionary(data_directory: Path, *saved_paths: object) -> Dictionary:
    """Load the first file named like one of `saved_paths`, or else the shared dictionary."""
    paths = [data_directory / Path(str(path)).name for path in saved_paths if path]
    paths += [data_directory / "dict.txt", data_directory / "dictionary.txt"]
    paths += sorted(data_directory.glob("model_dict*.txt"))
    if (path := next(filter(Path.is_file, paths), None)) is None:
        raise InputError(
            f"has no {paths[0].name}; pass the dictionaries' directory as --data", data_directory
        )
    try:
        return Dictionary.load(str(path))
    except Exception as error:  # fairseq raises a bare Exception for invalid UTF-8.
        raise InputError(str(error), path) from None


def _add_tags(saved: SavedTask, dictionaries: Sequence[Dictionary], tags: Sequence[str]) -> None:
    """Append `tags` to the source and the target dictionary, unless their files list them."""
    for dictionary in dictionaries:
        for symbol in tags:
            if symbol not in dictionary:
                dictionary.add_symbol(symbol)
    # fairseq's BART would hide this mismatch by inserting randomly initialized embeddings.
    if 0 < saved.embedding_count < len(dictionaries[0]):
        raise InputError(
            f"has {saved.embedding_count} source embeddings, but the dictionary with its "
            f"{len(tags)} tags has {len(dictionaries[0])} symbols; pass the directory of the "
            "training dictionaries and language list as --data",
            saved.checkpoint_path,
        )


def _get_tag_id(dictionary: Dictionary, symbol: str) -> int:
    if symbol not in dictionary:
        raise InputError(f"the model's dictionary has no tag {symbol}")
    return dictionary.index(symbol)


def _read_language_list(path: Path) -> list[str]:
    return [line.strip() for line in read_lines(path) if line.strip()]


def _find_language_list(saved: SavedTask, data_directory: Path) -> list[str]:
    """Return the languages in `*lang*.txt`, such as mBART-50's `ML50_langs.txt`, or else []."""
    for directory in (data_directory, saved.checkpoint_path.parent):
        lists = {
            tuple(languages): path.name
            for path in sorted(directory.glob("*lang*.txt"))
            if (languages := _read_language_list(path))
            and all(re.fullmatch(r"\w+", language) for language in languages)  # Not `en-fr`.
        }
        if len(lists) > 1:
            raise InputError(
                f"has different language lists ({', '.join(lists.values())}); keep only the one "
                "that was used in training",
                directory,
            )
        if lists:
            return list(*lists)
    return []


def _build_translation_spec(
    saved: SavedTask, data_directory: Path, config: ModelConfig
) -> TaskSpec:
    # The saved options lack languages that training inferred from its data.
    inferred_languages = data_utils.infer_language_pair(str(data_directory))
    requested_languages, languages = (config.source_lang, config.target_lang), []
    for side, requested, inferred in zip(
        ("source", "target"), requested_languages, inferred_languages, strict=True
    ):
        if not (language := saved.options.get(f"{side}_lang") or requested or inferred):
            raise InputError(f"pass --{side}-lang; the checkpoint does not name its languages")
        languages.append(resolve_language_tag(requested, [language], side))
    source, target = (_load_dictionary(data_directory, f"dict.{code}.txt") for code in languages)
    return TaskSpec(
        source_language=languages[0],
        target_language=languages[1],
        source_dictionary=source,
        target_dictionary=target,
        source_prefix=[],
        source_suffix=[source.eos()],
        target_prefix=[target.eos()],
    )


def _build_multitarget_spec(
    saved: SavedTask, data_directory: Path, config: ModelConfig
) -> TaskSpec:
    task_config = MultitargetConfig(data=str(data_directory))
    source_languages = [saved.state["source_lang"]]
    task_config.source_lang = resolve_language_tag(config.source_lang, source_languages, "source")
    task = MultitargetTask(task_config)
    task.load_state_dict(dict(saved.state))
    task_config.target_lang = resolve_language_tag(
        config.target_lang, task.trained_languages, "target"
    )
    return describe_multitarget_task(task)


def describe_multitarget_task(task: MultitargetTask) -> TaskSpec:
    """Describe `task` with its selected target language."""
    source, target = task.source_dictionary, task.target_dictionary
    tag_id = task.get_tag_id(task.get_target_language())
    return TaskSpec(
        source_language=task.cfg.source_lang,
        target_language=task.get_target_language(),
        source_dictionary=source,
        target_dictionary=target,
        source_prefix=[] if tag_id is None else [tag_id],
        source_suffix=[source.eos()],
        target_prefix=[target.eos()],
        tags=list(map(format_language_tag, task.languages)) if task.tag_ids else [],
        is_multitarget=len(task.trained_languages) > 1,
    )


def _resolve_tag_languages(
    saved: SavedTask, data_directory: Path, pair_languages: list[str], has_tags: bool
) -> list[str]:
    """Return the languages in the order of their tags. `has_tags`: the dictionary lists them."""
    saved_languages = saved.get_list("langs")
    if not saved.options.get("lang_dict"):
        return saved_languages or pair_languages
    saved_path = Path(saved.options["lang_dict"])
    directories = data_directory, saved.checkpoint_path.parent, saved_path.parent
    for path in (directory / saved_path.name for directory in directories):
        if path.is_file():
            return _read_language_list(path)
    if saved_languages or has_tags:
        return saved_languages or pair_languages
    languages = _find_language_list(saved, data_directory)
    if not languages or not set(pair_languages) <= set(languages):
        raise InputError(
            f"was trained with the language list {saved_path}, which does not exist; copy it to "
            f"{data_directory / saved_path.name}",
            saved.checkpoint_path,
        )
    return languages


def _list_auxiliary_tags(options: Mapping[str, Any]) -> list[str]:
    """Return the symbols that follow the language tags. Translation never uses them."""
    extra_data = options.get("extra_data") or ()
    finetuning_data = options.get("finetune_dict_specs") or ()
    has_denoising, has_language_modeling = (
        name in extra_data or "mono_mixed_task" in extra_data or name in finetuning_data
        for name in ("mono_dae", "mono_lm")
    )
    has_mask = has_denoising or options.get("lang_tok_style") == "mbart"
    has_task_tags = bool(options.get("add_ssl_task_tokens"))  # NLLB's fork, as is the next option.
    return [
        *[_MASK] * has_mask,
        *["__dae__"] * (has_mask and has_task_tags),
        *_NLLB_DATA_SOURCE_TAGS * bool(options.get("add_data_source_prefix_tags")),
        *["__lm__"] * (has_language_modeling and has_task_tags),
    ]


def _build_multilingual_spec(
    saved: SavedTask, data_directory: Path, config: ModelConfig
) -> TaskSpec:
    """`translation_multi_simple_epoch`, as in M2M-100, NLLB and mBART-50."""
    options, style = saved.options, saved.options.get("lang_tok_style") or "multilingual"

    def format_tag(language: str, spec: str = "main") -> str:
        # Only NLLB's fork of `get_lang_tok` knows the suffix `_lm`.
        return get_lang_tok(language + "_lm" * spec.endswith("lm"), style, spec)

    pairs = [pair.split("-") for pair in saved.get_list("lang_pairs") if pair.count("-") == 1]
    sources, targets = (
        sorted({pair[side] for pair in pairs})
        or _resolve_tag_languages(saved, data_directory, [], has_tags=False)
        for side in (0, 1)
    )
    source_language = resolve_language_tag(config.source_lang, sources, "source")
    target_language = resolve_language_tag(config.target_lang, targets, "target")
    source, target = (
        _load_dictionary(
            data_directory,
            options.get("fixed_dictionary"),
            options.get(f"{side}_dict"),
            f"dict.{language}.txt",
        )
        for side, language in (("source", source_language), ("target", target_language))
    )
    pair_languages = sorted({*sources, *targets})
    has_tags = all(format_tag(language) in source for language in pair_languages)
    languages = _resolve_tag_languages(saved, data_directory, pair_languages, has_tags)
    specs = saved.get_list("langtoks_specs") or ["main"]
    tags = [format_tag(language, spec) for spec in specs for language in languages]
    tags += _list_auxiliary_tags(options)
    _add_tags(saved, [source, target], tags)

    default_specs = options.get("encoder_langtok"), options.get("decoder_langtok") and "tgt"
    source_spec, target_spec = (options.get("langtoks") or {}).get("main", default_specs)
    source_prefix, source_suffix, target_prefix = list[int](), [source.eos()], [target.eos()]
    replaces_eos = options.get("lang_tok_replacing_bos_eos")
    if source_spec:
        language = source_language if source_spec.startswith("src") else target_language
        tag_ids = [_get_tag_id(source, format_tag(language, source_spec))]
        source_prefix, source_suffix = ([], tag_ids) if replaces_eos else (tag_ids, source_suffix)
    if target_spec:
        tag_ids = [_get_tag_id(target, format_tag(target_language, target_spec))]
        target_prefix = tag_ids if replaces_eos else target_prefix + tag_ids
    return TaskSpec(
        source_language=source_language,
        target_language=target_language,
        source_dictionary=source,
        target_dictionary=target,
        source_prefix=source_prefix,
        source_suffix=source_suffix,
        target_prefix=target_prefix,
        tags=tags,
        is_multitarget=len(targets) > 1,
        is_raw_by_default=True,
    )


def _build_finetuned_mbart_spec(
    saved: SavedTask, data_directory: Path, config: ModelConfig
) -> TaskSpec:
    """`translation_from_pretrained_bart`, which adds `<s>` only with `--prepend-bos`."""
    languages = saved.get_list("langs") or _MBART_25_LANGUAGES.split()
    pair = _select_mbart_languages(saved, config, languages)
    dictionaries = [_load_dictionary(data_directory, f"dict.{language}.txt") for language in pair]
    has_bos = bool(saved.options.get("prepend_bos"))
    return _build_mbart_spec(saved, pair, dictionaries, languages, has_bos)


def _build_denoising_spec(saved: SavedTask, data_directory: Path, config: ModelConfig) -> TaskSpec:
    """`multilingual_denoising`, which always adds `<s>`, and tags only with `--add-lang-token`."""
    language_paths = sorted(data_directory.glob("dict.*.txt"))  # mBART-50 has identical copies.
    dictionary = _load_dictionary(data_directory, "dict.txt", *language_paths)
    has_tags = saved.options.get("add_lang_token", saved.embedding_count > len(dictionary) + 1)
    # Without `--langs`, training uses the names of the data's subdirectories.
    languages = saved.get_list("langs") or _find_language_list(saved, data_directory)
    languages = languages or sorted({path.parent.name for path in data_directory.glob("*/*.idx")})
    if not languages and not has_tags:
        languages = sorted(filter(None, {config.source_lang, config.target_lang}))
    languages = languages or _MBART_25_LANGUAGES.split()
    pair = _select_mbart_languages(saved, config, languages)
    return _build_mbart_spec(saved, pair, [dictionary] * 2, languages * has_tags, has_bos=True)


def _select_mbart_languages(
    saved: SavedTask, config: ModelConfig, languages: Sequence[str]
) -> tuple[str, str]:
    requested_source = config.source_lang or saved.options.get("source_lang")
    source_language = resolve_language_tag(requested_source, languages, "source")
    # A model that was only pretrained reconstructs its input.
    requested_target = config.target_lang or saved.options.get("target_lang") or source_language
    return source_language, resolve_language_tag(requested_target, languages, "target")


def _build_mbart_spec(
    saved: SavedTask,
    pair: tuple[str, str],
    dictionaries: Sequence[Dictionary],
    tag_languages: Sequence[str],
    has_bos: bool,
) -> TaskSpec:
    """A sentence ends in `</s>` and its tag, or a second `</s>`. That token starts the decoder."""
    tags = [*(f"[{language}]" for language in tag_languages), _MASK]
    _add_tags(saved, dictionaries, tags)
    source, target = dictionaries
    source_end, target_end = (
        _get_tag_id(dictionary, f"[{language}]") if tag_languages else dictionary.eos()
        for dictionary, language in zip(dictionaries, pair, strict=True)
    )
    bos = [source.bos()] * has_bos
    return TaskSpec(
        source_language=pair[0],
        target_language=pair[1],
        source_dictionary=source,
        target_dictionary=target,
        source_prefix=bos,
        source_suffix=[source.eos(), source_end],
        target_prefix=[target_end, *bos],
        ids_after_target_eos=[target_end],
        tags=tags,
        is_raw_by_default=True,
    )


TASK_SPEC_BUILDERS = {
    "translation": _build_translation_spec,
    "multitarget_translation": _build_multitarget_spec,
    "translation_multi_simple_epoch": _build_multilingual_spec,
    "translation_from_pretrained_bart": _build_finetuned_mbart_spec,
    "multilingual_denoising": _build_denoising_spec,
}
