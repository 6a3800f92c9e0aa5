"""Measure how much of an edit's effect remains when attention heads are mean-ablated."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from random import Random

import numpy as np
import torch
from torch import Tensor

from morphdata.console import track_progress
from morphdata.devices import copy_to_device
from morphdata.statistics.bootstrap import GroupedSamples
from morphoscope.contrast.patching.batch import PatchBatch, group_items
from morphoscope.contrast.patching.cases import ResponsiveCase
from morphoscope.contrast.patching.site_results import Ablation
from morphoscope.contrast.patching.sites import Site, Sublayer, list_hook_names, list_sites
from morphoscope.models.hook_points import Interventions
from morphoscope.models.inputs import get_source_span
from morphoscope.models.seq2seq import Seq2Seq

RANDOM_SET_COUNT = 5


def ablate_attention_heads(
    seq2seq: Seq2Seq,
    items: Sequence[ResponsiveCase],
    selected: Sequence[Site],
    max_tokens: int,
    seed: int,
) -> list[Ablation]:
    """Return the edit's effect with no attention head ablated, `selected`, and random sets."""
    random_sets = _sample_random_sets(list_sites(seq2seq, "heads"), selected, seed)
    conditions = [("nothing", []), ("selected", selected)]
    conditions += [("random", sites) for sites in random_sets]
    groups = group_items(seq2seq, items, max_tokens)
    means = _compute_means(seq2seq, groups, [site for _, sites in conditions for site in sites])
    lemmas = GroupedSamples(item.case.edit.lemma for group in groups for item in group)
    ablations: list[Ablation] = []
    for condition, sites in track_progress(conditions, "Ablating", len(conditions)):
        source, target = (_build_interventions(sites, means, flag) for flag in (False, True))
        logprobs = np.concatenate(
            [_score_group(seq2seq, group, source, target) for group in groups]
        )
        original, edited = (logprobs[..., 1] - logprobs[..., 0]).T
        shift, _ = lemmas.compare(edited, original, np.array(True))
        ablation = Ablation(
            condition=condition,
            sites=",".join(site.name for site in sites),
            shift=shift.value,
            shift_low=shift.low,
            shift_high=shift.high,
            remaining=shift.value / ablations[0].shift if ablations else 1.0,
            accuracy=float(np.mean((original < 0) & (edited > 0))),
            logprob=float(logprobs.diagonal(axis1=1, axis2=2).mean()),
        )
        ablations.append(ablation)
    return ablations


def _sample_random_sets(
    all_sites: Sequence[Site], selected: Sequence[Site], seed: int
) -> list[list[Site]]:
    """Draw other attention heads, as many of each side and type as `selected` has.

    Where too few others exist, the selected ones are candidates too.
    """

    def get_stratum(site: Site) -> tuple[bool, str]:
        return site.sublayer.is_target, site.sublayer.component

    rng, random_sets = Random(seed), [list[Site]() for _ in range(RANDOM_SET_COUNT)]
    for stratum, count in Counter(map(get_stratum, selected)).items():
        candidates = [site for site in all_sites if get_stratum(site) == stratum]
        others = [site for site in candidates if site not in selected]
        for sites in random_sets:
            sites += rng.sample(others if len(others) >= count else candidates, count)
    return random_sets


def _compute_means(
    seq2seq: Seq2Seq, groups: Sequence[Sequence[ResponsiveCase]], sites: Sequence[Site]
) -> dict[Sublayer, Tensor]:
    """Average each sublayer's states over the tokens of both sources, or of both translations."""
    names = [list_hook_names(sites, is_target) for is_target in (False, True)]
    sums: dict[Sublayer, Tensor | float] = defaultdict(float)
    counts = Counter[Sublayer]()
    special_count = len(seq2seq.source.prefix) + len(seq2seq.source.suffix)
    tag_count = len(seq2seq.target.prefix) - 1 + len(seq2seq.ending)
    for group in track_progress(groups, "Averaging", len(groups)):
        batch = PatchBatch(seq2seq, group, names[0], names[1])
        for sublayer in dict.fromkeys(site.sublayer for site in sites):
            if sublayer.is_target:
                states = batch.target_states[sublayer.hook_name].flatten(0, 2)
                spans = [(0, len(ids) + tag_count) for item in group for ids in 2 * item.targets]
            else:
                states = batch.source_states[sublayer.hook_name].flatten(0, 1)
                # A prompt's constant start is not ablated.
                spans = [
                    (get_source_span(ids)[0] * seq2seq.is_decoder_only, len(ids) + special_count)
                    for ids in batch.sources
                ]
            for row_states, (start, end) in zip(states, spans, strict=True):
                sums[sublayer] += row_states[start:end].sum(0)
                counts[sublayer] += end - start
    return {sublayer: torch.as_tensor(total) / counts[sublayer] for sublayer, total in sums.items()}


def _build_interventions(
    sites: Sequence[Site], means: Mapping[Sublayer, Tensor], is_target: bool
) -> Interventions:
    interventions = {}
    for sublayer in {site.sublayer for site in sites if site.sublayer.is_target == is_target}:
        mean = means[sublayer]
        mask = torch.zeros(len(mean), dtype=torch.bool).view(sublayer.slice_count, -1)
        mask[[site.slice_index for site in sites if site.sublayer == sublayer]] = True
        mask = copy_to_device(mask.flatten(), mean.device)
        interventions[sublayer.hook_name] = partial(_substitute_mean, mask, mean)
    return interventions


def _substitute_mean(mask: Tensor, mean: Tensor, states: Tensor) -> Tensor:
    return torch.where(mask.to(states.device), mean.to(states), states)


def _score_group(
    seq2seq: Seq2Seq, items: Sequence[ResponsiveCase], source: Interventions, target: Interventions
) -> Tensor:
    """Return the log-probabilities (items, sources, translations)."""
    targets = [ids for item in items for ids in item.targets]
    rows, logprobs = [index // 2 for index in range(len(targets))], []
    for sources in zip(*((item.case.original, item.case.edited) for item in items), strict=True):
        encoded = seq2seq.encode_sources(sources, source)
        logprobs.append(seq2seq.force_targets(encoded, rows, targets, target).logprobs.view(-1, 2))
    return torch.stack(logprobs, 1)
