"""Reading, normalizing and tokenizing text."""

import gzip
import re

import numpy as np
import pytest
import sacremoses
from fairseq.data import Dictionary
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins import dictionaries
from morphdata.corpus.parallel import LanguageFile, read_parallel
from morphdata.errors import InputError
from morphdata.files.text import casefold_word, normalize_text, read_lines, split_words, to_text
from morphdata.tokenization.moses import MosesTokenizer
from morphdata.tokenization.spans import SpanTokenizer
from morphdata.tokenization.tokens import is_raw_text
from tests.helpers.commands import SAMPLE_DIRECTORY

UNNORMALIZED_TEXT = st.text(
    "aé e\u0301'’‘ʼ\u2010\u2011\u00a0\u00ad\u200b\u200e\u2060\ufeff\u2028\u0085"
)


def test_only_a_newline_ends_a_line(tmp_path):
    (tmp_path / "a").write_bytes("\ufeffa\u2028b\x85c\x0cd\r\n\nlast".encode())
    assert list(read_lines(tmp_path / "a")) == ["a\u2028b\x85c\x0cd", "", "last"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"one\rtwo\rthree\r", "carriage returns alone"),
        (("ok\na" + "\u0301\u00ad\u0323" * 300_000).encode(), "line 2: has over 100 combining"),
        (b"fine\n" * 9000 + b"caf\xe9\n", "line 9001: invalid UTF-8"),
        ("text\n".encode("utf-16"), "line 1: invalid UTF-8"),
        ("text\n".encode("utf-16-le"), "line 1: a NUL byte"),
        (gzip.compress(b"line\n" * 5000)[:-20], "cannot be read"),
    ],
    ids=["CR only", "accents", "Latin-1", "UTF-16", "UTF-16 without BOM", "truncated gzip"],
)
def test_unreadable_files_are_rejected(tmp_path, content, message):
    (tmp_path / "a.fr").write_bytes(content)
    with pytest.raises(InputError, match=f"a.fr.*{message}"):
        list(read_lines(tmp_path / "a.fr"))


@given(UNNORMALIZED_TEXT)
def test_normalization_preserves_word_indices(line):
    words = split_words(line)
    assert len(words) == len([word for word in line.split(" ") if word])
    assert split_words(" ".join(words)) == words


@given(UNNORMALIZED_TEXT)
def test_plugin_normalization_equals_normalize(word):
    assert dictionaries.normalize_word(word) == (normalize_text(word) or word)


def test_a_user_defined_tag_is_an_ordinary_word():
    dictionary = Dictionary()
    user_tag, language_tag = dictionary.add_symbol("<2formal>"), dictionary.add_symbol("<2it>")
    index = dictionaries.WordIndex(dictionary, [language_tag])
    assert [index[word] for word in ("<2formal>", "<2it>", "<pad>")] == [
        user_tag,
        *[dictionary.unk()] * 2,
    ]


def test_word_types_ignore_case_and_ligatures():
    assert {casefold_word(word) for word in ["Œuvre", "OEUVRE", "œuvre"]} == {"oeuvre"}


@pytest.mark.parametrize(
    ("language", "raw", "tokens"),
    [
        (
            "fr",
            "Aujourd’hui, l’e\u0301co\u00adle a-t-il 1,5 & «2»?",
            "Aujourd'hui , l' école a-t-il 1,5 & « 2 » ?",
        ),
        ("fr", "M. Dupont jusqu'à\u00a0l'an 2000.", "M. Dupont jusqu' à l' an 2000 ."),
        ("fr", "L'« ordre » d'11 heures", "L' « ordre » d' 11 heures"),
        ("fra", "aujourd'hui," * 1001, "aujourd'hui , " * 1001),
        ("ita", "dell'80%", "dell' 80 %"),
        ("ru", "столи\u0301ца.", "столи\u0301ца ."),
        ("fi", "EU:hun, 1990:n ja vaa'an: näin.", "EU:hun , 1990:n ja vaa'an : näin ."),
        ("sv", "S:t Eriks 5:e (USA:s)", "S:t Eriks 5:e ( USA:s )"),
        (
            "ca",
            "Col·lecció d'art: porta'm L'OR.",
            "Col·lecció d' art : porta'm L' OR .",
        ),
        ("uk", "Моя сім’я купила 'комп'ютер'.", "Моя сім'я купила ' комп'ютер ' ."),
        ("en", "з'ява col·lecció EU:n a·b a:b", "з'ява col·lecció EU:n a · b a : b"),
        ("tr", "Ankara'da, 2020'de.", "Ankara'da , 2020'de ."),
        ("nl", "'s Avonds: auto's.", "'s Avonds : auto's ."),
        ("el", "Απ' το σπίτι·", "Απ' το σπίτι ·"),
        ("he", 'צה"ל, ג\'ירפה ב"הארץ"', 'צה"ל , ג\'ירפה ב " הארץ "'),
        ("hy", "Ինչո՞ւ եկար։", "Ինչո՞ւ եկար ։"),
        ("hi", "बच्चे घर जाते हैं। राम॥", "बच्चे घर जाते हैं । राम ॥"),
        ("bn", "আমি যাই।", "আমি যাই ।"),
        ("ur", "کیا؟ ہے۔ ۳٫۵،", "کیا ؟ ہے ۔ ۳٫۵ ،"),
        ("ko", "'파일'을 'ls'에", "' 파일 ' 을 ' ls ' 에"),
        ("zh", "你好，世界。", "你好 ， 世界 。"),
        ("en", "한국어 a\ufdd0b", "한국어 a\ufdd0b"),
        ("de", "Wie geht's?", "Wie geht ' s ?"),
        ("th", "ที่บ้าน", "ที่บ้าน"),
        ("it_star", "dell'Unione, un'altra.", "dell' Unione , un' altra ."),
        ("en", "It's a minute' s silence, isn't it?", "It 's a minute 's silence , isn 't it ?"),
    ],
    ids=lambda text: text[:12],
)
def test_moses_tokenization_is_idempotent(language, raw, tokens):
    tokenizer = MosesTokenizer(language)
    assert tokenizer.split_line(raw) == tokenizer.split_line(tokens) == tokens.split()


@pytest.mark.parametrize("language", ["fr", "it", "en"])
def test_tokens_equal_sacremoses_output(language):
    tokenizer, moses = MosesTokenizer(language), sacremoses.MosesTokenizer(language)
    lines = [
        normalize_text(line)
        for line in list(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"))[:600]
    ]
    # The two differ on purpose where an apostrophe touches a space, and on `aujourd'hui`.
    lines = [line for line in lines if not re.search(r"'[\W\d]| '|ujourd'", f" {line} ")]
    assert len(lines) > 400
    expected = [moses.tokenize(line, escape=False) for line in lines]
    assert list(tokenizer(lines).words.iter_word_lists()) == expected


@pytest.mark.parametrize(
    "raw", ["बच्चे घर जाते हैं।", "बच्चे घर जाते हैं.", "کیا ہے؟", "你好，世界。", "Oui, là."]
)
def test_raw_text_is_recognized_in_any_script(raw):
    assert is_raw_text([raw]) and not is_raw_text([MosesTokenizer("hi").tokenize_line(raw)])


def test_a_carriage_return_inside_a_line_is_a_space(tmp_path):
    (tmp_path / "a").write_bytes(b"Il monte.\rIl baisse.\nRien.\n")
    assert list(read_lines(tmp_path / "a")) == ["Il monte. Il baisse.", "Rien."]
    assert list(read_lines(to_text(["a\rb", "c"], "text"))) == ["a b", "c"]


def test_conllu_is_read_as_its_sentences(tmp_path):
    rows = ["# text = Du riz", "1-2|Du|_|_", "1|De|de|ADP", "2|le|le|DET", "3|riz|riz|NOUN", ""]
    text = "".join(row.replace("|", "\t") + "\t_" * 6 * ("|" in row) + "\n" for row in rows)
    (tmp_path / "a.txt").write_text(text * 2)
    assert list(read_parallel([tmp_path / "a.txt"])) == [("Du riz",)] * 2


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("text.fr.raw", "fr"),
        ("text.fr-en.fr.clean.gz", "fr"),
        ("text.ewe", "ewe"),
        ("text.it_star", "it_star"),
        ("text.fr.new", None),
        ("text.fr.bak", None),
        ("text.fr-it.bak", None),
        ("text.eng-deu.deu", "deu"),
        ("text.v7.deu", "deu"),
        ("train.src", None),
        ("text.sentences", None),
    ],
)
def test_a_language_suffix_is_parsed_unless_ambiguous(name, language):
    if language:
        assert LanguageFile.parse(name).language == language
    else:
        with pytest.raises(InputError, match="write LANGUAGE="):
            LanguageFile.parse(name)


@pytest.mark.parametrize("raw", ["Fed raises rates (again)", 'Mayor: "We stay"', "Back to 1999."])
def test_raw_headlines_are_recognized(raw):
    assert is_raw_text([raw]) and not is_raw_text([MosesTokenizer("en").tokenize_line(raw)])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Mr. Smith and Dr. Jones came .", False),
        ("Mr. Smith and Dr. Jones came.", True),
        ("Vous venez ? Oui, demain", True),
        ("Coming? Yes", True),
        ("Prices rose 5%.", True),
        ("DET[le] NOUN_Fem[maison], VERB_Ind_Pres[tomber].", True),
        ("DET[le] NOUN_Fem[maison]", False),
        ("ellos VMIPpn[hablar] ?", False),
    ],
)
def test_abbreviations_and_placeholders_do_not_affect_raw_text_detection(line, expected):
    assert is_raw_text([line]) == expected


@pytest.mark.parametrize(
    ("tokenizer_class", "question"), [(SpanTokenizer, "Avez|-vous"), (MosesTokenizer, "Avez-vous")]
)
def test_every_tokenizer_returns_offsets_into_the_original_text(tokenizer_class, question):
    tokens = tokenizer_class("fr")(["Avez-vous  l’e\u0301cole ?", "", "(Oui)."])
    spans = "|".join(map(tokens.get_original_token, range(len(tokens.starts))))
    assert spans == f"{question}|l’|e\u0301cole|?|(|Oui|)|."
    assert list(tokens.words) == [f"{question.replace('|', ' ')} l' école ?", "", "( Oui ) ."]
    edits = tokens.create_edits(np.array([-3]), ["Non"])
    assert tokens.apply_edits(edits) == ["Avez-vous  l’e\u0301cole ?", "", "(Non)."]
