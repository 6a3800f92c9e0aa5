"""The configuration of a probing study. Its defaults are those of the API and the command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from morphdata.errors import InputError
from morphdata.options import Count, Range, ValidatedConfig, validate_option
from morphdata.report.signature import format_signature
from probing.classes import ClassSelection

DEFAULT_FEATURES = ("gender", "number", "tense")
DEFAULT_JOB_COUNT = 2
C_GRID = (1e-3, 1e-2, 0.1, 1.0, 10.0)
type ProbeType = Literal["linear", "mlp"]
type SplitUnit = Literal["form", "lemma"]
type Control = Literal["none", "shuffled", "dummy", "overlap", "code"]
type WordClass = Literal[
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "PUNCT", "SCONJ", "SYM", "VERB", "X",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Settings(ValidatedConfig):
    """The options of `run_study`. `morphoscope.probe` documents each, under the same name.

    A sequence may also be a comma-separated string, and `merge_classes` a mapping.
    """

    features: Sequence[str] = ()
    word_classes: Sequence[str] = ()
    classes: Sequence[str] = ()
    merge_classes: Sequence[str] = ()
    layers: Sequence[str] = ()
    probe: ProbeType = "linear"
    c: float | None = None
    controls: Sequence[Control] = ("shuffled", "dummy")
    top_units: Sequence[Count] = ()
    splits: Annotated[int, Range(1, 100)] = 5
    split_by: SplitUnit = "form"
    seed: Annotated[int, Range(0)] = 1
    device: str | None = None

    def __post_init__(self) -> None:
        if isinstance(merges := self.merge_classes, Mapping):
            vars(self)["merge_classes"] = [f"{old}={new}" for old, new in merges.items()]
        if isinstance(self.classes, list | tuple):  # The labels of `probe_arrays` may be numbers.
            vars(self)["classes"] = list(map(str, self.classes))
        super().__post_init__()
        features = [name.lower() for name in self.features]
        word_classes = [name.upper() for name in self.word_classes]
        vars(self).update(
            features=validate_option("features", features, Sequence[str]),
            word_classes=validate_option("word_classes", word_classes, Sequence[WordClass]),
        )
        if self.c is not None and self.c <= 0:
            raise InputError(f"c cannot be {self.c:g}; C must be positive and finite")
        if self.probe == "mlp" and (self.c or self.top_units or "code" in self.controls):
            message = "--c, --top-units and the code control need the linear probe"
            raise InputError(f"{message}, but --probe is mlp")

    @property
    def class_selection(self) -> ClassSelection:
        return ClassSelection(self.classes, self.merge_classes)

    def create_signature(self, label_source: str, splits: str | None = None) -> str:
        """`splits` describes another split than that of `run_study`."""
        if self.probe == "mlp":
            probe = {"probe": "standardised mlp"}
        elif self.c is None:
            probe = {"probe": "balanced logistic", "C": "held-out"}
        else:
            probe = {"probe": "logistic", "C": f"{self.c:g}"}
        if self.word_classes:
            label_source += f" on {','.join(sorted(self.word_classes))}"
        return format_signature(
            {
                **probe,
                "splits": splits or f"{self.splits} by {self.split_by}",
                "seed": self.seed,
                "labels": label_source,
                "merged": ",".join(sorted(self.merge_classes)),
                "classes": ",".join(sorted(self.classes)),
            }
        )
