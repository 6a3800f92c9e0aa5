"""Dumps of Hugging Face models equal the unbatched forward passes of transformers."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphoscope.cli.dump import app
from tests.helpers.commands import read_file_lines, run_command, write_text_file
from tests.helpers.random_models import LANGUAGES, SIZES, save_bert, save_translator

SOURCE = ["Les maisons anticonstitutionnellement rouges .", "", "Oui", "l' été à 12,5 ½ … ﬁn"]
TARGET = ["Le case rosse .", "no", "Sì , certamente sì", "l' estate"]
PREFIX = "translate French to Italian: "
PRETRAINED = ["google-t5/t5-small", "FacebookAI/xlm-roberta-base", "distilbert/distilgpt2"]
LANGUAGE_OPTIONS = {"source_lang": "fr", "target_lang": "it"}


pytestmark = pytest.mark.slow


def require_model(name):
    return pytest.param(name, marks=pytest.mark.network(name))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hf")
    for family in LANGUAGES:
        save_translator(family, directory / family)
    save_bert(directory / "bert")
    return {name: name for name in PRETRAINED} | {
        path.name: str(path) for path in directory.iterdir()
    }


def load_model(models, family, **options):
    return ms.load(
        f"hf:{models[family]}", **(LANGUAGE_OPTIONS if LANGUAGES.get(family) else {}), **options
    )


def find_word_spans(tokenizer, line, prefix="", key="text"):
    """Return the ids, and each word's slice of them, from tokenizing each prefix of `line`."""

    def encode(text, special=False):
        return tokenizer(**{key: text}, add_special_tokens=special)["input_ids"]

    words, complete = line.split(), encode(prefix + line, special=True)
    start = complete.index(encode(prefix + line)[0])
    starts = ((prefix + " ".join(words[:index])).strip() for index in range(len(words) + 1))
    ends = [start + len(encode(text)) for text in starts]
    return complete, [slice(*pair) for pair in pairwise(ends)]


def assert_rows_close(actual, expected):
    expected = torch.stack(expected).numpy()
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5 * abs(expected).max())


@torch.no_grad()
@pytest.mark.parametrize("family", [*map(require_model, PRETRAINED), *LANGUAGES, "bert"])
def test_rows_equal_an_unbatched_forward_pass(models, family):
    prefix, model = (
        PREFIX * ("t5" in family),
        load_model(models, family, prefix=PREFIX * ("t5" in family)),
    )
    tokenizer = hf.AutoTokenizer.from_pretrained(models[family], **LANGUAGES.get(family, {}))
    network = hf.AutoModel.from_pretrained(models[family], dtype=torch.float32).eval()
    stack = network.get_encoder() if network.config.is_encoder_decoder else network
    words = []  # Each has, for each layer, the states of its subwords.
    for line in filter(None, SOURCE):
        ids, spans = find_word_spans(tokenizer, line, prefix)
        output = stack(input_ids=torch.tensor([ids]), output_hidden_states=True)
        embedded = network.get_input_embeddings().weight[ids][None]
        layers = torch.cat([embedded, *output.hidden_states[1:-1], output.last_hidden_state])
        words += [layers[:, span] for span in spans]
    role = "decoder" if "gpt2" in family else "encoder"
    names = ["embedding", *(f"{role}.{index}" for index in range(1, len(layers)))]
    poolings = {
        "last": lambda rows: rows[-1],
        "first": lambda rows: rows[0],
        "mean": lambda rows: rows.mean(0),
    }
    for (pooling, pool), max_tokens in zip(poolings.items(), (4000, 20, 4000), strict=True):
        dump = model.dump(SOURCE, pooling=pooling, max_tokens=max_tokens, tokenize=False)
        assert (dump.words, list(dump)) == (" ".join(SOURCE).split(), names)
        for index, name in enumerate(names):
            assert_rows_close(dump[name], [pool(word[index]) for word in words])


@torch.no_grad()
@pytest.mark.parametrize("family", [require_model(PRETRAINED[0]), *LANGUAGES])
def test_forced_decoding_gives_the_state_that_predicts_each_word(models, family, tmp_path):
    pairs = [pair for pair in zip(SOURCE, TARGET, strict=True) if pair[0]]
    directories = tmp_path / "source", tmp_path / "target"
    _, dump = load_model(models, family).dump_pair(
        *map(list, zip(*pairs, strict=True)), *directories
    )
    tokenizer = hf.AutoTokenizer.from_pretrained(models[family], **LANGUAGES.get(family, {}))
    network = hf.AutoModelForSeq2SeqLM.from_pretrained(models[family]).eval()
    expected = []
    for source, target in pairs:
        ids, spans = find_word_spans(tokenizer, target, key="text_target")
        inputs = tokenizer(source, return_tensors="pt")
        output = network(**inputs, labels=torch.tensor([ids]), output_hidden_states=True)
        expected += [output.decoder_hidden_states[-1][0, span][-1] for span in spans]
    assert_rows_close(dump[dump.layer_names[-1]], expected)
    for (source, target), line in zip(
        pairs, read_file_lines(directories[1] / "alignment.txt"), strict=True
    ):
        links = np.array([link.split("-") for link in line.split()], dtype=int)
        assert sorted(links[:, 1]) == list(range(len(target.split())))
        assert links[:, 0].max() < len(source.split())


@pytest.mark.parametrize("family", ["bert", "nllb", require_model(PRETRAINED[2])])
def test_dropped_words_and_special_token_strings_have_one_row(models, family):
    line = "a \x01 [SEP] </s> <|endoftext|> fra_Latn \ufffd b"
    assert len(load_model(models, family).dump([line], tokenize=False)["embedding"]) == 8


@pytest.mark.network(PRETRAINED[0])
def test_submodule_shards_equal_the_whole_dump_and_manifest_has_the_revision(models, tmp_path):
    model, layer = load_model(models, "marian"), "encoder.layers.0.fc1"
    complete = model.dump(SOURCE, layers=[layer])[layer]
    for shard in range(2):
        model.dump(SOURCE, tmp_path / "d", layers=[layer], num_shards=2, shard_id=shard)
    assert complete.shape[1] == 8
    np.testing.assert_allclose(ms.Dump(tmp_path / "d")[layer], complete, atol=1e-5)
    text = write_text_file(tmp_path / "t.fr", SOURCE)
    app(
        [f"hf:{PRETRAINED[0]}", f"--input={text}", f"--out={tmp_path / 't5'}"],
        standalone_mode=False,
    )
    assert len(json.loads((tmp_path / "t5/manifest.json").read_text())["revision"]) == 40


def test_untrained_weights_are_determined_by_the_seed(models):
    configurations = [{}, *({"untrained": True, "seed": seed} for seed in (1, 1, 2))]
    trained, first, repeated, other = (
        load_model(models, "bert", **options).dump(SOURCE) for options in configurations
    )
    np.testing.assert_array_equal(first["encoder.2"], repeated["encoder.2"])
    assert not any(np.allclose(first["encoder.2"], dump["encoder.2"]) for dump in (trained, other))


def test_missing_languages_long_lines_and_missing_decoder_are_rejected(models):
    for family in ("m2m_100", "nllb", "mbart"):
        with pytest.raises(ms.InputError, match="pass --source-lang"):
            ms.load(f"hf:{models[family]}")
    with pytest.raises(ms.InputError, match="pass --target-lang"):
        ms.load(f"hf:{models['mbart']}", source_lang="fr").dump_pair(SOURCE, TARGET)
    bert = load_model(models, "bert")
    assert len(bert.dump(["a " * 126]).words) == 126
    with pytest.raises(ms.InputError, match="2: 127 tokens, but the model's positions end at 126"):
        bert.dump(["a", "a " * 127])
    with pytest.raises(ms.InputError, match="needs a model with a decoder"):
        bert.dump_pair(SOURCE, TARGET)


def test_remote_code_is_not_executed(models, tmp_path):
    directory = shutil.copytree(models["bert"], tmp_path / "custom")
    write_text_file(directory / "custom.py", [f"open({str(tmp_path / 'ran')!r}, 'w')"])
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (directory / "config.json").write_text(
        json.dumps({"model_type": "custom", "auto_map": classes})
    )
    with pytest.raises(ms.InputError, match="never run"):
        ms.load(f"hf:{directory}")
    assert not (tmp_path / "ran").exists()


def test_attention_kernel_in_the_config_is_not_fetched(models, tmp_path):
    directory = shutil.copytree(models["bert"], tmp_path / "kernel")
    config = json.loads((directory / "config.json").read_text())
    (directory / "config.json").write_text(
        json.dumps(config | {"attn_implementation": "no/kernel"})
    )
    actual, expected = (
        model.dump(SOURCE) for model in (ms.load(f"hf:{directory}"), load_model(models, "bert"))
    )
    np.testing.assert_array_equal(actual["encoder.2"], expected["encoder.2"])


def test_unavailable_model_gives_a_one_line_error(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    error = run_command("morph-dump", "hf:no/such-model --list-layers", expect_success=False).stderr
    assert error.count("\n") == 1 and "hf:no/such-model: cannot be opened" in error


@torch.no_grad()
def test_byte_level_model_scores_and_dumps_equal_transformers():
    tokenizer, sizes = hf.ByT5Tokenizer(), {"d_model": 16, "d_kv": 8, "d_ff": 8, "num_heads": 2}
    torch.manual_seed(0)
    config = hf.T5Config(vocab_size=384, num_layers=2, decoder_start_token_id=0, **sizes)
    network = hf.T5ForConditionalGeneration(config).eval()
    model = ms.load(network, tokenizer=tokenizer)
    inputs = tokenizer("un été", text_target="un anno", return_tensors="pt")
    output = network(**inputs)
    pair = ms.Pair(source="un été", reference="un anno", contrastive="una anno", category="gender")
    (scored,) = ms.score(model, [pair], any_text=True).pairs
    expected = -output.loss.item() * inputs["labels"].numel()
    assert scored.reference_logprob == pytest.approx(expected, abs=1e-3)
    states = output.encoder_last_hidden_state[0]
    assert_rows_close(model.dump(["un été"])["encoder.2"], [states[1], states[7]])


@pytest.mark.parametrize("model_type", ["m2m_100", "gemma"])
def test_embedding_intervention_receives_unscaled_embeddings(model_type):
    torch.manual_seed(0)
    if model_type == "gemma":
        sizes = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 2, "head_dim": 8}
        heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
        network = hf.GemmaForCausalLM(hf.GemmaConfig(vocab_size=384, **sizes, **heads))
    else:
        config = hf.M2M100Config(vocab_size=384, scale_embedding=True, **SIZES)
        network = hf.M2M100ForConditionalGeneration(config)
    model, recorded = ms.load(network.eval(), tokenizer=hf.ByT5Tokenizer()), []
    ids = [ord("a") + 3]  # ByT5 has three special tokens before the bytes.
    interventions = {"embedding": lambda states: recorded.append(states) or states}
    with torch.no_grad():
        seq2seq = model.adapter.seq2seq
        seq2seq.force_targets(seq2seq.encode_sources([ids], interventions), [0], [ids])
    np.testing.assert_allclose(recorded[0][0, :1], model.dump(["a"])["embedding"], atol=1e-5)
