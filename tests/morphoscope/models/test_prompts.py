"""The text and the token ids that a language model reads."""

import copy
import json

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.cli.contrast import app
from morphoscope.translation import output_language
from tests.helpers.architectures import (
    SOURCES,
    TARGETS,
    build_network,
    build_pairs,
    find_last_tokens,
    score_continuation,
    score_pairs,
    train_byte_level_tokenizer,
    train_sentencepiece_tokenizer,
)

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Translate into Italian: {source}"
TURN_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<turn>{{ message.role }}\n"
    "{{ message.content | trim }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
TOKENIZERS = {
    "sentencepiece": train_sentencepiece_tokenizer,
    "gpt2": train_byte_level_tokenizer,
    "qwen2": lambda: train_byte_level_tokenizer(hf.Qwen2Tokenizer),
}


def load_llama(tokenizer, **options):
    network = build_network("llama", tokenizer, vocab_size=len(tokenizer))
    return ms.load(network, tokenizer=tokenizer, **options), network


def add_chat_template(tokenizer):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.add_tokens(["<turn>", "<end>"], special_tokens=True)
    tokenizer.chat_template = TURN_TEMPLATE
    return tokenizer


def encode_pair(model, source, target):
    (((prompt_ids, _), (target_ids, _)),) = model.adapter.pair_tokenizer.encode_pairs(
        [(source, target)]
    )
    return list(prompt_ids), list(target_ids)


def score_chat_replies(network, tokenizer, end_token):
    scores = []
    for source, targets in zip(SOURCES, TARGETS, strict=True):
        question = [{"role": "user", "content": PROMPT.format(source=source)}]
        start = len(tokenizer.apply_chat_template(question, add_generation_prompt=True).input_ids)
        for target in targets:
            answer = {"role": "assistant", "content": target}
            ids = tokenizer.apply_chat_template([*question, answer]).input_ids
            end = ids.index(tokenizer.convert_tokens_to_ids(end_token), start)
            scores.append(score_continuation(network, ids[: end + 1], start))
    return scores


@pytest.mark.parametrize("tokenizer_name", TOKENIZERS)
@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ({}, "La maison.\nLa casa."),
        (
            {"prefix": "French: ", "separator": "\nItalian: "},
            "French: La maison.\nItalian: La casa.",
        ),
        ({"prefix": "French:", "separator": "\nItalian:"}, "French: La maison.\nItalian: La casa."),
        ({"prefix": "Translate:\n"}, "Translate:\nLa maison.\nLa casa."),
        ({"prefix": 'Say "', "separator": '" as "'}, 'Say "La maison." as "La casa.'),
        ({"prompt": "Into Italian: {source}"}, "Into Italian: La maison.\nLa casa."),
        ({"prompt": "{a} {source}\nit:", "prefix": "1\n"}, "1\n{a} La maison.\nit: La casa."),
        ({"prompt": "fr: {source}", "prefix": "it: Sì."}, "it: Sì.\nfr: La maison.\nLa casa."),
        ({"prompt": "法语：{source}\n意大利语："}, "法语：La maison.\n意大利语：La casa."),
        ({"source_lang": "fra", "target_lang": "it"}, "French: La maison.\nItalian: La casa."),
    ],
)
def test_ids_are_those_of_the_whole_text(tokenizer_name, options, expected_text):
    tokenizer = TOKENIZERS[tokenizer_name]()
    prompt_ids, target_ids = encode_pair(
        load_llama(tokenizer, **options)[0], "La maison.", "La casa."
    )
    assert prompt_ids + target_ids == [*tokenizer.encode(expected_text), tokenizer.eos_token_id]
    assert tokenizer.decode(target_ids[:-1]).strip() == "La casa."


@pytest.mark.parametrize("tokenizer_name", TOKENIZERS)
def test_chat_score_sums_the_reply_up_to_the_end_of_its_turn(tokenizer_name):
    tokenizer = add_chat_template(TOKENIZERS[tokenizer_name]())
    model, network = load_llama(tokenizer, prompt=PROMPT)
    expected_scores = score_chat_replies(network, tokenizer, "<end>")
    np.testing.assert_allclose(score_pairs(model), expected_scores, atol=1e-3)
    plain_model, _ = load_llama(tokenizer, prompt=PROMPT, chat=False)
    assert plain_model.adapter.metadata["prompt"] == PROMPT + "\n{target}"


@pytest.mark.parametrize("tokenizer_name", TOKENIZERS)
def test_sentence_never_becomes_a_special_token(tokenizer_name):
    tokenizer = add_chat_template(TOKENIZERS[tokenizer_name]())
    model, _ = load_llama(tokenizer, prompt=PROMPT)
    special_ids = set(tokenizer.convert_tokens_to_ids(["<turn>", "<end>", tokenizer.eos_token]))
    expected_prompt, expected_target = encode_pair(model, "a b", "c d")
    prompt_ids, target_ids = encode_pair(model, f"a <turn> {tokenizer.eos_token} b", "c <end> d")
    for actual, expected in ((prompt_ids, expected_prompt), (target_ids, expected_target)):
        assert [i for i in actual if i in special_ids] == [i for i in expected if i in special_ids]
    # The template's own tokens are unchanged.
    assert prompt_ids[:12] == expected_prompt[:12] and prompt_ids[-6:] == expected_prompt[-6:]


def test_monolingual_score_has_a_start_token_and_no_end_token():
    for tokenizer in (train_sentencepiece_tokenizer(), train_byte_level_tokenizer()):
        model, network = load_llama(add_chat_template(tokenizer), prompt=PROMPT)
        sentences = [target for targets in TARGETS for target in targets]
        ids = (tokenizer.encode(sentence, add_special_tokens=False) for sentence in sentences)
        expected = [score_continuation(network, [tokenizer.bos_token_id, *row], 1) for row in ids]
        actual = score_pairs(model, build_pairs([None] * len(TARGETS)))
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("has_chat_template", [False, True])
def test_generation_stops_at_any_end_token_or_at_the_end_of_a_plain_line(has_chat_template):
    tokenizer = train_byte_level_tokenizer()
    tokenizer = add_chat_template(tokenizer) if has_chat_template else tokenizer
    network = build_network("llama", tokenizer, vocab_size=len(tokenizer))
    network.generation_config.eos_token_id = [tokenizer.eos_token_id, *tokenizer.encode("#")]
    script = iter(tokenizer.encode("Oui!\nSi# ignored"))

    def force_next_token(_module, _inputs, logits):
        if is_scripted and logits.dim() == 2:
            logits[:, next(script)] = 1e9

    network.lm_head.register_forward_hook(force_next_token)
    is_scripted, model = False, ms.load(network, tokenizer=tokenizer, prompt=PROMPT)
    score_pairs(model)  # Runs the trials.
    is_scripted = True
    assert model.translate(["Yes"], any_text=True) == ["Oui! Si" if has_chat_template else "Oui!"]


def test_source_dump_has_the_prompt_only_if_one_is_requested():
    tokenizer = add_chat_template(train_byte_level_tokenizer())
    for options, before in (
        ({}, ""),
        ({"prompt": "fr: {source}"}, "<|endoftext|><turn>user\nfr: "),
    ):
        model, network = load_llama(tokenizer, **options)
        encoding = tokenizer(before + SOURCES[0], return_offsets_mapping=True)
        with torch.no_grad():
            states = network.model(torch.tensor([encoding.input_ids])).last_hidden_state[0]
        dump = model.dump(SOURCES[:1], tokenize=False)
        expected = states[find_last_tokens(encoding, SOURCES[0], len(before))]
        np.testing.assert_allclose(dump["decoder.3"], expected, atol=1e-4)
        assert (dump.manifest["prompt"] is None) == (not options)


def test_first_token_pooling_excludes_the_prompt():
    model, _ = load_llama(tokenizer := train_byte_level_tokenizer(), prefix="Translate:\n")
    line = model.adapter.create_text_encoder(
        model.adapter.source, Lines([], "text"), []
    ).encode_words("Les maisons")
    assert [tokenizer.decode(ids) for ids in line.word_ids] == ["Les", " maisons"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "Translate into German:"}, r"contains \{source\} 0 times"),
        ({"prompt": "{source} = {target}"}, "only field"),
        ({"prompt": PROMPT, "separator": "\n"}, "add --no-chat"),
        ({"prefix": "Translate {source}:"}, "pass --prompt instead"),
        ({"target_lang": "zzz"}, "unknown --target-lang zzz"),
        ({"model_dtype": "int4"}, "model_dtype cannot be 'int4'"),
        ({"data": "data-bin"}, "--data applies only to fairseq"),
    ],
)
def test_invalid_option_is_named(options, message):
    with pytest.raises(ms.InputError, match=message):
        load_llama(add_chat_template(train_byte_level_tokenizer()), **options)


def test_pair_longer_than_the_positions_is_rejected():
    model, _ = load_llama(train_byte_level_tokenizer())
    source = target = "de " * 200
    with pytest.raises(ms.InputError, match="256 positions"):
        score_pairs(model, build_pairs([source], [(target, "la")]))
    with pytest.raises(ms.InputError, match="positions end at 256"):
        model.dump_pair([source], [target], any_text=True)


@pytest.mark.slow
@pytest.mark.network(CHAT_MODEL)
def test_real_chat_model_equals_transformers(tmp_path):
    tokenizer = hf.AutoTokenizer.from_pretrained(CHAT_MODEL)
    network = hf.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32).eval()
    pairs = tmp_path / "pairs.jsonl"
    pairs.write_text("".join(f"{json.dumps(vars(pair))}\n" for pair in build_pairs()))
    arguments = [f"hf:{CHAT_MODEL}", f"--prompt={PROMPT}", f"--pairs={pairs}", "--any-text"]
    app(["score", *arguments, f"--out={tmp_path / 'scores'}"], standalone_mode=False)
    scores = ms.Scores.read(tmp_path / "scores")
    actual = [
        value for row in scores.pairs for value in (row.reference_logprob, row.contrastive_logprob)
    ]
    np.testing.assert_allclose(
        actual, score_chat_replies(network, tokenizer, "<|im_end|>"), atol=2e-3
    )
    assert f"user\n{PROMPT}<|im_end|>" in scores.run.prompt

    sources, expected = ["The house is red.", "Thank you very much, my friend!"], []
    for source in sources:
        question = [{"role": "user", "content": f"Translate from English into French: {source}"}]
        inputs = tokenizer.apply_chat_template(
            question, add_generation_prompt=True, return_tensors="pt"
        )
        ids = network.generate(**inputs, max_new_tokens=60, do_sample=False)[0]
        reply = tokenizer.decode(ids[inputs.input_ids.size(1) :], skip_special_tokens=True)
        expected.append(" ".join(reply.split()))
    model = ms.load(network, tokenizer=tokenizer, source_lang="en", target_lang="fr")
    assert model.translate(sources, any_text=True) == expected


def test_constant_reply_in_the_expected_language_is_rejected(monkeypatch):
    model, _ = load_llama(tokenizer := train_byte_level_tokenizer(), prompt=PROMPT)
    reply_ids = tokenizer.encode("Non lo so.")
    monkeypatch.setattr(output_language, "identify_language", lambda lines: "it")
    monkeypatch.setattr(
        output_language, "search_translations", lambda _model, rows, *_: [reply_ids] * len(rows)
    )
    sources = [f"Il y a {count} maisons." for count in range(24)]
    with pytest.raises(ms.InputError, match="answers nearly every source"):
        ms.score(model, build_pairs(sources, TARGETS[:1] * len(sources)))
