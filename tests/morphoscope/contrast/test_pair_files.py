"""The readers of pair files and of context files."""

import csv
import gzip
import json
from dataclasses import replace

import pandas
import pytest

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.contrast.pair_context import attach_context
from morphoscope.contrast.pair_files import read_pair_set, read_pairs, write_pairs
from morphoscope.contrast.pair_formats import get_feature
from tests.helpers.commands import write_text_file
from tests.helpers.pair_records import create_contrapro_item

PAIR = ms.Pair(source="a", reference="b", contrastive="c", category="d")
MONOLINGUAL_PAIR = replace(PAIR, source=None)


@pytest.mark.parametrize("source", ['é\u2028"[', None])
def test_json_lines_round_trip_with_bom_and_crlf(tmp_path, source):
    pairs = [replace(PAIR, source=source, distance=distance, frequency=0) for distance in (None, 3)]
    write_pairs(path := tmp_path / "pairs.jsonl", pairs)
    assert read_pairs(path) == read_pairs(map(vars, pairs)) == pairs
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_pairs(path) == pairs


@pytest.mark.parametrize("indent", [None, 2])
def test_lingeval97_yields_one_pair_for_each_error(tmp_path, indent):
    errors = [
        {"type": "np_agreement", "contrastive": "Die Haus", "distance": 1, "frequency": "0"},
        {"type": "compound", "contrastive": "Das Suah"},
    ]
    texts = {"source": "The house", "reference": "Das Haus"}
    content = [texts | {"origin": "x.1", "errors": errors}]
    (path := tmp_path / "set.json").write_text(json.dumps(content, indent=indent))
    expected = [
        ms.Pair(**texts, contrastive="Die Haus", category="np_agreement", distance=1, frequency=0),
        ms.Pair(**texts, contrastive="Das Suah", category="compound"),
    ]
    assert read_pair_set(path) == (expected, "per token")
    converted = [replace(PAIR, category="polarity_particle_nicht_del")]
    assert read_pair_set(converted).convention == "per token"


@pytest.mark.parametrize("name", ["geneval-sentences-{}-dev.en_de.{}", "{}.en-de.{}.gz"])
def test_mt_geneval_is_read_from_any_file_without_markup(tmp_path, name):
    texts = {("feminine", "en"): "<F>she</F> <b>", ("masculine", "en"): "he <b>"}
    texts |= {("feminine", "de"): "<F>sie</F>, <F>die</F>", ("masculine", "de"): "<M>er</M>, der"}
    paths = [tmp_path / name.format(*key) for key in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    for path in paths:
        assert [tuple(vars(pair).values())[:4] for pair in read_pairs(path)] == [
            ("she <b>", "sie, die", "er, der", "feminine gender"),
            ("he <b>", "er, der", "sie, die", "masculine gender"),
        ]
    paths[3].unlink()
    with pytest.raises(ms.InputError, match=r"masculine.*cannot be read"):
        read_pairs(paths[0])


def test_blimp_directory_is_grouped_by_phenomenon_and_paradigm(tmp_path):
    phenomena = {"anaphor_gender_agreement": "anaphor_agreement", "animate_subject": "s-selection"}
    texts = {"sentence_good": "Kettles leak.", "sentence_bad": "Kettles leaks."}
    for paradigm, phenomenon in phenomena.items():
        record = texts | {"linguistics_term": phenomenon, "UID": paradigm, "pairID": "0"}
        write_text_file(tmp_path / f"{paradigm}.jsonl", [json.dumps(record)])
    (tmp_path / "._animate_subject.jsonl").write_bytes(b"\0")
    pairs, convention = read_pair_set(tmp_path)
    assert convention == "summed"
    assert [(pair.category, pair.subcategory, get_feature(pair)) for pair in pairs] == [
        ("anaphor_agreement", "anaphor_gender_agreement", "gender"),
        ("argument_structure", "animate_subject", "argument_structure"),
    ]
    assert {(pair.source, pair.reference, pair.contrastive) for pair in pairs} == {
        (None, *texts.values())
    }


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_multiblimp_table_keeps_quotes_and_unsigned_distances(tmp_path, delimiter):
    record = {"sen": '"Ja", sagt er.', "child": "er", "head": "sagt", "distance": -1}
    record |= {"metadata": "x" * 200_000, "swap_head": "sagen", "wrong_sen": '"Ja", sagen er.'}
    frame = pandas.DataFrame([record | {"phenomenon": "SV-#", "lang": "deu"}])
    (tmp_path / "deu").mkdir()
    frame.to_csv(path := tmp_path / "deu/data.tsv", sep=delimiter, index=False)
    expected = ms.Pair(
        reference='"Ja", sagt er.',
        contrastive='"Ja", sagen er.',
        category="SV-#",
        language="deu",
        distance=1,
        word="sagt",
        changed="sagen",
        controller="er",
    )
    for data in (path, path.parent, tmp_path, frame):
        assert read_pairs(data) == [expected]
    assert get_feature(expected) == "number"


@pytest.mark.parametrize("row", ['"Ja", sagt er.\tb', "a\tb\tc", '"a\tb'])
def test_malformed_table_row_is_rejected_with_its_line(tmp_path, row):
    path = write_text_file(tmp_path / "data.tsv", ["Sen\tWRONG_SEN", "a\tb", row, "c\td"])
    with pytest.raises(ms.InputError, match="line 3: is not a valid table row"):
        read_pairs(path)


def test_contrapro_pairs_share_an_item_and_its_published_groups():
    pairs, convention = read_pair_set([create_contrapro_item(0), create_contrapro_item(1, "Es")])
    assert convention == "summed"
    assert [(pair.item, pair.category, pair.changed) for pair in pairs] == [
        (1, "it:sie", "er"),
        (1, "it:sie", "es"),
        (2, "it:es", "er"),
        (2, "it:es", "sie"),
    ]
    assert [(pair.antecedent_distance, pair.antecedent_location) for pair in pairs[::2]] == [
        (0, "intrasegmental"),
        (1, "external"),
    ]
    assert get_feature(pairs[0]) == "gender"
    assert read_pairs(pandas.DataFrame(pairs)) == pairs
    with pytest.raises(ms.InputError, match="`item` 1 has another `source`"):
        read_pairs([pairs[0], replace(pairs[2], item=1)])


def attach_lines(source_lines, target_lines=None, any_text=True):
    pairs = read_pairs([create_contrapro_item(distance) for distance in range(3)])
    texts = Lines(source_lines, "source"), Lines(target_lines or source_lines, "target")
    return attach_context(pairs, *texts, any_text=any_text)


@pytest.mark.parametrize("copy_count", [3, 1], ids=["default", "no-contrastives"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_context_files_of_both_layouts_align_with_items(size, copy_count):
    blocks = [block[-size:] for block in (["", "", ""], ["", "a", "b"], ["c", "d", "e"])]
    lines = [line for block in blocks for line in block * copy_count]
    pairs, actual_size = attach_lines(lines, [line.upper() for line in lines])
    expected = [" ".join(block).strip() or None for block in blocks for _ in range(2)]
    assert actual_size == size
    assert [pair.source_context for pair in pairs] == expected
    assert [pair.target_context for pair in pairs] == [text and text.upper() for text in expected]


@pytest.mark.parametrize(
    ("source_lines", "target_lines", "message"),
    [
        ("aaabbbcc", None, r"has 8 lines; expected a multiple of 9 .* or of 3"),
        ("aabbbcccd", None, "not aligned with the pairs: the context of item 1"),
        ("aaabbbccc", "abcdef", "target: has 2 context sentences for each item, but source has 1"),
        ([f"It is {index}." for index in range(3)], "abc", "contains the pairs' own `source`"),
    ],
)
def test_misaligned_context_is_rejected(source_lines, target_lines, message):
    with pytest.raises(ms.InputError, match=message):
        attach_lines(list(source_lines), target_lines and list(target_lines))


def test_context_files_of_swapped_languages_are_rejected():
    english = "The children in this house have been asleep for {} hours, and they will wake soon."
    german = "Die Kinder in diesem Haus schlafen seit {} Stunden, und sie werden bald aufwachen."
    pairs = [
        replace(PAIR, source=english.format(index), reference=german.format(index))
        for index in range(20)
    ]
    contexts = [
        Lines([text.format(index) for index in range(20, 40)], "context")
        for text in (english, german)
    ]
    assert attach_context(pairs, *contexts, any_text=False)[1] == 1
    with pytest.raises(ms.InputError, match="is in German, but `source` is in English"):
        attach_context(pairs, *reversed(contexts), any_text=False)
    with pytest.raises(ms.InputError, match="cannot be used with monolingual pairs"):
        attach_context([MONOLINGUAL_PAIR], *contexts, any_text=False)


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("The house is red.", "is not JSON"),
        ('{"source": "a", "reference": "b", "category": "d"}', ".* `contrastive`"),
        (json.dumps(vars(PAIR) | {"distance": "far"}), "distance cannot be"),
        ("3", "a pair must be an object"),
        (json.dumps(vars(MONOLINGUAL_PAIR)), ".* no text for `source`.* separate files"),
        (json.dumps(vars(MONOLINGUAL_PAIR) | {"src": "a"}), ".* the key `src` and no `source`"),
        ('{"sentence_bad": "a"}', ".* no text for `sentence_good`"),
        (json.dumps(vars(PAIR) | {"reference": "b\0"}), "`reference` contains a NUL"),
        (json.dumps(create_contrapro_item(0) | {"errors": []}), "`errors` is empty"),
    ],
)
def test_invalid_record_is_rejected_with_its_line(tmp_path, second_line, message):
    with pytest.raises(ms.InputError, match=f"line 2: {message}"):
        read_pairs(write_text_file(tmp_path / "pairs.jsonl", [json.dumps(vars(PAIR)), second_line]))


@pytest.mark.parametrize("pair", [PAIR, MONOLINGUAL_PAIR])
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.convert_dtypes().to_dict("records"),
        lambda frame: frame.convert_dtypes().itertuples(),
        lambda frame: [row for _, row in frame.iterrows()],
        lambda frame: [ms.Pair(**row) for row in frame.to_dict("records")],
        lambda frame: json.loads(frame.to_json(orient="records")),
        lambda frame: csv.DictReader(frame.to_csv().splitlines()),
    ],
)
def test_pairs_round_trip_through_pandas(convert, pair):
    pairs = [pair, replace(pair, distance=1, line=7, word="b", frequency=0)]
    actual = read_pairs(convert(pandas.DataFrame(pairs)))
    assert actual == pairs
    assert type(actual[1].distance) is int
    with pytest.raises(ms.InputError, match=r"distance cannot be 1\.5"):
        read_pairs(pandas.DataFrame([vars(pair) | {"distance": 1.5}]))
