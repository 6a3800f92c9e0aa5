"""Patch attention heads and MLPs: all by a first-order estimate, and then the top ones exactly."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from morphdata.console import track_progress
from morphdata.devices import copy_to_device
from morphdata.numeric.arrays import Array
from morphdata.statistics.bootstrap import GroupedSamples
from morphoscope.contrast.patching.batch import PatchBatch, compute_log_odds, group_items
from morphoscope.contrast.patching.cases import ResponsiveCase
from morphoscope.contrast.patching.site_results import SiteEffect
from morphoscope.contrast.patching.sites import Site, Sublayer, list_hook_names
from morphoscope.models.hook_points import StateTransform, fit_token_axis
from morphoscope.models.seq2seq import Seq2Seq


def patch_sites(
    seq2seq: Seq2Seq,
    items: Sequence[ResponsiveCase],
    sites: Sequence[Site],
    top_count: int,
    max_tokens: int,
    seed: int,
) -> list[SiteEffect]:
    """Return every site's attribution, with an exact patch of the `top_count` largest."""
    groups = group_items(seq2seq, items, max_tokens)
    attributions, unpatched, ceiling = np.zeros(len(sites)), list[float](), list[float]()
    for group in track_progress(groups, "Attributing", len(groups)):
        batch = create_batch(seq2seq, group, sites, max_tokens)
        log_odds, estimates = compute_attributions(batch, sites)
        attributions += estimates.sum(0) / len(items)
        unpatched += log_odds.tolist()
        ceiling += compute_log_odds(batch.force_unpatched(is_edited=True)).tolist()
    top_sites = [sites[index] for index in np.argsort(-abs(attributions))[:top_count]]
    exact: dict[tuple[Site, bool], list[float]] = defaultdict(list)
    for group in track_progress(groups, "Patching sites", len(groups)) if top_sites else ():
        batch = create_batch(seq2seq, group, top_sites, max_tokens, has_lower_layers=True)
        for key, value in patch_each_site(batch, top_sites, seed):
            exact[key].append(value)

    lemmas = GroupedSamples(item.case.edit.lemma for group in groups for item in group)
    baseline, effects = np.array(unpatched), []
    for site, attribution in zip(sites, attributions.tolist(), strict=True):
        shifts = {"ceiling_shift": float(np.mean(ceiling) - baseline.mean())}
        if site in top_sites:
            shift, _ = lemmas.compare(np.array(exact[site, False]), baseline, np.array(True))
            shifts |= {"shift": shift.value, "shift_low": shift.low, "shift_high": shift.high}
            shifts["random_shift"] = float(np.mean(exact[site, True]) - baseline.mean())
        effect = SiteEffect(
            site=site.name,
            side="target" if site.sublayer.is_target else "source",
            layer=site.sublayer.layer,
            depth=int(site.sublayer.layer.rpartition(".")[2]),
            component=site.sublayer.component,
            attention_head=site.attention_head,
            attribution=attribution,
            **shifts,
        )
        effects.append(effect)
    return effects


def create_batch(
    seq2seq: Seq2Seq,
    items: Sequence[ResponsiveCase],
    sites: Sequence[Site],
    max_tokens: int,
    has_lower_layers: bool = False,
) -> PatchBatch:
    """Record the states of `sites` and, with `has_lower_layers`, of the layer below each."""
    names = [list_hook_names(sites, is_target) for is_target in (False, True)]
    for site in sites if has_lower_layers else ():
        if layer := _find_lower_layer(seq2seq, site.sublayer):
            names[site.sublayer.is_target].append(layer)
    return PatchBatch(seq2seq, items, names[0], names[1], max_tokens)


def _find_lower_layer(seq2seq: Seq2Seq, sublayer: Sublayer) -> str | None:
    role, _, depth = sublayer.layer.rpartition(".")
    name = f"{role}.{int(depth) - 1}"
    layers = seq2seq.target_hook_points if sublayer.is_target else seq2seq.hook_points
    return name if name in layers else None


@torch.enable_grad()
def compute_attributions(batch: PatchBatch, sites: Sequence[Site]) -> tuple[Array, Array]:
    """Return the unpatched log-odds (items,), and their estimated shifts (items, sites).

    The estimate is the derivative by a weight that interpolates towards the edited states.
    """
    indices, device = range(len(batch.items)), batch.seq2seq.device
    weights = {
        sublayer: torch.zeros(len(indices), sublayer.slice_count, device=device, requires_grad=True)
        for sublayer in dict.fromkeys(site.sublayer for site in sites)
    }
    log_odds = run_interpolated(batch, indices, weights)
    gradients = torch.autograd.grad(log_odds.sum(), [*weights.values()], materialize_grads=True)
    arrays = dict(zip(weights, (gradient.cpu().numpy() for gradient in gradients), strict=True))
    estimates = [arrays[site.sublayer][:, site.slice_index] for site in sites]
    return log_odds.detach().numpy(), np.stack(estimates, 1)


def patch_each_site(
    batch: PatchBatch, sites: Sequence[Site], seed: int
) -> list[tuple[tuple[Site, bool], float]]:
    """Return the log-odds by site and by whether the change is random, in the items' order."""
    results: list[tuple[tuple[Site, bool], float]] = []
    for sublayer in dict.fromkeys(site.sublayer for site in sites):
        keys = [
            (site, flag) for site in sites if site.sublayer == sublayer for flag in (False, True)
        ]
        all_runs = [(index, key) for index in range(len(batch.items)) for key in keys]
        for runs in batch.split_runs(all_runs):
            indices, run_keys = zip(*runs, strict=True)
            weights = torch.eye(sublayer.slice_count)[[site.slice_index for site, _ in run_keys]]
            log_odds = run_interpolated(
                batch,
                indices,
                {sublayer: copy_to_device(weights, batch.seq2seq.device)},
                _find_lower_layer(batch.seq2seq, sublayer),
                [is_random for _, is_random in run_keys],
                seed,
            )
            results += zip(run_keys, log_odds.tolist(), strict=True)
    return results


def run_interpolated(
    batch: PatchBatch,
    indices: Sequence[int],
    weights: Mapping[Sublayer, Tensor],
    start_layer: str | None = None,
    is_random: Sequence[bool] = (),
    seed: int = 1,
) -> Tensor:
    """Return the log-odds with each site's output moved towards that of the edited source.

    Args:
        batch: The recorded states.
        indices: The index of each run's edit.
        weights: By sublayer, (runs, slices), from 0 for no change to 1 for the edited states.
        start_layer: A layer below all sublayers, from whose cached states the runs start.
        is_random: Whether each run is a random baseline. By default, none is.
        seed: The seed of the random baselines.
    """
    source, target = dict[str, StateTransform](), dict[str, StateTransform]()
    for sublayer, run_weights in weights.items():
        name, is_target, slice_count = sublayer
        values, copy_count = batch.get_edited_states(name, indices, is_target), 1 + is_target
        if any(is_random):
            original = batch.get_states(name, indices, is_target)
            rows = np.repeat(indices, copy_count).tolist()
            noise = batch.sample_random_delta(values - original, rows, seed, slice_count)
            mask = batch.upload(np.repeat(is_random, copy_count).tolist()).bool()
            values = torch.where(mask[:, None, None], original + noise, values)
        token_weights = run_weights[:, None].expand(-1, copy_count, -1).flatten(0, 1)[:, None]
        token_weights = token_weights.expand(-1, values.size(1), -1)
        if batch.seq2seq.is_decoder_only and not is_target:
            # The prompt's last token predicts the translation's first, so it is on the target side.
            ends = batch.upload([len(batch.sources[2 * index]) - 1 for index in indices])
            positions = torch.arange(values.size(1), device=ends.device)
            token_weights = token_weights * (positions < ends[:, None])[..., None]
        (target if is_target else source)[name] = partial(_interpolate, values, token_weights)
    if start_layer:
        target |= batch.resume_target(start_layer, indices)
        if start_layer in batch.seq2seq.hook_points:
            source[start_layer] = batch.replace_states(batch.get_states(start_layer, indices))
    if source:
        sources = [batch.sources[2 * index] for index in indices]
        encoded = batch.seq2seq.encode_sources(sources, source)
    else:
        encoded = batch.select_unpatched(indices)
    return compute_log_odds(batch.force_targets(encoded, indices, target))


def _interpolate(values: Tensor, weights: Tensor, states: Tensor) -> Tensor:
    """`weights` is (rows, tokens, slices)."""
    deltas = (fit_token_axis(values, states) - states.detach()).unflatten(2, (weights.size(2), -1))
    return states + (fit_token_axis(weights, states)[..., None] * deltas).flatten(2)
