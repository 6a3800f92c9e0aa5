"""The stored records of an evaluation (docs/formats.md)."""

from dataclasses import dataclass
from typing import NamedTuple

from morphdata.files.records import stored_keys

ACCURACY, AGREEMENT, GENDER_BENCHMARK, FORMALITY_BENCHMARK = (
    "accuracy",
    "agreement",
    "MT-GenEval",
    "CoCoA-MT",
)
OVERLAP_METRICS = "BLEU", "chrF"
ALL = "all"
AGREEMENT_WORD_COUNT = 1_000  # Agreement errors are reported per this many words.


class Measure(NamedTuple):
    """What one figure measures."""

    metric: str
    feature: str = ALL  # Or an agreement relation, or a benchmark's subset.
    word_class: str = ALL

    def __str__(self) -> str:
        if self.metric == ACCURACY:
            return self.feature
        if self.metric == AGREEMENT:
            return "agreement errors" if self.feature == ALL else self.feature
        return self.metric if self.feature == ALL else f"{self.metric} {self.feature}"


@stored_keys(
    *("system", "metric", "feature", "word_class", "value", "low", "high", "coverage"),
    *("count", "total", "covered", "signature"),
)
@dataclass(frozen=True)
class Measurement:
    """One system's figure, with its 95% interval. All three are None if nothing was scored."""

    system: str
    metric: str
    feature: str
    word_class: str
    value: float | None
    low: float | None
    high: float | None
    coverage: float | None  # None for BLEU and chrF, as are the three counts.
    count: int | None  # The numerator of `value`: correct items, or agreement errors.
    total: int | None  # Its denominator.
    covered_count: int | None  # The numerator of `coverage`.
    signature: str

    @property
    def measure(self) -> Measure:
        return Measure(self.metric, self.feature, self.word_class)


@stored_keys(
    *("system", "against", "metric", "feature", "difference", "low", "high", "p", "corrected_p")
)
@dataclass(frozen=True)
class PairedTest:
    """The value of `system` minus that of `baseline`, with its 95% interval."""

    system: str
    baseline: str
    metric: str
    feature: str
    difference: float
    low: float
    high: float
    p_value: float
    corrected_p_value: float  # By Holm's method, over all tests of these two systems.


@stored_keys("system", "feature", "expected", "actual", "count")
@dataclass(frozen=True)
class Confusion:
    """One cell of a confusion matrix."""

    system: str
    feature: str
    expected: str
    actual: str
    count: int


@stored_keys(
    *("system", "line", "metric", "feature", "category", "word", "other_word", "actual"),
    *("expected", "start", "end", "other_start", "other_end", "hypothesis", "reference"),
)
@dataclass(frozen=True)
class WordError:
    """A row of `errors.csv`: a wrong feature value, or an agreement error."""

    system: str
    line_number: int
    metric: str  # ACCURACY or AGREEMENT.
    feature: str
    category: str  # The word class, or the agreement relation.
    word: str
    other_word: str  # The aligned word of `reference`, or else the controller in `hypothesis`.
    actual: str | None
    expected: str | None
    start: int  # Character offsets.
    end: int
    other_start: int
    other_end: int
    hypothesis: str
    reference: str | None
