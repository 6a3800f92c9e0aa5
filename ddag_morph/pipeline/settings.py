"""The options of `train`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ddag_morph.ddag.classifier import Kernel
from ddag_morph.features.samples import Preset
from ddag_morph.placeholders.candidates import Task
from ddag_morph.schemes import DEFAULT_LANGUAGE
from morphdata.errors import InputError
from morphdata.languages.codes import normalize_language_code
from morphdata.lexicon.paradigms import WORD_CLASSES
from morphdata.options import Count, Seed, ValidatedConfig

DEFAULT_CORRECTOR_WORDS = 3_000_000


@dataclass(frozen=True, kw_only=True)
class InflectorConfig(ValidatedConfig):
    """`Inflector.train` documents the fields."""

    language: str = DEFAULT_LANGUAGE
    words: Sequence[str] = ("verbs",)
    encoder: str | None = None
    max_words: Count = 8_000_000
    corrector_words: Count | None = None
    encoder_words: Count = 150_000
    preset: Preset = "full"
    sparse: bool = True
    networks: bool = True
    parsers: Sequence[str] = ()
    layers: Sequence[str] = ()  # Of the dumps. Default: each one's top layer.
    kernel: Kernel = "linear"
    c: Sequence[float] = ()
    order: Sequence[str] = ()
    baselines: bool = False
    seed: Seed = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch("[A-Za-z][A-Za-z_-]+", self.language):
            raise InputError(f"language cannot be {self.language!r}; it must be a code, such as de")
        vars(self)["language"] = normalize_language_code(self.language.replace("-", "_"))
        vars(self)["words"] = _parse_word_classes(self.words)
        if any(c <= 0 for c in self.c):
            raise InputError(f"c cannot be {min(self.c)}; it must be positive and finite")
        if len(self.parsers) not in (0, 2):
            expected = "two spaCy models: the source's, then the target's"
            raise InputError(f"parsers cannot be {','.join(self.parsers)!r}; it must be {expected}")

    @property
    def has_networks(self) -> bool:
        """Whether training with a source includes the DDAG's LSTMs."""
        return self.networks and self.sparse and self.preset == "full"

    @property
    def has_corrector(self) -> bool:
        """Whether training with a source includes the corrector."""
        return self.has_networks or self.corrector_words is not None

    def list_ddag_options(self) -> list[str]:
        """Return the names of the options that are set, and that only the DDAG uses."""
        names = "preset", "sparse", "networks", "kernel", "baselines"
        changed = [name for name in names if getattr(self, name) != getattr(InflectorConfig, name)]
        return changed + [name for name in ("parsers", "layers", "c", "order") if vars(self)[name]]

    def resolve_class_orders(self, tasks: Sequence[Task]) -> dict[str, list[int]]:
        """Return `order` as class indices, for each task whose classes it lists."""
        requested, orders, covered = [name.upper() for name in self.order], {}, set[str]()
        for task in tasks:
            names = [name.upper() for name in task.classes]
            if set(names) <= set(requested):
                orders[task.name] = [names.index(name) for name in requested if name in names]
                covered.update(names)
        if covered != set(requested):
            choices = " or ".join(",".join(task.classes) for task in tasks)
            expected = f"it must list every class of a task once: {choices}"
            raise InputError(f"order cannot be {','.join(self.order)!r}; {expected}")
        return orders


def _parse_word_classes(words: Sequence[str]) -> tuple[str, ...]:
    classes_by_alias = {
        spelling: [name]
        for name, aliases in WORD_CLASSES.items()
        for alias in (name, *aliases)
        for spelling in (alias.lower(), alias.lower().removesuffix("s"))
    } | {"all": list(WORD_CLASSES)}
    if not words or any(word.lower() not in classes_by_alias for word in words):
        expected = f"all, or any of: {', '.join(WORD_CLASSES)}"
        raise InputError(f"words cannot be {','.join(words)!r}; it must be {expected}")
    requested = {name for word in words for name in classes_by_alias[word.lower()]}
    return tuple(name for name in WORD_CLASSES if name in requested)
