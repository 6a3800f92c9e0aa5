"""A report's significance tests of the primary score, and the sentences that state them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from morphdata.statistics.bootstrap import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    GroupCounts,
    run_paired_test,
)
from morphdata.statistics.significance import apply_holm_correction, run_one_tailed_t_test
from probing.statistics.systems import System, list_features

_CHANCE_LEVEL, _UNTRAINED_CONTROL = "chance", "the untrained encoder"
_MULTITARGET_SUFFIX = " multitarget"


@dataclass(frozen=True)
class Comparison:
    other: str
    difference: Estimate
    p_value: float
    corrected_p_value: float  # By Holm's method, over the comparisons of one finding.
    t_test_p_value: float | None  # The paper's test, in the direction of the difference.

    @property
    def relation(self) -> str:
        if self.corrected_p_value >= SIGNIFICANCE_LEVEL:
            return "undecided against"
        return "above" if self.difference.value > 0 else "below"

    def __str__(self) -> str:
        interval = f"{self.difference.low:+.3f} to {self.difference.high:+.3f}"
        return f"{self.relation} {self.other} ({self.difference.value:+.3f}, {interval})"


@dataclass(frozen=True)
class Finding:
    """One system on one layer, against its baselines or against the systems that score lower."""

    feature: str
    layer: str
    system: str
    score: float
    comparisons: list[Comparison]

    @property
    def is_baseline(self) -> bool:
        return self.comparisons[0].other == _CHANCE_LEVEL

    def __str__(self) -> str:
        comparisons = "; ".join(map(str, self.comparisons))
        return f"{self.system}, {self.layer}, scores {self.score:.3f}: {comparisons}."


def compute_findings(systems: Sequence[System]) -> list[Finding]:
    findings: list[Finding] = []
    for feature in list_features(systems):
        probed_systems = [system for system in systems if feature in system.predictions]
        findings += _compare_with_baselines(feature, probed_systems)
        findings += _compare_systems(feature, probed_systems)
    return findings


def _create_finding(
    feature: str, layer: str, name: str, counts: GroupCounts, others: Mapping[str, GroupCounts]
) -> Finding:
    tests = [run_paired_test(counts, other) for other in others.values()]
    corrected_p_values = apply_holm_correction([p_value for _, p_value in tests])
    comparisons = [
        Comparison(other, *test, corrected_p_value, _run_split_t_test(counts, others[other]))
        for other, test, corrected_p_value in zip(others, tests, corrected_p_values, strict=True)
    ]
    return Finding(feature, layer, name, counts.mean_accuracy, comparisons)


def _run_split_t_test(*systems: GroupCounts) -> float | None:
    ranked = sorted(systems, key=lambda counts: -counts.mean_accuracy)
    return run_one_tailed_t_test(*(counts.accuracies.mean(0).tolist() for counts in ranked))


def _compare_with_baselines(feature: str, systems: Sequence[System]) -> Iterator[Finding]:
    for system in systems:
        control = _find_untrained_control(system, systems)
        for layer in reversed(system.layers):
            if layer in ("embedding", system.top_layer):
                baselines = {_CHANCE_LEVEL: system.count_by_type(feature, None)}
                if control and layer in control.layers:
                    baselines[_UNTRAINED_CONTROL] = control.count_by_type(feature, layer)
                counts = system.count_by_type(feature, layer)
                yield _create_finding(feature, layer, system.name, counts, baselines)


def _find_untrained_control(system: System, systems: Sequence[System]) -> System | None:
    """Prefer a control of the same architecture."""
    model = system.run.model or ""
    controls = [other for other in systems if other.run.is_untrained and other.can_pair(system)]
    controls.sort(key=lambda control: not model.startswith(control.run.model or "?"))
    return controls[0] if controls and not system.run.is_untrained else None


def _compare_systems(feature: str, systems: Sequence[System]) -> Iterator[Finding]:
    for digest in dict.fromkeys(system.run.dataset_digest for system in systems):
        counts = {
            system.name: system.count_by_type(feature, system.top_layer)
            for system in systems
            if system.run.dataset_digest == digest and not system.run.is_untrained
        }
        ranked = sorted(counts.items(), key=lambda item: -item[1].mean_accuracy)
        for rank, leader in enumerate(ranked[:-1], 1):
            yield _create_finding(feature, "top layer", *leader, dict(ranked[rank:]))
        if len(names := [name for name in counts if name + _MULTITARGET_SUFFIX in counts]) > 1:
            multitarget, single_target = (
                GroupCounts.average([counts[name + suffix] for name in names])
                for suffix in (_MULTITARGET_SUFFIX, "")
            )
            others = {"single-target on average": single_target}
            yield _create_finding(
                feature, "top layer", "multitarget on average", multitarget, others
            )


def format_conclusions(systems: Sequence[System], findings: Sequence[Finding]) -> list[str]:
    """For each feature, compare its best trained system with the baselines and the next best."""
    sentences = []
    trained = [system for system in systems if not system.run.is_untrained] or systems
    top_layers = {system.name: system.top_layer for system in trained}
    for feature in list_features(systems):
        feature_findings = [finding for finding in findings if finding.feature == feature]
        candidates = [
            finding
            for finding in feature_findings
            if finding.is_baseline and top_layers.get(finding.system) == finding.layer
        ]
        if not candidates:
            continue
        best = max(candidates, key=lambda finding: finding.score)
        runner_up_comparisons = [
            finding.comparisons[0]
            for finding in feature_findings
            if finding.system == best.system and not finding.is_baseline
        ]
        comparisons = "; ".join(map(str, best.comparisons + runner_up_comparisons))
        score = " the highest," * (len(candidates) > 1) + f" {best.score:.3f}"
        sentences.append(f"For {feature}, {best.system} scores{score}: {comparisons}.")
    return sentences
