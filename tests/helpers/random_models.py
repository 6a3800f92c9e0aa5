"""Small Hugging Face models with random weights, and tokenizers of their real classes."""

import io
import json
from itertools import islice

import torch
import transformers as hf
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from morphdata.files.text import read_lines
from tests.helpers.commands import SAMPLE_DIRECTORY

SIZES = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 2, "init_std": 0.3}
SIZES |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
SIZES |= {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "max_position_embeddings": 128}
LANGUAGES = {
    "marian": {},
    "m2m_100": {"src_lang": "fr", "tgt_lang": "it"},
    "nllb": {"src_lang": "fra_Latn", "tgt_lang": "ita_Latn"},
    "mbart": {"src_lang": "fr_XX", "tgt_lang": "it_IT"},
}


def train_sentencepiece_model(path):
    texts = (
        islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"), 300)
        for language in ("fr", "it")
    )
    lines, model = (line for text in texts for line in text), io.BytesIO()
    options = {"vocab_size": 300, "model_type": "bpe", "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=lines, model_writer=model, **options)
    path.write_bytes(model.getvalue())
    processor = SentencePieceProcessor(str(path))
    return [processor.id_to_piece(index) for index in range(3, len(processor))]


def _create_tokenizer(family, directory):
    model, vocabulary = directory / "sentencepiece.bpe.model", directory / "vocab.json"
    symbols = ["<s>", "<pad>", "</s>", "<unk>", *train_sentencepiece_model(model)]
    vocabulary.write_text(json.dumps({symbol: index for index, symbol in enumerate(symbols)}))
    if family == "marian":
        return hf.MarianTokenizer(str(model), str(model), str(vocabulary))
    if family == "m2m_100":
        return hf.M2M100Tokenizer(str(vocabulary), str(model))
    vocabulary.unlink()
    if family == "nllb":
        tags = ["eng_Latn", *LANGUAGES[family].values()]
        return hf.NllbTokenizer.from_pretrained(directory, extra_special_tokens=tags)
    return hf.MBartTokenizer.from_pretrained(directory)


def save_translator(family, directory):
    directory.mkdir()
    _create_tokenizer(family, directory).save_pretrained(directory)
    ids = {"vocab_size": 600, "pad_token_id": 1, "eos_token_id": 2}
    if family != "mbart":
        ids["decoder_start_token_id"] = 1 if family == "marian" else 2
    config = hf.AutoConfig.for_model("m2m_100" if family == "nllb" else family, **SIZES, **ids)
    torch.manual_seed(0)
    hf.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)


def save_bert(directory):
    letters = "abcdefghijklmnopqrstuvwxyz'.,"
    symbols = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    symbols += [f"##{letter}" for letter in letters]
    hf.BertTokenizer({symbol: index for index, symbol in enumerate(symbols)}).save_pretrained(
        directory
    )
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = hf.BertConfig(vocab_size=len(symbols), max_position_embeddings=128, **sizes)
    torch.manual_seed(0)
    hf.BertForMaskedLM(config).save_pretrained(directory)
