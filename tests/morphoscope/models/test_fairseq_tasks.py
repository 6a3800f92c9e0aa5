"""A loaded checkpoint gets the token ids that the datasets of its fairseq task produce."""

import io
import re
from argparse import Namespace
from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch
from fairseq import options, tasks
from fairseq.data import Dictionary, indexed_dataset
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

import fairseq_plugins  # noqa: F401 (patches fairseq for this Python)
import morphoscope as ms
from fairseq_plugins.dictionaries import WordIndex
from morphdata.files.text import read_lines
from morphoscope.models.fairseq.tokenization import DictionaryEncoder
from tests.helpers.commands import SAMPLE_DIRECTORY, write_text_file

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]  # Hydra's.

SENTENCES = {"fr_XX": "a b c b", "it_IT": "c a"}
LANGUAGES = ["it_IT", "tr_TR", "fr_XX"]  # Not sorted, and with one that is in no pair.
MODEL = (
    "--arch mbart_large --encoder-embed-dim 8 --decoder-embed-dim 8 --encoder-layers 1 "
    "--decoder-layers 1 --encoder-ffn-embed-dim 8 --decoder-ffn-embed-dim 8 --dropout 0 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --dataset-impl mmap"
)
LANGS = f"--langs {','.join(LANGUAGES)}"
MULTILINGUAL = "--task translation_multi_simple_epoch --lang-pairs fr_XX-it_IT"
MBART_50 = f"{MULTILINGUAL} --encoder-langtok src --decoder-langtok --lang-tok-style mbart"
FINETUNING = f"--task translation_from_pretrained_bart -s fr_XX -t it_IT {LANGS}"
DENOISING = "--task multilingual_denoising --sample-break-mode eos --replace-length 1 --rotate 0"


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    """Binarized data with one sentence per language, in the layout of every task."""
    # fairseq's TokenBlockDataset uses this module, which NumPy no longer has.
    monkeypatch.setattr(np, "compat", Namespace(long=int), raising=False)
    for name in ("dict.txt", *(f"dict.{language}.txt" for language in SENTENCES)):
        dictionary = Dictionary.load(str(write_text_file(tmp_path / name, ["a 3", "b 2", "c 1"])))
    prefixes = {f"valid.fr_XX-it_IT.{language}": language for language in SENTENCES}
    for language in LANGUAGES:
        (tmp_path / language).mkdir()
        prefixes[f"{language}/valid"] = "fr_XX"
    for prefix, language in prefixes.items():
        builder = indexed_dataset.make_builder(f"{tmp_path / prefix}.bin", "mmap", len(dictionary))
        builder.add_item(dictionary.encode_line(SENTENCES[language], add_if_not_exist=False))
        builder.finalize(f"{tmp_path / prefix}.idx")
    return tmp_path


def create_checkpoint(data_directory, arguments, *, is_flat=True, **overrides):
    """Save a random model. Return its path, the network, and fairseq's batch for French."""
    command = [str(data_directory), *f"{MODEL} {arguments}".split()]
    args = options.parse_args_and_arch(options.get_training_parser(), command)
    config = convert_namespace_to_omegaconf(args)
    task = tasks.setup_task(config.task)
    torch.manual_seed(0)
    network = task.build_model(config.model).eval()
    task.args = args  # The mBART fine-tuning task reads this attribute, but never sets it.
    task.load_dataset("valid")
    dataset = task.datasets.get("valid_fr_XX") or task.dataset("valid")
    checkpoint = {"args": Namespace(**vars(args) | overrides)} if is_flat else {"cfg": config}
    torch.save(checkpoint | {"model": network.state_dict()}, path := data_directory / "model.pt")
    return path, network, dataset.collater([dataset[0]])


def assert_matches_batch(path, network, batch, target_language="it_IT"):
    model = ms.load(path, source_lang="fr", target_lang=target_language)
    source, target = SENTENCES["fr_XX"], SENTENCES[target_language]
    source_ids, target_ids = (
        [4 + "abc".index(word) for word in sentence.split()] for sentence in (source, target)
    )
    inputs = batch["net_input"]
    assert (
        model.adapter.source.build_batch([source_ids]).tokens.tolist()
        == inputs["src_tokens"].tolist()
    )
    decoder_ids = [*model.adapter.target.prefix, *target_ids, *model.adapter.seq2seq.ending]
    assert [decoder_ids[:-1]] == inputs["prev_output_tokens"].tolist()
    assert [decoder_ids[1:]] == batch["target"].tolist()

    with torch.no_grad():
        encoder_output = network.encoder(inputs["src_tokens"], inputs["src_lengths"])
        features, _ = network.decoder.extract_features(inputs["prev_output_tokens"], encoder_output)
    is_source_word, is_target_word = (
        (ids[0] >= 4) & (ids[0] < 7) for ids in (inputs["src_tokens"], batch["target"])
    )
    source_dump, target_dump = model.dump_pair([source], [target])
    expected_states = encoder_output["encoder_out"][0][is_source_word, 0]
    np.testing.assert_allclose(source_dump["encoder.1"], expected_states, atol=1e-5)
    np.testing.assert_allclose(
        target_dump["decoder.output"], features[0, is_target_word], atol=1e-5
    )


@pytest.mark.parametrize("is_flat", [True, False], ids=["args", "cfg"])
@pytest.mark.parametrize(
    "arguments",
    [
        "--task translation -s fr_XX -t it_IT",
        FINETUNING,
        f"{FINETUNING} --prepend-bos",
        MULTILINGUAL,
        f"{MULTILINGUAL} --encoder-langtok tgt",
        f"{MULTILINGUAL} {LANGS} --encoder-langtok src --decoder-langtok",
        f"{MBART_50} {LANGS}",
        f"{MBART_50} {LANGS} --lang-tok-replacing-bos-eos",
        f"{MBART_50} {LANGS} --langtoks-specs mono_dae,main",
    ],
)
def test_translation_inputs_match_the_task_dataset(data_directory, arguments, is_flat):
    assert_matches_batch(*create_checkpoint(data_directory, arguments, is_flat=is_flat))


@pytest.mark.parametrize("is_flat", [True, False], ids=["args", "cfg"])
@pytest.mark.parametrize("languages", [LANGS, ""], ids=["langs", "subdirectories"])
@pytest.mark.parametrize("tag_option", ["--add-lang-token", ""])
def test_denoising_inputs_match_the_task_dataset(data_directory, tag_option, languages, is_flat):
    arguments = f"{DENOISING} {tag_option} {languages}"
    assert_matches_batch(*create_checkpoint(data_directory, arguments, is_flat=is_flat), "fr_XX")


def test_denoising_rejects_more_tags_than_embeddings(data_directory):
    arguments = f"{DENOISING} --add-lang-token {LANGS}"
    path, *_ = create_checkpoint(data_directory, arguments, langs="de_DE,it_IT,tr_TR,fr_XX")
    with pytest.raises(ms.InputError, match=r"has 11 source embeddings.* 5 tags has 12 symbols"):
        ms.load(path, source_lang="fr")


def create_mbart_50_checkpoint(data_directory):
    """As published: an unreleased architecture name, and the path of a missing language list."""
    list_path = write_text_file(data_directory / "training_list", LANGUAGES)
    arguments = f"{MBART_50} --lang-dict {list_path}"
    overrides = {"arch": "denoising_large", "lang_dict": "/missing/lang_list.txt"}
    return create_checkpoint(data_directory, arguments, **overrides)


@pytest.mark.parametrize("name", ["lang_list.txt", "ML50_langs.txt"])
def test_mbart_50_uses_the_language_list_next_to_it(data_directory, name):
    write_text_file(data_directory / name, LANGUAGES)
    write_text_file(data_directory / "language_pairs.txt", ["fr_XX-it_IT"])
    assert_matches_batch(*create_mbart_50_checkpoint(data_directory))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([], "language list /missing/lang_list.txt, which does not exist; copy it to"),
        ([["de_DE", "tr_TR", "fr_XX"]], "which does not exist"),
        ([LANGUAGES, LANGUAGES[::-1]], r"different language lists \(langs0.txt, langs1.txt\)"),
        ([["de_DE", *LANGUAGES]], "has 11 source embeddings"),
        ([["it_IT", "fr_XX"]], "does not fit the dictionaries"),
    ],
    ids=["missing", "other languages", "ambiguous", "too long", "too short"],
)
def test_mbart_50_rejects_a_wrong_language_list(data_directory, lists, message):
    for index, languages in enumerate(lists):
        write_text_file(data_directory / f"langs{index}.txt", languages)
    with pytest.raises(ms.InputError, match=message):
        ms.load(create_mbart_50_checkpoint(data_directory)[0])


@pytest.mark.parametrize(
    ("tags", "code", "expected_tag"),
    [
        ("tur_Latn,fra_Latn", "tr", "tur_Latn"),
        ("tur_Latn,fra_Latn", "fre", "fra_Latn"),
        ("arb_Arab,fra_Latn", "ar", "arb_Arab"),
        ("tr_TR,fr_XX", "tur", "tr_TR"),
    ],
)
def test_an_iso_639_code_selects_the_language_tag(data_directory, tags, code, expected_tag):
    languages = [*tags.split(","), "xx"]
    arguments = f"{DENOISING} --add-lang-token {LANGS}"
    path, *_ = create_checkpoint(data_directory, arguments, langs=",".join(languages))
    source = ms.load(path, source_lang=code).adapter.source
    assert source.suffix == [2, 7 + languages.index(expected_tag)]


@pytest.fixture(scope="module")
def corpora():
    """French text, by whether it is raw. Like web text, the raw one has some detached marks."""
    tokenized_lines = list(islice(read_lines(SAMPLE_DIRECTORY / "europarl.fr.gz"), 300))
    raw_lines = [re.sub(r" ([.,])", r"\1", line) for line in tokenized_lines]
    return {True: raw_lines + tokenized_lines[:40] + ["(fin)."] * 40, False: tokenized_lines}


def train_sentencepiece(lines, model_type):
    file = io.BytesIO()
    config = {"vocab_size": 400, "model_type": model_type, "minloglevel": 2, "num_threads": 1}
    SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=file, **config)
    return SentencePieceProcessor(model_proto=file.getvalue())


@pytest.mark.parametrize("is_raw", [True, False], ids=["raw", "tokenized"])
@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_raw_training_text_is_detected_in_any_dictionary_order(corpora, model_type, is_raw):
    processor = train_sentencepiece(corpora[is_raw], model_type)
    symbols = processor.id_to_piece(list(range(3, len(processor))))
    counts = Counter(
        token for line in corpora[is_raw] for token in processor.encode(line, out_type=str)
    )
    for name, entries in {
        "by frequency": counts.most_common(),
        "alphabetical": sorted(counts.items()),
        "by frequency, without counts": [(symbol, 1) for symbol, _ in counts.most_common()],
        "vocabulary order": [(symbol, 1) for symbol in symbols],
        "scores as counts": [(symbol, -rank) for rank, symbol in enumerate(symbols)],
    }.items():
        dictionary = Dictionary()
        for symbol, count in entries:
            dictionary.add_symbol(symbol, count)
        encoder = DictionaryEncoder(dictionary, WordIndex(dictionary, ()), "fr", [])
        assert encoder.reads_raw_text == is_raw, name


@pytest.mark.parametrize("is_raw", [True, False], ids=["rare marks", "frequent marks"])
def test_nllb_reads_the_subwords_of_the_untokenized_sentence(data_directory, corpora, is_raw):
    processor = train_sentencepiece(corpora[is_raw], "bpe")
    symbols = processor.id_to_piece(list(range(3, len(processor))))
    assert symbols.index("▁.") < symbols.index(".")
    (data_directory / "flores200_spm.model").write_bytes(processor.serialized_model_proto())
    dictionary_path = write_text_file(
        data_directory / "nllb.txt", [f"{symbol} 1" for symbol in symbols]
    )
    arguments = f"{MULTILINGUAL} --encoder-langtok src --fixed-dictionary {dictionary_path}"
    path, network, _ = create_checkpoint(data_directory, arguments)
    sentence, dictionary = "L'ordre est clos, merci.", network.encoder.dictionary
    tokens = ["__fr_XX__", *processor.encode(sentence, out_type=str), "</s>"]
    with torch.no_grad():
        states = network.encoder(torch.tensor([list(map(dictionary.index, tokens))]))["encoder_out"]
    dump = ms.load(path, trust_dictionaries=True).dump([sentence], any_text=True)
    assert dump.words == ["L'", "ordre", "est", "clos", ",", "merci", "."]
    rows = [tokens.index(","), tokens.index(".")]
    np.testing.assert_allclose(dump["encoder.1"][[4, 6]], states[0][rows, 0], atol=1e-5)
