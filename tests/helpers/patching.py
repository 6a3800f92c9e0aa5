"""Edits as token ids, and checks of activation patching that hold for any model."""

from functools import partial

import numpy as np
import torch

from morphoscope.contrast.patching import attribution
from morphoscope.contrast.patching.alignment import Segment
from morphoscope.contrast.patching.batch import PatchBatch, compute_log_odds
from morphoscope.contrast.patching.cases import PatchingCase, ResponsiveCase
from morphoscope.contrast.patching.effects import EffectMeter
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.patching.residual import ResidualPatcher
from morphoscope.contrast.patching.results import POSITIONS
from morphoscope.contrast.types import SourceEdit
from morphoscope.models.hook_points import fit_token_axis


def create_item(line, original, edited, lemma="", response=None):
    """The first token is a determiner. The last two are the rest, and the others the head."""
    end, edited_end = len(original) - 2, len(edited) - 2
    segments = Segment(0, 1, 0, 1, "determiner"), Segment(1, end, 1, edited_end, "head")
    segments += tuple(
        Segment(end + i, end + i + 1, edited_end + i, edited_end + i + 1, "rest") for i in range(2)
    )
    values = {"lemma": lemma, "value": "singular", "changed_value": "plural"}
    roles = "determiner", "head", "rest"
    edit = SourceEdit(line_number=line, words=(), edited_words=(), roles=roles, **values)
    case, targets = PatchingCase(edit, original, edited, segments), ((5, 6, 7), (5, 8, 9, 7))
    return ResponsiveCase(case, response or TranslationChange("a", "b"), targets)


EQUAL_ITEMS = [
    create_item(1, (5, 6, 7, 8), (10, 11, 7, 8)),
    create_item(2, (9, 8, 4, 5), (9, 6, 4, 5)),
]
# The edited word keeps its length, gains two subwords, and loses one.
ITEMS = [
    EQUAL_ITEMS[0],
    create_item(2, (9, 8, 4, 5), (7, 6, 10, 11, 4, 5)),
    create_item(3, (9, 8, 12, 4, 5), (9, 6, 4, 5)),
]


def score_alone(seq2seq, item, is_edited, source=None, target=None):
    """Return both translations' log-probabilities, without batching or skipping."""
    encoded = seq2seq.encode_sources(
        [item.case.edited if is_edited else item.case.original], source
    )
    return [
        seq2seq.force_targets(encoded, [0], [ids], target).logprobs.item() for ids in item.targets
    ]


def get_logprobs(effects):
    return [[effect.translation_logprob, effect.changed_logprob] for effect in effects]


assert_close = partial(np.testing.assert_allclose, atol=5e-4, rtol=2e-5)


@torch.no_grad()
def check_residual_identities(seq2seq):
    """Patching all positions gives the edited source's scores, and patching none the original's."""
    batch = PatchBatch(seq2seq, ITEMS, seq2seq.hook_points, seq2seq.target_hook_points)
    patcher, indices = ResidualPatcher(batch, EffectMeter(batch, None, 2_000), 1), range(len(ITEMS))
    original, edited = ([score_alone(seq2seq, item, flag) for item in ITEMS] for flag in (0, 1))
    assert np.abs(np.subtract(original, edited)).max() > 5e-3
    for layer in seq2seq.hook_points:
        for roles, expected in (((), original), (POSITIONS["all"], edited)):
            runs = batch.split_runs([patcher.plan_run(index, layer, roles) for index in indices])
            effects = [effect for part in runs for effect in patcher.measure_runs(layer, part)]
            assert_close(get_logprobs(effects), expected, err_msg=layer)
    *_, top_layer = seq2seq.target_hook_points
    cases = [(layer, batch.get_states, original) for layer in seq2seq.target_hook_points]
    for layer, get_states, expected in [*cases, (top_layer, batch.get_edited_states, edited)]:
        for part in batch.split_runs(indices):
            states = get_states(layer, part, True)
            encoded = batch.resume_sources(layer, part, states[::2, 0])
            forced = batch.force_targets(encoded, part, {layer: batch.replace_states(states)})
            assert_close(forced.logprobs.view(-1, 2), [expected[i] for i in part], err_msg=layer)
    return batch


@torch.no_grad()
def check_site_identities(seq2seq, sites, is_complete=True):
    """With `is_complete`, only the embeddings and `sites` write to the residual stream."""
    items, indices = EQUAL_ITEMS, range(len(EQUAL_ITEMS))
    batch = attribution.create_batch(seq2seq, items, sites, 2_000, has_lower_layers=True)
    original, edited = (compute_log_odds(batch.force_unpatched(flag)) for flag in (False, True))
    sublayers = dict.fromkeys(site.sublayer for site in sites)

    def run_uniformly(value):
        weights = {key: torch.full((len(items), key.slice_count), value) for key in sublayers}
        return attribution.run_interpolated(batch, indices, weights)

    assert_close(run_uniformly(0.0), original)
    if is_complete:
        assert_close(run_uniformly(1.0), edited)

    log_odds, estimates = attribution.compute_attributions(batch, sites)
    assert_close(log_odds, original)
    # A run from the cached layer below equals a whole run with one site replaced, and the
    # attribution is that run's derivative.
    source_sites = [site for site in sites if not site.sublayer.is_target]
    checked_sites = [*source_sites[len(source_sites) // 2 :][:1], sites[len(sites) // 2 - 1]]
    checked_sites += [site for site in sites if site.attention_head is not None][-1:]
    results = attribution.patch_each_site(batch, list(dict.fromkeys(checked_sites)), seed=1)
    for site in checked_sites:
        actual = next(value for key, value in results if key == (site, False))
        assert_close(actual, patch_site_alone(seq2seq, items[0], site, 1), err_msg=site.name)
        with torch.enable_grad():
            weight = torch.zeros((), requires_grad=True)
            patch_site_alone(seq2seq, items[0], site, weight).backward()
        assert_close(estimates[0, sites.index(site)], weight.grad, err_msg=site.name)


def patch_site_alone(seq2seq, item, site, weight):
    (name, is_target, slice_count), logprobs = site.sublayer, []
    for ids in item.targets:
        names = ([], [name]) if is_target else ([name], [])
        recorded = seq2seq.record_states([item.case.edited], [0], [ids], *names)
        (edited,) = (recorded.target if is_target else recorded.source).values()
        # The last token of a prompt belongs to the target side.
        tokens = slice(-1 if seq2seq.is_decoder_only and not is_target else None)

        def substitute(states, edited=edited, tokens=tokens):
            deltas = (fit_token_axis(edited, states) - states.detach()).unflatten(
                2, (slice_count, -1)
            )
            slices = states.clone().unflatten(2, (slice_count, -1))
            slices[:, tokens, site.slice_index] += weight * deltas[:, tokens, site.slice_index]
            return slices.flatten(2)

        source, target = ({}, {name: substitute}) if is_target else ({name: substitute}, {})
        encoded = seq2seq.encode_sources([item.case.original], source)
        logprobs.append(seq2seq.force_targets(encoded, [0], [ids], target).logprobs[0])
    return logprobs[1] - logprobs[0]


@torch.no_grad()
def check_target_intervention_in_search(seq2seq):
    """A search under an intervention writes what forced decoding under it prefers."""
    sources = [item.case.original for item in ITEMS[1:]]
    plain_outputs = seq2seq.search_greedily(seq2seq.encode_sources(sources), 4)
    banned_ids = [seq2seq.target.pad_id] if seq2seq.banned_ids is None else seq2seq.banned_ids
    for layer in list(seq2seq.target_hook_points)[-2:]:
        for seed in range(8):  # A random model can write the same after several offsets.
            generator = torch.Generator().manual_seed(seed)
            offset = 30 * torch.randn(1_024, generator=generator)
            interventions = {layer: lambda states, offset=offset: states + offset[: states.size(2)]}
            outputs = seq2seq.search_greedily(seq2seq.encode_sources(sources), 4, interventions)
            for source, ids in zip(sources, outputs, strict=True):
                encoded = seq2seq.encode_sources([source])
                batch = seq2seq.compute_target_features(encoded, [0], [[*ids, 4]], interventions)
                logits = seq2seq.compute_logits(batch.features)[batch.origins[0]]
                logits[:, banned_ids] = -torch.inf
                assert (
                    logits.argmax(1)[len(seq2seq.target.prefix) - 1 :][: len(ids)].tolist() == ids
                )
            if outputs != plain_outputs:
                break
        assert outputs != plain_outputs, layer
