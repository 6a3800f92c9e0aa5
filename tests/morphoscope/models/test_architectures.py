"""Dumps, scores and translations in mixed-length batches, against each sequence run alone."""

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.translation import target_scoring
from tests.helpers.architectures import (
    SOURCES,
    TARGETS,
    build_network,
    build_pairs,
    find_last_tokens,
    find_overlapping_tokens,
    score_continuation,
    score_pairs,
    train_byte_level_tokenizer,
    train_sentencepiece_tokenizer,
)

pytestmark = pytest.mark.slow
PREFIX, SEPARATOR = "fr: Merci.\nit: Grazie.\nfr: ", "\nit: "
NEW_TOKEN_COUNT = 12
REFERENCES = [reference for reference, _ in TARGETS]
# By model type, any overrides of the configuration.
CAUSAL_TYPES = """
llama mistral mixtral qwen2 qwen3 qwen3_moe gemma gemma2 gemma3_text gemma3 cohere cohere2
opt gpt2 gptj gpt_neox gpt_bigcode bloom mpt falcon phi phi3 olmo2 stablelm starcoder2 xglm
mamba falcon_mamba recurrent_gemma rwkv deepseek_v3 openai-gpt ctrl llama4_text
"""
CAUSAL = dict.fromkeys(CAUSAL_TYPES.split()) | {
    "granite": {"logits_scaling": 4.0, "embedding_multiplier": 3.0},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "lfm2": {"layer_types": ["conv", "full_attention", "conv"]},
}
ENCODER_DECODER_TYPES = """
t5 mt5 umt5 longt5 switch_transformers bart mbart marian m2m_100 nllb-moe pegasus blenderbot
t5gemma fsmt pegasus_x
"""
ENCODER_DECODERS = dict.fromkeys(ENCODER_DECODER_TYPES.split()) | {"led": {"attention_window": 8}}


@pytest.fixture(autouse=True)
def shorten_example_translation(monkeypatch):
    monkeypatch.setattr(target_scoring, "_MAX_EXAMPLE_TOKENS", 2)


def assert_states_close(actual, expected):
    expected = torch.cat(expected).numpy()
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * abs(expected).max())


def assert_translations_equal(model, tokenizer, expected_outputs):
    seq2seq = model.adapter.seq2seq
    sources = list(
        map(
            model.adapter.create_text_encoder(seq2seq.source, Lines([], "sources"), []).encode_line,
            SOURCES,
        )
    )
    outputs = seq2seq.search_greedily(seq2seq.encode_sources(sources), NEW_TOKEN_COUNT)
    for actual, expected in zip(outputs, expected_outputs, strict=True):
        has_end_token = expected[-1] == tokenizer.eos_token_id
        assert actual == expected[: len(expected) - has_end_token]


@torch.no_grad()
def generate_greedily(compute_logits, tokenizer, ids, stops_at_newline):
    generated = []
    while len(generated) < NEW_TOKEN_COUNT and tokenizer.eos_token_id not in generated:
        generated.append(int(compute_logits(torch.tensor([ids + generated]))[0, -1].argmax()))
        if stops_at_newline and "\n" in tokenizer.decode(generated):
            break
    return generated


@torch.no_grad()
def compare_causal_model(model, network, tokenizer):
    expected_scores, source_states, target_states = [], [], []
    for source, targets in zip(SOURCES, TARGETS, strict=True):
        prompt = PREFIX + source + SEPARATOR
        for target in targets:
            encoding = tokenizer(prompt + target, return_offsets_mapping=True)
            start = find_overlapping_tokens(encoding, len(prompt), len(prompt + target))[0]
            ids = [*encoding["input_ids"], tokenizer.eos_token_id]
            expected_scores.append(score_continuation(network, ids, start))
            if target == targets[0]:
                output = network(torch.tensor([ids]), output_hidden_states=True, use_cache=False)
                states = torch.cat([output.hidden_states[1], output.hidden_states[-1]], dim=2)[0]
                source_states.append(states[find_last_tokens(encoding, source, len(PREFIX))])
                indices = find_last_tokens(encoding, target, len(prompt))
                target_states.append(states[[index - 1 for index in indices]])
    for max_tokens in (2000, 100):
        actual_scores = score_pairs(model, max_tokens=max_tokens)
        np.testing.assert_allclose(actual_scores, expected_scores, rtol=2e-5, atol=1e-3)

    dumps = model.dump_pair(SOURCES, REFERENCES, tokenize=False, any_text=True)
    for dump, expected in zip(dumps, (source_states, target_states), strict=True):
        assert_states_close(np.hstack([dump["decoder.1"], dump[dump.layer_names[-1]]]), expected)

    def compute_logits(tokens):
        return network(tokens, use_cache=False).logits

    prompts = [tokenizer.encode(PREFIX + source + SEPARATOR.rstrip()) for source in SOURCES]
    outputs = [generate_greedily(compute_logits, tokenizer, ids, True) for ids in prompts]
    assert_translations_equal(model, tokenizer, outputs)


@torch.no_grad()
def compare_encoder_decoder(model, network, tokenizer):
    expected_scores, source_states, target_states, outputs = [], [], [], []
    start_ids = [tokenizer.eos_token_id]
    for source, targets in zip(SOURCES, TARGETS, strict=True):
        encoding = tokenizer(source, return_offsets_mapping=True)

        def run_network(tokens, source_ids=encoding["input_ids"], **options):
            inputs = {"input_ids": torch.tensor([source_ids]), "decoder_input_ids": tokens}
            return network(**inputs, use_cache=False, **options)

        for target in targets:
            labels = tokenizer(text_target=target, return_offsets_mapping=True)
            tokens = torch.tensor([start_ids + labels["input_ids"]])
            output = run_network(tokens[:, :-1], output_hidden_states=True)
            logprobs = output.logits[0].log_softmax(1).gather(1, tokens[0, 1:, None])
            expected_scores.append(logprobs.sum().item())
            if target == targets[0]:
                states = output.encoder_last_hidden_state[0]
                source_states.append(states[find_last_tokens(encoding, source, 0)])
                states = output.decoder_hidden_states[-1][0]
                target_states.append(states[find_last_tokens(labels, target, 0)])
        outputs.append(
            generate_greedily(
                lambda tokens: run_network(tokens).logits, tokenizer, start_ids, False
            )
        )
    np.testing.assert_allclose(score_pairs(model), expected_scores, rtol=2e-5, atol=1e-3)
    dumps = model.dump_pair(SOURCES, REFERENCES, tokenize=False, any_text=True)
    for dump, expected in zip(dumps, (source_states, target_states), strict=True):
        assert_states_close(dump[dump.layer_names[-1]], expected)
    assert_translations_equal(model, tokenizer, outputs)


def check_erasers(model, directory):
    """An identity keeps the scores, and a constant makes equally long sources the same."""
    dump, plain_scores = model.dump(SOURCES, any_text=True), score_pairs(model)
    for layer in dump.layer_names[:2]:
        size = dump[layer].shape[1]
        np.savez(directory / "identity", weight=np.eye(size), bias=np.zeros(size), layer=layer)
        scores = score_pairs(model, eraser=directory / "identity.npz")
        np.testing.assert_allclose(scores, plain_scores, rtol=2e-5, atol=1e-3)
    pairs = build_pairs(["de la", "la de"], TARGETS[:1] * 2)
    size = dump["embedding"].shape[1]
    np.savez(
        directory / "constant", weight=np.zeros((size, size)), bias=np.ones(size), layer="embedding"
    )
    before, after = (
        score_pairs(model, pairs, eraser=path) for path in (None, directory / "constant.npz")
    )
    assert abs(before[0] - before[2]) > 10 * abs(after[0] - after[2]) and after != before


@pytest.mark.parametrize(("index", "model_type"), list(enumerate(CAUSAL)))
def test_causal_architecture_equals_transformers(index, model_type, tmp_path):
    tokenizer = train_sentencepiece_tokenizer() if index % 2 else train_byte_level_tokenizer()
    network = build_network(model_type, tokenizer, **CAUSAL[model_type] or {})
    model = ms.load(network, tokenizer=tokenizer, prefix=PREFIX, separator=SEPARATOR)
    compare_causal_model(model, network, tokenizer)
    check_erasers(model, tmp_path)


@pytest.mark.parametrize("model_type", ENCODER_DECODERS)
def test_encoder_decoder_architecture_equals_transformers(model_type, tmp_path):
    tokenizer = train_sentencepiece_tokenizer(is_t5=True)
    overrides = ENCODER_DECODERS[model_type] or {}
    network = build_network(model_type, tokenizer, hf.AutoModelForSeq2SeqLM, **overrides)
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias.normal_()
    model = ms.load(network, tokenizer=tokenizer)
    compare_encoder_decoder(model, network, tokenizer)
    check_erasers(model, tmp_path)


@pytest.mark.parametrize("original_length", [40, 46])
def test_longrope_equals_transformers_on_both_sides_of_its_threshold(original_length):
    tokenizer = train_byte_level_tokenizer()
    length = {"original_max_position_embeddings": original_length}
    factors = {"short_factor": [1.0] * 4, "long_factor": [4.0, 5.0, 6.0, 7.0]}
    rope_parameters = {"rope_type": "longrope", "rope_theta": 1e4, **factors, **length}
    network = build_network(
        "phi3", tokenizer, rope_parameters=rope_parameters, sliding_window=None, **length
    )
    model = ms.load(network, tokenizer=tokenizer, prefix=PREFIX, separator=SEPARATOR)
    compare_causal_model(model, network, tokenizer)
