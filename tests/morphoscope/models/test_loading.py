"""Models in memory, weight types, adapters, offloading, and the language tags of translators."""

import json

import numpy as np
import peft
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.models.language_tags import resolve_language_tag
from tests.helpers.architectures import (
    SOURCES,
    TARGETS,
    build_network,
    score_pairs,
    train_byte_level_tokenizer,
    train_sentencepiece_tokenizer,
)
from tests.helpers.random_models import train_sentencepiece_model

NLLB_TAGS = [
    "arb_Arab",
    "arb_Latn",
    "ary_Arab",
    "azb_Arab",
    "azj_Latn",
    "deu_Latn",
    "nno_Latn",
    "nob_Latn",
    "pes_Arab",
    "prs_Arab",
    "srp_Cyrl",
    "swh_Latn",
    "tur_Latn",
    "yue_Hant",
    "zho_Hans",
    "zho_Hant",
    "ace_Arab",
    "ace_Latn",
]


def save_model(directory, network, tokenizer):
    network.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return f"hf:{directory}"


def encode_line(model, side, line):
    return [
        *side.prefix,
        *model.adapter.create_text_encoder(side, Lines([], "text"), []).encode_line(line),
        *side.suffix,
    ]


@pytest.mark.parametrize("model_type", ["gpt2", "t5"])
def test_model_in_memory_is_not_modified_or_copied(model_type, tmp_path):
    is_t5 = model_type == "t5"
    tokenizer = train_sentencepiece_tokenizer(True) if is_t5 else train_byte_level_tokenizer()
    auto_class = hf.AutoModelForSeq2SeqLM if is_t5 else hf.AutoModelForCausalLM
    network = build_network(model_type, tokenizer, auto_class).train()

    def describe_network():
        modules = [
            (module.training, sorted(vars(module)), len(module._forward_hooks))
            for module in network.modules()
        ]
        weights = [
            (p.data_ptr(), p.stride(), p.requires_grad, p.dtype) for p in network.parameters()
        ]
        return modules, weights, network.config.to_dict(), network.config._attn_implementation

    name = save_model(tmp_path, network, tokenizer)
    description = describe_network()
    model = ms.load(network, tokenizer=tokenizer)
    np.testing.assert_allclose(score_pairs(model), score_pairs(stored := ms.load(name)), atol=1e-3)
    model.dump_pair(SOURCES, SOURCES, any_text=True)
    score_pairs(ms.load(network, tokenizer=tokenizer, model_dtype=torch.bfloat16))
    assert describe_network() == description
    assert [p.data_ptr() for p in model.adapter.network.parameters()] == [
        row[0] for row in description[1]
    ]
    assert model.adapter.metadata["checkpoint_hash"] == stored.adapter.metadata["checkpoint_hash"]


def test_bfloat16_halves_the_weights_and_keeps_the_hash(tmp_path):
    tokenizer = train_byte_level_tokenizer()
    name = save_model(tmp_path, build_network("llama", tokenizer).bfloat16(), tokenizer)
    single, half = ms.load(name), ms.load(name, model_dtype="bfloat16")
    assert {parameter.dtype for parameter in half.adapter.network.parameters()} == {torch.bfloat16}
    assert half.adapter.metadata["checkpoint_hash"] == single.adapter.metadata["checkpoint_hash"]
    np.testing.assert_allclose(score_pairs(half), score_pairs(single), rtol=0.02)
    actual, expected = (
        model.dump_pair(SOURCES, SOURCES)[1]["decoder.1"] for model in (half, single)
    )
    assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize("model_type", ["bloom", "mpt", "gemma2", "lfm2"])
def test_half_precision_does_not_hide_a_wrong_shortcut(model_type):
    tokenizer = train_byte_level_tokenizer()
    overrides = {"layer_types": ["conv", "full_attention", "conv"]} if model_type == "lfm2" else {}
    network = build_network(model_type, tokenizer, **overrides, initializer_range=0.02).bfloat16()
    score_pairs(model := ms.load(network, tokenizer=tokenizer))
    assert not model.adapter.seq2seq._runner.allows_trees(40)


def test_lora_adapter_equals_the_merged_model(tmp_path):
    tokenizer = train_byte_level_tokenizer()
    base_name = save_model(tmp_path / "base", build_network("llama", tokenizer), tokenizer)
    base = hf.AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    config = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False, lora_dropout=0.5)
    (adapted := peft.get_peft_model(base, config)).save_pretrained(tmp_path / "adapter")
    stored = ms.load(f"hf:{tmp_path / 'adapter'}")
    actual = [score_pairs(stored), score_pairs(ms.load(adapted, tokenizer=tokenizer))]
    expected = score_pairs(ms.load(adapted.merge_and_unload(), tokenizer=tokenizer))
    np.testing.assert_allclose(actual, [expected] * 2, atol=1e-3)
    assert abs(np.subtract(score_pairs(plain := ms.load(base_name)), expected)).max() > 0.1
    assert plain.adapter.metadata["checkpoint_hash"] != stored.adapter.metadata["checkpoint_hash"]


def test_model_that_accelerate_offloaded_equals_the_whole_one(tmp_path):
    tokenizer = train_byte_level_tokenizer()
    whole = ms.load(name := save_model(tmp_path, build_network("llama", tokenizer), tokenizer))
    device_map = dict.fromkeys(["model.embed_tokens", "model.layers.1", "lm_head"], "disk")
    device_map |= dict.fromkeys(["model.layers.0", "model.layers.2", "model.norm"], "cpu")
    network = hf.AutoModelForCausalLM.from_pretrained(
        tmp_path, device_map=device_map | {"model.rotary_emb": "cpu"}, offload_folder=tmp_path / "o"
    )
    for model in (ms.load(network, tokenizer=tokenizer), ms.load(name, device="auto")):
        np.testing.assert_allclose(score_pairs(model), score_pairs(whole), atol=1e-3)
        assert (
            model.adapter.metadata["checkpoint_hash"] == whole.adapter.metadata["checkpoint_hash"]
        )
        actual, expected = model.dump(SOURCES), whole.dump(SOURCES)
        for layer in expected:
            np.testing.assert_allclose(actual[layer], expected[layer], atol=1e-4)
    assert network.lm_head.weight.is_meta


@pytest.mark.parametrize("value", [None, 3, torch.nn.Linear(1, 1), {"weight": 1}, hf.LlamaConfig()])
def test_other_object_is_rejected(value):
    with pytest.raises(ms.InputError, match=r"expected a fairseq checkpoint's path, hf:NAME, or"):
        ms.load(value)


def test_missing_tokenizer_and_misplaced_revision_are_rejected(tmp_path):
    network = build_network("gpt2", tokenizer := train_byte_level_tokenizer())
    with pytest.raises(ms.InputError, match="tokenizer is missing"):
        ms.load(network)
    with pytest.raises(ms.InputError, match=r"has no revisions"):
        ms.load(save_model(tmp_path, network, tokenizer), revision="main")
    with pytest.raises(
        ms.InputError, match=r"model is a str; expected the result of morphoscope.load"
    ):
        ms.score("hf:gpt2", [])


@pytest.mark.parametrize(
    ("language", "expected"),
    {
        "tr": "tur_Latn",
        "ger": "deu_Latn",
        "ar": "arb_Arab",
        "ary": "ary_Arab",
        "zh": "zho_Hans",
        "zh-TW": "zho_Hant",
        "fa": "pes_Arab",
        "az": "azj_Latn",
        "sw": "swh_Latn",
        "nb": "nob_Latn",
        "sr": "srp_Cyrl",
    }.items(),
)
def test_any_iso_639_code_selects_its_tag(language, expected):
    assert resolve_language_tag(language, NLLB_TAGS, "target") == expected


@pytest.mark.parametrize("language", ["fr", "srp_Latn", "de_star"])
def test_other_language_script_or_variant_is_rejected(language):
    with pytest.raises(ms.InputError, match=f"unknown --target-lang {language}"):
        resolve_language_tag(language, NLLB_TAGS, "target")


def test_madlad_reads_its_target_tag():
    tokenizer = train_sentencepiece_tokenizer(True, ("<2it>", "<2es>"))
    network = build_network("t5", tokenizer, hf.AutoModelForSeq2SeqLM)
    for options in ({"target_lang": "ita"}, {"prefix": "<2it>"}, {"prompt": "<2it> {source}"}):
        model = ms.load(network, tokenizer=tokenizer, **options)
        assert encode_line(model, model.adapter.seq2seq.source, "Oui.") == tokenizer.encode(
            "<2it> Oui."
        )
    with pytest.raises(ms.InputError, match=r"pass --target-lang; .* es, it"):
        score_pairs(ms.load(network, tokenizer=tokenizer))


@pytest.mark.parametrize("separate_vocabs", [False, True])
def test_marian_reads_its_target_tag(separate_vocabs, tmp_path):
    subwords = train_sentencepiece_model(model_path := tmp_path / "pieces.spm")
    symbols = ["</s>", "<unk>", "<pad>", ">>ita<<", ">>spa<<", *subwords]
    (vocabulary := tmp_path / "v.json").write_text(
        json.dumps({s: i for i, s in enumerate(symbols)})
    )
    paths = map(str, (model_path, model_path, vocabulary, vocabulary))
    tokenizer = hf.MarianTokenizer(*paths, separate_vocabs=separate_vocabs)
    network = build_network("marian", tokenizer, hf.AutoModelForSeq2SeqLM)
    model = ms.load(network, tokenizer=tokenizer, target_lang="it")
    assert encode_line(model, model.adapter.source, "Oui.") == tokenizer.encode(">>ita<< Oui.")
    assert model.dump(["Oui."]).words == ["Oui", "."]


def test_fsmt_encodes_targets_with_the_target_vocabulary(tmp_path):
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    for name, symbols in (("source", letters), ("target", letters[::-1])):
        symbols = ["<s>", "<pad>", "</s>", "<unk>", *symbols]
        (tmp_path / name).write_text(json.dumps({s: i for i, s in enumerate(symbols)}))
    (tmp_path / "merges").write_text("q q 1\n")
    paths = (str(tmp_path / name) for name in ("source", "target", "merges"))
    tokenizer = hf.FSMTTokenizer(["fr", "it"], *paths)
    network = build_network("t5", train_sentencepiece_tokenizer(True), hf.AutoModelForSeq2SeqLM)
    model = ms.load(network, tokenizer=tokenizer, source_lang="fr")
    target_ids = encode_line(model, model.adapter.seq2seq.target, "le case")[1:]
    assert tokenizer.decode(target_ids) == "le case"
    assert len(score_pairs(model)) == 2 * len(TARGETS)
    with pytest.raises(ms.InputError, match=r"unknown --source-lang it; .* from: fr"):
        ms.load(network, tokenizer=tokenizer, source_lang="it")
