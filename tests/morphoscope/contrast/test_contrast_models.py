"""Scoring, search and patching agree with fairseq and transformers for each model family."""

import gc

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.contrast.patching.sites import list_sites
from tests.helpers import patching
from tests.helpers.commands import (
    parse_generate_output,
    read_file_lines,
    run_command,
    run_fairseq,
    write_text_file,
)
from tests.helpers.random_models import LANGUAGES, save_bert, save_translator
from tests.helpers.stock_models import ARCHITECTURES, SIZE_OPTIONS, train_stock_models

# fconv uses both deprecated features.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*(weight_norm|backward hook)")]
T5, GPT2, PREFIX = "google-t5/t5-small", "distilbert/distilgpt2", "translate English to French: "
STOCK = ARCHITECTURES | {
    "fconv": "--arch fconv --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8 "
    "--encoder-layers [(8,3)]*2 --decoder-layers [(8,3)]*2 -s fr -t it",
    "lightconv": f"--arch lightconv {SIZE_OPTIONS} --encoder-ffn-embed-dim 8 "
    "--decoder-ffn-embed-dim 8 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --encoder-kernel-size-list [3] "
    "--decoder-kernel-size-list [3] -s fr -t it",
}
T5_CASE, GPT2_CASE = (pytest.param(name, marks=pytest.mark.network(name)) for name in (T5, GPT2))
FAIRSEQ, HUGGING_FACE = [*STOCK, "lazy"], [T5_CASE, *LANGUAGES]
TRIPLES = [
    (
        "The red houses are small.",
        "Les maisons rouges sont petites.",
        "Les maisons rouge sont petites.",
    ),
    ("Yes", "Oui", "Non, pas du tout"),
    (
        "The red houses are small.",
        "Les maisons rouges sont petites.",
        "La maisons rouges sont petites.",
    ),
    ("It’s summer, isn’t it?", "C’est l’été, non\u202f?", "C’est l’été"),
    (
        "The red houses are small.",
        "Les maisons rouges sont petites.",
        "Les maisons rouges est petites.",
    ),
]


def build_pairs(triples):
    return [
        ms.Pair(source=source, reference=reference, contrastive=contrastive, category="test")
        for source, reference, contrastive in triples
    ]


def get_logprobs(scores):
    return [
        logprob
        for pair in scores.pairs
        for logprob in (pair.reference_logprob, pair.contrastive_logprob)
    ]


@pytest.fixture(scope="module")
def model_paths(data_bin, multitarget, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for family in LANGUAGES:
        save_translator(family, directory / family)
    paths = {family: str(directory / family) for family in LANGUAGES} | {T5: T5, GPT2: GPT2}
    return paths | train_stock_models(STOCK, data_bin, directory) | {"lazy": multitarget[0]}


@pytest.fixture
def load_model(model_paths, data_bin):
    def load_family(family):
        if family in FAIRSEQ:
            return ms.load(model_paths[family], data=data_bin, target_lang="it")
        languages = {"source_lang": "fr", "target_lang": "it"} if LANGUAGES.get(family) else {}
        return ms.load(f"hf:{model_paths[family]}", prefix=PREFIX * (family == T5), **languages)

    return load_family


def run_generate(family, model_paths, data_bin, options):
    task = {"lazy": "--task multitarget_translation"}.get(family, "")
    if family == "multilingual":
        task = STOCK[family].format(data_bin).partition("--task")[1:]
        task = "".join(task)
    arguments = (
        data_bin,
        task,
        "-s fr -t it --max-len-a 2 --max-len-b 10 --path",
        model_paths[family],
    )
    return run_fairseq("generate", *arguments, options).stdout


@pytest.mark.parametrize("family", FAIRSEQ)
def test_scores_equal_fairseq_score_reference(family, model_paths, load_model, data_bin):
    output = run_generate(family, model_paths, data_bin, "--score-reference --batch-size 1")
    expected = [
        sum(map(float, line.split())) * np.log(2) for line in parse_generate_output(output, "P")
    ]
    sources, targets = (
        read_file_lines(data_bin / f"text/test.{language}") for language in ("fr", "it")
    )
    triples = [
        (source, target, target.rpartition(" ")[0] + " ita itb")
        for source, target in zip(sources, targets, strict=True)
    ]
    model = load_model(family)
    actual = get_logprobs(ms.score(model, build_pairs(triples)))
    np.testing.assert_allclose(actual[::2], expected, atol=5e-4)
    # With the sides exchanged and one sentence a batch, nothing is shared or padded.
    unbatched = ms.score(
        model, build_pairs((source, right, left) for source, left, right in triples), max_tokens=1
    )
    np.testing.assert_allclose(
        np.reshape(actual, (-1, 2))[:, ::-1].ravel(), get_logprobs(unbatched), atol=1e-4
    )


@torch.no_grad()
@pytest.mark.parametrize("family", HUGGING_FACE)
def test_scores_and_translations_equal_transformers(family, model_paths, load_model):
    tokenizer = hf.AutoTokenizer.from_pretrained(model_paths[family], **LANGUAGES.get(family, {}))
    network = hf.AutoModelForSeq2SeqLM.from_pretrained(model_paths[family]).eval()
    model, prefix, expected = load_model(family), PREFIX * (family == T5), []
    for source, *targets in TRIPLES:
        for target in targets:
            inputs = tokenizer(prefix + source, text_target=target, return_tensors="pt")
            expected.append(-network(**inputs).loss.item() * inputs["labels"].numel())
    for size in (1, 40, 2000):
        actual = ms.score(model, build_pairs(TRIPLES), max_tokens=size, any_text=True)
        np.testing.assert_allclose(get_logprobs(actual), expected, atol=2e-4)
    if family == T5:
        sources = [source for source, *_ in TRIPLES[:4]]
        inputs = tokenizer(
            [prefix + source for source in sources], padding=True, return_tensors="pt"
        )
        generated = network.generate(**inputs, max_new_tokens=40)
        assert model.translate(sources) == tokenizer.batch_decode(
            generated, skip_special_tokens=True
        )


@torch.no_grad()
@pytest.mark.network(GPT2)
def test_language_model_scores_are_conditioned_on_the_prompt():
    tokenizer, expected = hf.AutoTokenizer.from_pretrained(GPT2), []
    network = hf.AutoModelForCausalLM.from_pretrained(GPT2).eval()
    for source, *targets in TRIPLES:
        prompt = f"English: {source}\nFrench:"
        for target in targets:
            ids = torch.tensor([tokenizer.encode(f"{prompt} {target}{tokenizer.eos_token}")])
            token_logprobs = network(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])
            expected.append(token_logprobs[len(tokenizer.encode(prompt)) - 1 :].sum().item())
    model = ms.load(f"hf:{GPT2}", prefix="English:", separator="\nFrench: ")
    np.testing.assert_allclose(
        get_logprobs(ms.score(model, build_pairs(TRIPLES))), expected, atol=1e-3
    )


def test_encoder_only_model_is_rejected(tmp_path):
    save_bert(tmp_path)
    with pytest.raises(ms.InputError, match="writes no text"):
        ms.score(ms.load(f"hf:{tmp_path}"), build_pairs(TRIPLES))


def test_translations_equal_fairseq_generate(model_paths, load_model, data_bin):
    expected = parse_generate_output(run_generate("lazy", model_paths, data_bin, "--beam 1"), "H")
    assert load_model("lazy").translate(data_bin / "text/test.fr") == expected


@torch.no_grad()
@pytest.mark.parametrize("family", [*FAIRSEQ, *HUGGING_FACE])
def test_greedy_search_equals_the_argmax_of_forced_decoding(family, load_model):
    seq2seq, sources = load_model(family).adapter.seq2seq, [[7, 8, 9, 10, 11, 6], [9, 8, 7], [5]]
    batched = seq2seq.search_greedily(seq2seq.encode_sources(sources))
    for source, actual in zip(sources, batched, strict=True):
        tokens = torch.tensor([[*seq2seq.target.prefix, *actual]])
        logits = seq2seq.compute_logits(
            seq2seq.compute_features(seq2seq.encode_sources([source]), tokens)[0]
        )
        logits[:, seq2seq.target.pad_id] = -torch.inf
        assert logits.argmax(1)[len(seq2seq.target.prefix) - 1 : -1].tolist() == actual


@torch.no_grad()
@pytest.mark.network(GPT2)
def test_language_model_search_equals_the_argmax_of_transformers():
    adapter, sources = ms.load(f"hf:{GPT2}").adapter, [[464, 2266, 7777, 389], [1026, 318], [40]]
    network = hf.AutoModelForCausalLM.from_pretrained(GPT2).eval()
    batched = adapter.seq2seq.search_greedily(adapter.seq2seq.encode_sources(sources))
    for source, actual in zip(sources, batched, strict=True):
        logits = network(torch.tensor([[*source, *actual]])).logits[0]
        assert actual and logits.argmax(1)[len(source) - 1 : -1].tolist() == actual


@torch.no_grad()
@pytest.mark.parametrize("family", [*FAIRSEQ, *LANGUAGES, GPT2_CASE])
def test_full_patch_gives_the_edited_scores_and_zero_patch_the_original(family, load_model):
    seq2seq = (model := load_model(family)).adapter.seq2seq
    torch.manual_seed(0)
    for weight in model.adapter.network.parameters() if family in STOCK else ():
        if weight.dim() == 2:  # After one update, the source has almost no effect.
            weight.normal_(0, 0.5)
    batch = patching.check_residual_identities(seq2seq)
    patching.check_target_intervention_in_search(seq2seq)
    for layer in seq2seq.hook_points:
        difference = batch.compute_differences(layer)
        noise = batch.sample_random_delta(difference, range(len(difference)), seed=1)
        torch.testing.assert_close(noise.norm(dim=2), difference.norm(dim=2))
        with torch.enable_grad():  # A direction is trained through this.
            gain = torch.tensor(0.5, requires_grad=True)
            batch.force_patched(layer, gain * difference).logprobs.sum().backward()
        higher, lower = (
            batch.force_patched(layer, scale * difference).logprobs.sum()
            for scale in (0.502, 0.498)
        )
        if family != "fconv":  # It scales its gradients on purpose.
            slope = (higher - lower).item() / 0.004
            assert gain.grad.item() == pytest.approx(slope, rel=0.3, abs=0.05)  # fp32 is coarse.


@pytest.mark.parametrize(
    ("family", "counts"),
    [("transformer", (12, 4)), ("lightconv", (4, 4)), ("fconv", (2, 0)), ("lazy", (0, 0))],
)
def test_fairseq_sites_are_located_or_rejected(family, counts, load_model):
    seq2seq, sites = load_model(family).adapter.seq2seq, []
    for site_type, count in zip(("heads", "mlp"), counts, strict=True):
        if count:
            sites += (new_sites := list_sites(seq2seq, site_type))
            assert len(new_sites) == count
        else:
            with pytest.raises(ms.InputError, match=r"found no .* --sites residual works"):
                list_sites(seq2seq, site_type)
    if sites:  # A convolution is no site, but also writes to the residual stream.
        patching.check_site_identities(seq2seq, sites, is_complete=family != "lightconv")


@pytest.mark.parametrize("family", ["lazy", "transformer", "marian", T5_CASE])
def test_eraser_is_applied_to_the_dumped_states(family, load_model, tmp_path):
    model, line = load_model(family), "mota motb motc"
    dump, seq2seq = model.dump([line], any_text=True), model.adapter.seq2seq
    encoder = model.adapter.create_text_encoder(model.adapter.source, Lines([], ""), [])
    encoded_line = encoder.encode_words(line)
    starts = np.array(encoded_line.get_word_starts()) + model.adapter.source.offset
    ends = starts + [len(word) - 1 for word in encoded_line.word_ids]
    assert list(seq2seq.hook_points) == dump.layer_names
    for layer in dump.layer_names:
        recorded = []
        seq2seq.encode_sources(
            [encoded_line.get_ids()],
            {layer: lambda states, recorded=recorded: recorded.append(states) or states},
        )
        np.testing.assert_allclose(recorded[0][0, ends], dump[layer], atol=1e-3, rtol=1e-4)

    hidden_size, pairs = (
        dump[layer].shape[1],
        build_pairs([(source, "ita itb", "itb") for source in (line, "motb motc mota")]),
    )
    baseline = get_logprobs(ms.score(model, pairs, any_text=True))
    for name, scale in (("identity", 1), ("erased", 0)):
        np.savez(
            tmp_path / name,
            weight=scale * np.eye(hidden_size),
            bias=np.zeros(hidden_size),
            layer="embedding",
        )
    identity, erased = (
        get_logprobs(ms.score(model, pairs, eraser=tmp_path / f"{name}.npz", any_text=True))
        for name in ("identity", "erased")
    )
    np.testing.assert_allclose(identity, baseline, atol=1e-4)
    assert baseline[0] != baseline[2] and erased[0] == pytest.approx(erased[2], abs=1e-5)
    np.savez(
        tmp_path / "other",
        weight=np.eye(hidden_size),
        bias=np.zeros(hidden_size),
        checkpoint_hash="1",
    )
    with pytest.raises(ms.InputError, match="another checkpoint"):
        model.translate([line], eraser=tmp_path / "other.npz", any_text=True)


def test_erased_translations_equal_fairseq_generate(model_paths, data_bin, tmp_path):
    weight = np.eye(96) * (np.arange(96) % 3 > 0)
    np.savez(eraser := tmp_path / "eraser.npz", weight=weight, bias=np.ones(96) / 3)
    expected = parse_generate_output(
        run_generate("lazy", model_paths, data_bin, f"--beam 1 --eraser {eraser}"), "H"
    )
    text = write_text_file(tmp_path / "text", ["", *read_file_lines(data_bin / "text/test.fr")])
    options = "--data", data_bin, "--target-lang it --eraser", eraser, "--out", tmp_path / "out"
    run_command("morph-contrast", "translate", model_paths["lazy"], "--input", text, *options)
    assert read_file_lines(tmp_path / "out") == ["", *expected]
    assert expected != read_file_lines(data_bin / "text/test.it")


def test_target_side_eraser_is_rejected(tmp_path):
    save_translator("marian", tmp_path / "model")
    model, path = ms.load(f"hf:{tmp_path / 'model'}"), tmp_path / "eraser.npz"
    arrays = {"weight": np.eye(16), "bias": np.zeros(16), "layer": "embedding"}
    np.savez(path, **arrays, side="source")
    expected = model.translate(["Oui"], any_text=True)
    assert model.translate(["Oui"], eraser=path, any_text=True) == expected
    np.savez(path, **arrays, side="target")
    with pytest.raises(ms.InputError, match="fitted on a target-side dump"):
        model.translate(["Oui"], eraser=path, any_text=True)
    with pytest.raises(ms.InputError, match="fitted on a target-side dump"):
        ms.score(model, build_pairs(TRIPLES), eraser=path, any_text=True)


def test_backward_pass_through_frozen_weights_leaks_no_tensors(load_model):
    seq2seq, gain = load_model("lazy").adapter.seq2seq, torch.ones((), requires_grad=True)

    def count_tensors_after_backward():
        encoded = seq2seq.encode_sources([[5, 6]], {"encoder.2": lambda states: gain * states})
        seq2seq.force_targets(encoded, [0], [(5, 6, 7)]).logprobs.sum().backward()
        gc.collect()
        return sum(type(value) is torch.Tensor for value in gc.get_objects())

    assert count_tensors_after_backward() == count_tensors_after_backward()
