"""Patching the residual stream, attention heads and MLPs of small random models."""

import gc

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphoscope.contrast.patching import ablation, attribution, responses, shortlist
from morphoscope.contrast.patching.batch import PatchBatch
from morphoscope.contrast.patching.effects import EffectMeter
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.patching.residual import ResidualPatcher
from morphoscope.contrast.patching.sites import find_attention_heads, list_sites
from morphoscope.models.fast_linear import accelerate_linear_layers
from tests.helpers import patching
from tests.helpers.architectures import (
    build_network,
    train_byte_level_tokenizer,
    train_sentencepiece_tokenizer,
)

pytestmark = pytest.mark.slow
ENCODER_DECODERS = [
    "t5",
    "umt5",
    "switch_transformers",
    "bart",
    "marian",
    "m2m_100",
    "t5gemma",
    "fsmt",
]
CAUSAL_TYPES = [
    "llama",
    "qwen3_moe",
    "gemma2",
    "opt",
    "gpt2",
    "gptj",
    "gpt_neox",
    "bloom",
    "falcon",
]


def load_model(model_type):
    """Return the network, and the model that shares its weights."""
    if model_type in (*ENCODER_DECODERS, "led"):
        tokenizer = train_sentencepiece_tokenizer(is_t5=True)
        overrides = {"attention_window": 8} if model_type == "led" else {}
        network = build_network(model_type, tokenizer, hf.AutoModelForSeq2SeqLM, **overrides)
    else:
        tokenizer = train_byte_level_tokenizer()
        network = build_network(model_type, tokenizer)
    return network, ms.load(network, tokenizer=tokenizer)


@pytest.mark.parametrize("model_type", [*ENCODER_DECODERS, *CAUSAL_TYPES])
def test_patching_all_sites_gives_the_edited_scores_and_none_the_original(model_type):
    seq2seq = load_model(model_type)[1].adapter.seq2seq
    batch = patching.check_residual_identities(seq2seq)
    assert list(seq2seq.target_hook_points) == ["decoder.1", "decoder.2", "decoder.3"]
    assert batch.skips_layers or model_type == "switch_transformers"
    heads, mlps = (list_sites(seq2seq, site_type) for site_type in ("heads", "mlp"))
    assert (len(heads), len(mlps)) == (36 if model_type in ENCODER_DECODERS else 24, 6)
    patching.check_site_identities(seq2seq, heads + mlps)
    patching.check_target_intervention_in_search(seq2seq)


@pytest.mark.parametrize(
    ("model_type", "message"),
    [
        ("mamba", r"found no attention heads in this model \(MambaModel\)"),
        ("rwkv", r"cannot locate the attention heads in the module blocks\.\d\.attention"),
        ("led", r"cannot locate the attention heads in the module layers\.\d\.self_attn"),
    ],
)
def test_unlocated_attention_heads_are_rejected_and_the_stream_is_patched(model_type, message):
    _, model = load_model(model_type)
    with pytest.raises(ms.InputError, match=message):
        ms.patch(model, source_pairs=[("a", "b")], feature="any", sites="heads")
    patching.check_residual_identities(model.adapter.seq2seq)


@torch.no_grad()
def test_spliced_positions_equal_a_hook_in_transformers():
    network, model = load_model("t5")
    seq2seq, item = model.adapter.seq2seq, patching.ITEMS[1]
    batch = PatchBatch(seq2seq, patching.ITEMS, ["encoder.2"])
    rows = ResidualPatcher(batch, EffectMeter(batch, None, 2_000), 1).patch_source("encoder.2")
    (effect,) = (
        row.effect
        for row in rows
        if (row.item_index, row.condition["position"], row.is_random) == (1, "head", False)
    )
    sources = [torch.tensor([[*ids, 1]]) for ids in (item.case.original, item.case.edited)]
    original, edited = (
        network.encoder(ids, output_hidden_states=True).hidden_states[2] for ids in sources
    )
    spliced = torch.cat([original[:, :1], edited[:, 1:4], original[:, 2:]], 1)
    network.encoder.block[1].register_forward_hook(lambda _, __, output: (spliced, *output[1:]))
    labels = [torch.tensor([[*ids, 1]]) for ids in item.targets]
    expected = [-network(sources[1], labels=ids).loss.item() * ids.numel() for ids in labels]
    patching.assert_close(patching.get_logprobs([effect]), [expected])


@torch.no_grad()
@pytest.mark.parametrize("model_type", ["t5", "llama"])
def test_pooled_searches_give_the_flips_of_single_runs(model_type):
    class ParityChange(TranslationChange):
        def occurs_in(self, translation):
            return sum(translation) % 2

    class IdentityEncoder:
        decode_text = staticmethod(list)

    seq2seq, response = load_model(model_type)[1].adapter.seq2seq, ParityChange("", "", "a", "b")
    seq2seq.get_length_limit = lambda _: 3
    items = [
        patching.create_item(line, item.case.original, item.case.edited, response=response)
        for line, item in enumerate(patching.ITEMS)
    ]

    def compute_flips(max_tokens):
        batch = PatchBatch(seq2seq, items, seq2seq.hook_points, (), max_tokens)
        meter = EffectMeter(batch, IdentityEncoder(), max_tokens)
        rows = list(ResidualPatcher(batch, meter, 1).patch_source(list(seq2seq.hook_points)[2]))
        meter.resolve_flips()
        return [row.effect.flipped for row in rows]

    flips = compute_flips(2_000)
    assert flips == compute_flips(1) and {*flips} == {0, 1}


@torch.no_grad()
def test_an_erased_prompt_runs_once():
    seq2seq, calls = load_model("llama")[1].adapter.seq2seq, []
    seq2seq.source.module.register_forward_hook(lambda *_: calls.append(1))
    encoded = seq2seq.encode_sources([(5, 6, 7)], {"decoder.1": torch.zeros_like})
    erased = seq2seq.force_targets(encoded, [0], [(8, 9)]).logprobs
    assert len(calls) == 1
    assert (
        erased != seq2seq.force_targets(seq2seq.encode_sources([(5, 6, 7)]), [0], [(8, 9)]).logprobs
    )


@torch.no_grad()
def test_ablating_all_cross_attention_removes_the_effect():
    seq2seq = load_model("t5")[1].adapter.seq2seq
    heads = [site for site in list_sites(seq2seq, "heads") if "cross" in site.name]
    nothing, selected, *_ = ablation.ablate_attention_heads(
        seq2seq, patching.ITEMS, heads, 2_000, 1
    )
    scores = [
        [patching.score_alone(seq2seq, item, flag) for flag in (0, 1)] for item in patching.ITEMS
    ]
    assert nothing.shift == pytest.approx(np.diff(np.diff(scores), axis=1).mean(), abs=1e-3)
    assert abs(nothing.shift) > 0.01 and selected.shift == pytest.approx(0, abs=1e-4)

    names = ["decoder.2.cross_attention.1", "encoder.1.self_attention.3"]
    heads = find_attention_heads(seq2seq, names)
    for row in ablation.ablate_attention_heads(seq2seq, patching.ITEMS, heads, 2_000, 1)[2:]:
        cross, encoder = row.sites.split(",")
        assert "cross" in cross and "encoder" in encoder and {cross, encoder}.isdisjoint(names)
    with pytest.raises(ms.InputError, match=r"'encoder\.1\.mlp', which is no attention head"):
        find_attention_heads(seq2seq, ["encoder.1.mlp"])


@torch.no_grad()
def test_states_in_memory_do_not_grow_with_the_number_of_edits(monkeypatch):
    seq2seq, create_batch = load_model("t5")[1].adapter.seq2seq, attribution.create_batch
    batch_counts = []

    def count_live_batches(*arguments, **options):
        batch_counts.append(sum(type(value) is PatchBatch for value in gc.get_objects()))
        return create_batch(*arguments, **options)

    gc.collect()
    monkeypatch.setattr(attribution, "create_batch", count_live_batches)
    attribution.patch_sites(seq2seq, patching.ITEMS, list_sites(seq2seq, "mlp"), 1, 8, 1)
    assert len(batch_counts) == 6 and max(batch_counts) <= 1


@torch.no_grad()
@pytest.mark.parametrize("model_type", ["marian", "llama", "gemma2"])
def test_shortlist_scores_stay_within_their_bound(model_type, monkeypatch):
    monkeypatch.setattr(shortlist, "SHORTLIST_SIZE", 120)
    network, model = load_model(model_type)
    network.get_output_embeddings().weight *= 3  # As peaked as a trained model.
    seq2seq, reduce_logits, widths = model.adapter.seq2seq, shortlist._reduce_logits, []
    batch, layer = PatchBatch(seq2seq, patching.ITEMS, seq2seq.hook_points), "embedding"

    def record_width(logits):
        widths.extend([logits.size(1)] * len(logits))
        return reduce_logits(logits)

    monkeypatch.setattr(shortlist, "_reduce_logits", record_width)
    targets = [ids for item in patching.ITEMS for ids in item.targets]
    for scale in (0.001, 0.03, 0.5, 30):
        encoded = batch.encode_patched(layer, scale * batch.compute_differences(layer))
        actual = batch.force_targets(encoded, range(3))
        expected = seq2seq.force_targets(encoded, [0, 0, 1, 1, 2, 2], targets)
        error = (actual.token_logprobs - expected.token_logprobs).abs().max()
        assert error < shortlist.MAX_ERROR and torch.equal(actual.is_greedy, expected.is_greedy)
    if model_type == "gemma2":  # It caps its logits, so they are not linear.
        assert not widths
    else:
        assert 0 < widths.count(600) < widths.count(120)
        network.get_output_embeddings().weight *= 1.1  # The copy of the weights is renewed.
        batch = PatchBatch(seq2seq, patching.ITEMS, ())
        actual = batch.force_targets(batch.select_unpatched(range(3)), range(3))
        patching.assert_close(actual.logprobs, batch.force_unpatched(False).logprobs)


@torch.no_grad()
def test_sparse_linear_layer_equals_the_dense_one():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 16), (torch.randn(30, 10, 64) - 2).relu()
    with accelerate_linear_layers(inputs.device):
        actual = layer(inputs)
    torch.testing.assert_close(actual, layer(inputs))


def test_sites_and_ablations_are_stored_and_read(monkeypatch, tmp_path):
    # Random weights translate every source alike.
    translations = ["la casa", "le case", "vota", "votano"]
    monkeypatch.setattr(responses, "translate_ids", lambda *_: translations)
    monkeypatch.setattr(responses, "_MIN_LOG_ODDS_SHIFT", -np.inf)
    _, model = load_model("marian")
    pairs = [("la maison est rouge", "les maisons sont rouges"), ("il vote", "elles votent la loi")]
    options = {"source_pairs": pairs, "feature": "number", "any_text": True, "top_sites": 3}
    head = "decoder.2.cross_attention.1"
    patches = ms.patch(model, **options, sites="heads,mlp", ablate=head, out=tmp_path / "out")
    assert len(patches.sites) == 42 and patches.agreement.site_count == 3
    ranked = sorted(patches.sites, key=lambda site: -abs(site.attribution))
    assert [site.shift is not None for site in ranked] == [True] * 3 + [False] * 39
    assert ranked[0].ceiling_shift == pytest.approx(patches.ablations[0].shift, abs=1e-3)
    assert [row.sites for row in patches.ablations[:2]] == ["", head]
    assert "flips" not in patches.summary[0] and "Pearson" in repr(patches)
    stored = ms.Patches.read(tmp_path / "out")
    assert (stored.sites, stored.ablations) == (patches.sites, patches.ablations)
    for arguments, message in (
        ({"sites": "none,mlp"}, "or none alone"),
        ({"sites": "neurons"}, "'residual', 'heads', 'mlp' or 'none'"),
        ({"sites": "mlp", "layers": "embedding"}, "has no site of --sites mlp"),
    ):
        with pytest.raises(ms.InputError, match=message):
            ms.patch(model, **options, **arguments)
