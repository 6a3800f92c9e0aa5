"""Small random transformers models of any architecture, and reference results for one sequence."""

import io
from dataclasses import fields
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers as hf
from sentencepiece import SentencePieceTrainer

import morphoscope as ms
from morphdata.files.text import read_lines
from tests.helpers.commands import SAMPLE_DIRECTORY

VOCABULARY_SIZE = 600
# Each value replaces the default of the configuration fields that are listed with it.
SIZES = {
    VOCABULARY_SIZE: "vocab_size src_vocab_size tgt_vocab_size decoder_vocab_size "
    "vocab_size_per_layer_input",
    256: "max_position_embeddings n_positions max_seq_len context_length",
    32: "hidden_size d_model n_embd emb_dim embedding_dim word_embed_proj_dim intermediate_size "
    "ffn_dim d_ff n_inner dff encoder_ffn_dim decoder_ffn_dim moe_intermediate_size lru_width "
    "shared_expert_intermediate_size attention_hidden_size ffn_hidden_size intermediate_size_mlp",
    16: "sliding_window window_size attention_chunk_size attention_window_size kv_lora_rank "
    "q_lora_rank",
    8: "head_dim d_kv rotary_dim qk_rope_head_dim qk_nope_head_dim v_head_dim state_size",
    4: "num_attention_heads n_head n_heads num_heads encoder_attention_heads "
    "decoder_attention_heads num_key_value_heads num_experts num_local_experts n_routed_experts",
    3: "num_hidden_layers n_layer n_layers num_layers num_decoder_layers encoder_layers "
    "decoder_layers",
    2: "num_experts_per_tok",
    1: "n_group topk_group",
    0.2: "initializer_range init_std",
}
SOURCES = [
    "Les maisons sont rouges.",
    "Oui",
    "La Commission a proposé une directive, et le Parlement la votera demain!",
    "Les maisons sont vertes.",
]
TARGETS = [
    ("Le case sono rosse.", "Le case sono rossa."),
    ("Sì, certamente!", "No"),
    ("La Commissione ha proposto una direttiva.", "La Commissione hanno proposto una direttiva."),
    ("1 casa è verde.", "Le case sono verdi."),
]


def read_training_lines():
    paths = [SAMPLE_DIRECTORY / f"europarl.{language}.gz" for language in ("fr", "it")]
    return [line.replace(" .", ".") for path in paths for line in islice(read_lines(path), 300)]


@cache
def train_byte_level_tokenizer(tokenizer_class=hf.GPT2Tokenizer):
    text = "\n".join(read_training_lines())
    return tokenizer_class().train_new_from_iterator([text], VOCABULARY_SIZE, show_progress=False)


@cache
def train_sentencepiece_tokenizer(is_t5=False, symbols=()):
    """Return Llama's tokenizer, which adds a start token, or T5's, which adds an end token."""
    options = {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity"}
    if is_t5:
        options = {"model_type": "unigram", "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    SentencePieceTrainer.train(
        sentence_iterator=iter(read_training_lines()),
        model_writer=(model := io.BytesIO()),
        vocab_size=VOCABULARY_SIZE,
        user_defined_symbols=list(symbols),
        minloglevel=2,
        num_threads=1,
        **options,
    )
    with TemporaryDirectory() as directory:
        Path(directory, "spiece.model" if is_t5 else "tokenizer.model").write_bytes(
            model.getvalue()
        )
        if is_t5:
            return hf.T5Tokenizer.from_pretrained(directory, extra_ids=0)
        return hf.LlamaTokenizer.from_pretrained(directory, add_bos_token=True)


def build_config(config_class, tokenizer, **overrides):
    names = {field.name for field in fields(config_class)}
    values = {name: size for size, listing in SIZES.items() for name in listing.split()}
    for name in ("bos_token_id", "eos_token_id", "pad_token_id"):
        values[name] = getattr(tokenizer, name)
    return config_class(**{name: values[name] for name in names & values.keys()} | overrides)


def build_network(model_type, tokenizer, auto_class=hf.AutoModelForCausalLM, **overrides):
    config_class = hf.CONFIG_MAPPING[model_type]
    for name, sub_class in config_class.sub_configs.items():
        if sub_class is not hf.AutoConfig and name not in overrides:
            overrides[name] = build_config(sub_class, tokenizer)
    config = build_config(config_class, tokenizer, **overrides)
    if config.is_encoder_decoder:
        config.decoder_start_token_id = tokenizer.eos_token_id
    torch.manual_seed(0)
    return auto_class.from_config(config).eval()


def build_pairs(sources=SOURCES, targets=TARGETS):
    return [
        ms.Pair(source=source, reference=reference, contrastive=contrastive, category="any")
        for source, (reference, contrastive) in zip(sources, targets, strict=True)
    ]


def score_pairs(model, pairs=None, **options):
    rows = ms.score(model, pairs or build_pairs(), any_text=True, **options).pairs
    return [value for row in rows for value in (row.reference_logprob, row.contrastive_logprob)]


@torch.no_grad()
def score_continuation(network, ids, start):
    """Sum the log-probabilities of `ids[start:]`."""
    tokens = torch.tensor([ids])
    logprobs = network(input_ids=tokens, use_cache=False).logits[0, :-1].float().log_softmax(1)
    return logprobs.gather(1, tokens[0, 1:, None])[start - 1 :].sum().item()


def find_overlapping_tokens(encoding, start, end):
    spans = enumerate(encoding["offset_mapping"])
    return [index for index, (left, right) in spans if left < end and right > start]


def find_last_tokens(encoding, sentence, start):
    """Return the index of each word's last token. `sentence` is at `start` in the encoded text."""
    indices = []
    for word in sentence.split():
        indices.append(find_overlapping_tokens(encoding, start, start + len(word))[-1])
        start += len(word) + 1
    return indices
