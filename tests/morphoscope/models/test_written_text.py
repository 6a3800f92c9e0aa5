"""A model of raw text reads each line as written, and a dump's rows follow character offsets."""

import io
import os
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from fairseq.data import Dictionary
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

import morphoscope as ms
from fairseq_plugins.dictionaries import WordIndex
from morphdata.tokenization.offsets import find_token_ranges, locate_segments
from morphoscope.models.fairseq.tokenization import DictionaryEncoder
from morphoscope.models.written_text import read_written_sentences
from tests.helpers.commands import read_file_lines, write_text_file
from tests.helpers.dumping import load_fairseq_model
from tests.helpers.random_models import LANGUAGES, save_bert, save_translator
from tests.helpers.stock_models import ARCHITECTURES, train_stock_models

T5, GPT2 = "google-t5/t5-small", "distilbert/distilgpt2"
ENGLISH = [
    "He doesn't know their names, (or ours).",
    'She said: "it isn’t  $5,000"...',
    "Cafe\u0301s, soft\u00adware and ﬁns… end here.",
]
# The words of `ENGLISH` as they are written, with | between them.
ENGLISH_WORDS = [
    "He|doesn|'t|know|their|names|,|(|or|ours|)|.",
    'She|said|:|"|it|isn|’t|$|5,000|"|...',
    "Cafe\u0301s|,|soft\u00adware|and|ﬁns|…|end|here|.",
]


def build_conllu(comments, rows):
    cells = ((index, form, *"_" * 7, misc) for index, form, misc in rows)
    return [*comments, *map("\t".join, cells), ""]


FRENCH_ROWS = [
    ("1", "L'", "SpaceAfter=No"),
    ("2", "ami", "_"),
    ("2.1", "est", "_"),
    ("3-4", "du", "_"),
    ("3", "de", "_"),
    ("4", "le", "_"),
    ("5", "roi", "Gloss=king|SpaceAfter=No"),
    ("6", ".", "_"),
]


def select_rows(states, offsets, line, words, pool, start=0):
    """Pool the states of the tokens that overlap each word, by the tokenizer's own offsets."""
    rows, end = [], 0
    for word in words:
        first = line.index(word, end)
        end = first + len(word)
        mask = [left < start + end and right > start + first for left, right in offsets]
        rows.append(pool(states[torch.tensor(mask)]))
    return rows


def assert_rows(actual, expected):
    np.testing.assert_allclose(actual, torch.stack(expected), rtol=1e-4, atol=2e-4)


@pytest.mark.network(T5, GPT2)
@torch.no_grad()
@pytest.mark.parametrize(
    ("name", "prefix"),
    [(T5, "translate English to French: "), (GPT2, ""), (GPT2, "English: "), ("bert", "")],
)
def test_states_equal_those_of_the_unmodified_line(name, prefix, tmp_path):
    if name == "bert":
        save_bert(name := tmp_path)
    tokenizer, network = hf.AutoTokenizer.from_pretrained(name), hf.AutoModel.from_pretrained(name)
    stack = network.get_encoder() if network.config.is_encoder_decoder else network
    expected = []
    for line, words in zip(ENGLISH, ENGLISH_WORDS, strict=True):
        encoding = tokenizer(prefix + line, return_offsets_mapping=True)
        states = stack(input_ids=torch.tensor([encoding.input_ids])).last_hidden_state[0]
        expected += select_rows(
            states,
            encoding.offset_mapping,
            line,
            words.split("|"),
            lambda rows: rows[-1],
            len(prefix),
        )
    dump = ms.load(f"hf:{name}", prefix=prefix).dump(ENGLISH)
    assert dump.words[:7] == ["He", "doesn", "'t", "know", "their", "names", ","]
    assert_rows(dump[dump.layer_names[-1]], expected)


@pytest.mark.slow
@torch.no_grad()
@pytest.mark.parametrize("architecture", LANGUAGES)
def test_both_sides_are_read_as_written_with_or_without_tokenizer_offsets(architecture, tmp_path):
    save_translator(architecture, directory := tmp_path / architecture)
    tokenizer = hf.AutoTokenizer.from_pretrained(directory, **LANGUAGES[architecture])
    network = hf.AutoModelForSeq2SeqLM.from_pretrained(directory).eval()
    source, target = "L'ordre (enfin) est clos, ici.", "L'ordine, dunque, è chiuso."
    inputs = tokenizer(source, text_target=target, return_tensors="pt")
    output = network(**inputs, output_hidden_states=True)
    model = ms.load(f"hf:{directory}", source_lang="fr", target_lang="it")
    for dump, line, ids, states in zip(
        model.dump_pair([source], [target]),
        (source, target),
        (inputs.input_ids[0], inputs.labels[0]),
        (output.encoder_last_hidden_state[0], output.decoder_hidden_states[-1][0]),
        strict=True,
    ):
        tokens = tokenizer.convert_ids_to_tokens(ids)
        special_tokens = {*tokenizer.all_special_tokens, "__fr__", "__it__"}
        surfaces = ["" if token in special_tokens else token.strip("▁") for token in tokens]
        assert "".join(surfaces) == "".join(dump.words) == line.replace(" ", "")
        token_ends, word_ends = (np.cumsum(list(map(len, side))) for side in (surfaces, dump.words))
        assert len(dump.words) > len(line.split())
        assert_rows(dump[dump.layer_names[-1]], list(states[token_ends.searchsorted(word_ends)]))


@pytest.mark.network(GPT2)
@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        (["# text_en = The friend", "# text = L’ami  du roi."], "L’ami  du roi."),
        ([], "L'ami du roi."),
        (["# text = Another sentence."], "L'ami du roi."),
    ],
)
def test_conllu_is_read_with_its_own_spacing(comments, expected, tmp_path):
    path = write_text_file(tmp_path / "text.conllu", build_conllu(comments, FRENCH_ROWS) * 2)
    assert list(read_written_sentences(path)) == [expected] * 2
    model = ms.load(f"hf:{GPT2}", source_lang="fr")
    treebank_dump, raw_dump = model.dump(path), model.dump([expected] * 2)
    assert treebank_dump.words == raw_dump.words == ["L'", "ami", "du", "roi", "."] * 2
    np.testing.assert_array_equal(treebank_dump["decoder.6"], raw_dump["decoder.6"])


@pytest.mark.network(T5)
def test_conllu_from_a_pipe_is_translated_as_its_raw_text():
    read_end, write_end = os.pipe()
    os.write(write_end, "\n".join(build_conllu([], FRENCH_ROWS)).encode())
    os.close(write_end)
    model = ms.load(f"hf:{T5}", prefix="translate French to German: ")
    assert model.translate(f"/dev/fd/{read_end}") == model.translate(["L'ami du roi."])
    os.close(read_end)


@pytest.mark.slow
def test_a_sentencepiece_checkpoint_of_raw_text_reads_the_line_as_written(data_bin, tmp_path):
    checkpoint = train_stock_models({"lstm": ARCHITECTURES["lstm"]}, data_bin, tmp_path)["lstm"]
    line, file = "A b’a, (ab).", io.BytesIO()
    options = {"vocab_size": 12, "hard_vocab_limit": False, "model_type": "char", "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter([line]), model_writer=file, **options)
    data = shutil.copytree(data_bin, tmp_path / "bin")
    (data / "sentencepiece.bpe.model").write_bytes(file.getvalue())
    subwords = SentencePieceProcessor(model_proto=file.getvalue()).encode(line, out_type=str)
    symbols = [*dict.fromkeys(subwords), "▁.", "▁x", "▁y", "▁z"][
        : len(read_file_lines(data / "dict.fr.txt"))
    ]
    write_text_file(data / "dict.fr.txt", [f"{symbol} 1" for symbol in symbols])
    network, task = load_fairseq_model(checkpoint, data=str(data))
    ids = torch.tensor([[*map(task.src_dict.index, subwords), task.src_dict.eos()]])
    states = network.encoder(ids, torch.tensor([ids.size(1)]))[0][:, 0].detach()
    dump = ms.load(checkpoint, data=data).dump([line])
    assert dump.words == ["A", "b'", "a", ",", "(", "ab", ")", "."]
    assert_rows(dump["encoder.2"], list(states[[1, 4, 5, 6, 8, 10, 11, 12]]))


@pytest.mark.parametrize("suffix", [",", ""])
def test_a_dictionary_with_attached_commas_is_detected_as_raw_text(suffix):
    dictionary = Dictionary()
    for symbol in ["ami", ",", *(f"mot{letter}{suffix}" for letter in "abcdefgh")]:
        dictionary.add_symbol(symbol)
    encoder = DictionaryEncoder(dictionary, WordIndex(dictionary, ()), "fr", [])
    assert encoder.reads_raw_text == bool(suffix)
    expected = (6, 4), [(0, 4 + len(suffix)), (5 + len(suffix), 8 + len(suffix))]
    assert encoder.encode_with_offsets([f"mota{suffix} ami"]) == [expected]


def test_token_ranges_include_shared_tokens_and_word_start_markers():
    line = "(a).  b"
    word_spans = locate_segments(line, ["(", "a", ")", ".", "b"])
    token_spans = locate_segments(line, ["", "(", "a", ").", "", "b"])
    assert find_token_ranges(word_spans, token_spans) == [(0, 2), (2, 3), (3, 4), (3, 4), (4, 6)]


def test_segments_are_located_despite_dropped_and_replaced_characters():
    assert locate_segments("a\ufffdb c ☃ d", ["ab", "c", "?", "d"]) == [
        (0, 3),
        (4, 5),
        (6, 7),
        (8, 9),
    ]
