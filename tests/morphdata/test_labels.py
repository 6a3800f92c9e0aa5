import re
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphdata.annotation import Lexicon, TaggedLexicon
from morphdata.annotation.conllu_matching import TreebankMatcher
from morphdata.annotation.label_sources import Treebank
from morphdata.annotation.labels import LabelTable, TokenLabels
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.corpus.treebank import (
    TreebankWord,
    is_treebank,
    parse_analysis,
    read_sentences,
    read_treebank,
)
from morphdata.errors import InputError
from morphdata.files.text import read_lines, split_words
from morphdata.lexicon.index import LexiconIndex
from tests.helpers.commands import SAMPLE_DIRECTORY, write_text_file

LEFFF = """
maison nc maison fs|enfant nc enfant s|prix nc prix m|coeurs nc coeur mp|la det le fs|la nc la m
mange v manger PS13s|mange v manger Y2s|mangions v manger I1p|mangions v manger S1p
fut auxEtre être J3s|fut v être J3s|ira v aller F3s|irait v aller C3s|puisse v pouvoir S13s
ferme nc ferme fs|ferme v fermer PS13s|paris nc pari mp|Paris np Paris ms|et coo et
"""
CONLLU = [
    "# text = Du riz à 10 000 euros fut mangé",
    "1-2\tDu\t_\t_\t_\t_\t_\t_\t_\t_",
    "1\tDe\tde\tADP\t_\t_\t3\tcase\t_\t_",
    "2\tle\tle\tDET\t_\tGender=Masc\t3\tdet\t_\t_",
    "3\triz\triz\tNOUN\t_\tGender=Masc|Number=Sing\t0\troot\t_\t_",
    "3.1\tvide\tvide\tADJ\t_\tGender=Fem\t_\t_\t_\t_",
    "4\t10 000\t10 000\tNOUN\t_\tGender=Masc\t3\tdep\t_\t_",
    "5\tfut\têtre\tAUX\t_\tMood=Ind|Tense=Past|VerbForm=Fin\t3\tdep\t_\t_",
    "6\tmangé\tmanger\tVERB\t_\tGender=Masc|Tense=Past|VerbForm=Part\t3\tdep\t_\t_",
]


def get_labels(source, text, feature, *word_classes):
    builder = CorpusBuilder()
    builder.add_sentence(split_words(text))
    labels = source.label_tokens(builder.build(), feature, word_classes)
    return [labels.classes[code] if code >= 0 else None for code in labels.codes]


def create_lexicon(tmp_path, *rows):
    return Lexicon(write_text_file(tmp_path / "lexicon", [row.replace("|", "\t") for row in rows]))


@pytest.fixture
def lefff(tmp_path):
    return create_lexicon(tmp_path, *LEFFF.replace("\n", "|").replace(" ", "\t").split("|"))


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        ("gender", {"Maison": "feminine", "enfant": None, "prix": "masculine", "la": None}),
        ("gender", {"CŒURS": "masculine", "ferme": None, "paris": "masculine", "Paris": None}),
        ("number", {"enfant": "singular", "prix": None, "cœurs": "plural", "inconnu": None}),
        ("tense", {"mange": "present", "mangions": None, "fut": "simple past", "ira": "future"}),
        ("tense", {"irait": None, "puisse": None, "ferme": None, "maison": None}),
    ],
)
def test_lexicon_labels_only_unambiguous_forms(lefff, feature, expected):
    assert get_labels(lefff, " ".join(expected), feature) == list(expected.values())


def test_lexicon_rejects_wrong_column_count(tmp_path):
    with pytest.raises(InputError, match="line 2: expected 4 tab-separated columns"):
        Lexicon(
            write_text_file(tmp_path / "lefff", ["a\tv\tavoir\tP3s", "maison\tfs"])
        ).index.analyze("a")


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_label_table_parses_spreadsheet_exports(tmp_path, delimiter):
    rows = ["", "Word|Gender|", '"chat"|m|', '"|f', "||", "tour|m", "tour|f", "vide||", "Table |f|"]
    table = LabelTable(
        write_text_file(tmp_path / "t", [row.replace("|", delimiter) for row in rows])
    )
    labels = get_labels(table, 'Chat " tour vide table autre', "gender")
    assert labels == ["m", "f", None, None, "f", None]
    with pytest.raises(InputError, match="no feature case; it has: gender"):
        get_labels(table, "chat", "case")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["gender,word", "masc,chat", "Masc.,chien"], "line 3: 'Masc.' and 'masc' look like one"),
        (["word,gender", "1,5,masc"], "line 2: has a field in a column without a header"),
        (["word,gender", "a,1", "b,1.0"], "line 3: '1.0' and '1' look like one"),
        (["chat,masc"], "line 1: the header must name `word`"),
    ],
)
def test_label_table_rejects_malformed_input(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        get_labels(LabelTable(write_text_file(tmp_path / "t", rows)), "chat", "gender")


def test_treebank_labels_surface_words(tmp_path):
    gold, text = Treebank(write_text_file(tmp_path / "a.conllu", CONLLU)), "du riz 10 000 fut mangé"
    assert get_labels(gold, text, "gender") == [None, "masculine", *[None] * 3, "masculine"]
    assert get_labels(gold, text, "gender", "NOUN") == [None, "masculine", *[None] * 4]
    with pytest.raises(InputError, match="no feature gendre; it has: gender, mood, number, pos"):
        get_labels(gold, text, "gendre")
    assert get_labels(gold, text, "tense") == [None, None, None, None, "simple past", None]
    with pytest.raises(InputError, match=r"line 2: expected 'de', as in line 1 .* got 'Du'"):
        get_labels(gold, "de riz 10 000 fut mangé", "gender")


def test_treebank_rejects_truncated_row(tmp_path):
    with pytest.raises(InputError, match="line 10: has 3 tab-separated columns"):
        list(read_treebank(write_text_file(tmp_path / "a.conllu", [*CONLLU, "7\tici\tici"])))


@pytest.mark.parametrize(
    "rows",
    [
        ["casas casa NCFP000", "irá ir VMIF3S0", "y y CC"],
        ["casas|casa|NOUN-F:p", "irá|ir|VER:ind+fut+3+s"],
        ["casa|casas|N;FEM;PL;DAT", "ir|irá|V;IND;FUT;3;SG"],
    ],
)
def test_lexicon_formats_give_equal_labels(tmp_path, rows):
    lexicon = Lexicon(
        write_text_file(tmp_path / "lexicon", [row.replace("|", "\t") for row in rows])
    )
    for feature, expected in {
        "gender": ["feminine", None],
        "tense": [None, "future"],
        "person": [None, "3"],
        "mood": [None, "indicative"],
        "pos": ["NOUN", "VERB"],
    }.items():
        assert get_labels(lexicon, "Casas irá", feature) == expected


def test_conllu_tags_filter_lexicon_analyses(tmp_path, lefff):
    rows = [
        f"{index}\tferme\t_\t{tag}\t_\tGender=Masc\t_\t_\t_\t_"
        for index, tag in ((1, "NOUN"), (2, "VERB"))
    ]
    source = Treebank(write_text_file(tmp_path / "tags", rows), lefff)
    assert get_labels(source, "ferme ferme", "gender") == ["feminine", None]
    assert get_labels(source, "ferme ferme", "tense") == [None, "present"]


def test_token_labels_require_one_label_per_word(tmp_path):
    source = TokenLabels(write_text_file(tmp_path / "labels", ["DT _ NN", ""]))
    assert get_labels(source, "a b c", "pos") == ["DT", None, "NN"]
    with pytest.raises(
        InputError, match=r"line 1: 3 labels for the 4 words .* word 4, 'd', has none"
    ):
        get_labels(source, "a b c d", "pos")


FORMS = st.lists(st.text("aAéœß#'", min_size=1, max_size=3), min_size=1, max_size=8)


@given(st.lists(FORMS, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]), st.integers(1, 3))
def test_conllu_parsing_ignores_newline_style_and_blank_lines(
    tmp_path_factory, sentences, newline, extra_blank_count
):
    rows = [
        [f"{index}\t{form}\t_\tX" + "\t_" * 6 for index, form in enumerate(words, 1)]
        for words in sentences
    ]
    path = tmp_path_factory.getbasetemp() / "conllu"
    path.write_bytes(
        (newline * (1 + extra_blank_count))
        .join(newline.join(["# c", *lines]) for lines in rows)
        .encode("utf-8-sig")
    )
    assert [
        [word.form for word in sentence.surface] for sentence in read_treebank(path)
    ] == sentences


@pytest.mark.parametrize("missing", ["NA", "#N/A", "nan", "NULL", "None", "-", "?"])
def test_null_values_are_unlabelled(tmp_path, missing):
    table = LabelTable(write_text_file(tmp_path / "t", ["word,x", "a,m", f"b,{missing}"]))
    tokens = TokenLabels(write_text_file(tmp_path / "l", [f"m {missing}"]))
    assert get_labels(table, "a b", "x") == get_labels(tokens, "a b", "x") == ["m", None]


def test_token_labels_accept_symbols_and_reject_spelling_variants(tmp_path):
    assert get_labels(TokenLabels(write_text_file(tmp_path / "l", ["+ -"])), "a b", "x") == [
        "+",
        "-",
    ]
    with pytest.raises(InputError, match="line 1: 'masc' and 'Masc' look like one x"):
        get_labels(TokenLabels(write_text_file(tmp_path / "l", ["Masc masc"])), "a b", "x")


@pytest.mark.parametrize(
    ("row", "features"),
    [
        ("Hundes|Hund|NCGMS0", "case=Gen gender=Masc number=Sing"),
        ("Katzen|Katze|NCNFP0", "case=Nom gender=Fem number=Plur"),
        ("ging|gehen|VVIS3S", "mood=Ind number=Sing person=3 tense=Past verbform=Fin"),
        ("столе|стол|NCOSMI0000", "case=Loc gender=Masc number=Sing"),
        ("стол|столе|N;ESS;SG", "case=Loc number=Sing"),
        ("talo|talona|N;ESS;SG", "case=Ess number=Sing"),
        ("Haus|Haus|N;NOM/ACC;SG", "case=Acc,Nom number=Sing"),
        ("Haus|Hauses|N;GEN(SG;NEUT)", "case=Gen gender=Neut number=Sing"),
        ("ev|evlerim|N;NOM(PL;PSS(1,SG))", "case=Nom number=Plur"),
        ("ir|va|V;IND;PRS;NOM(3,SG)", "mood=Ind number=Sing person=3 tense=Pres verbform=Fin"),
        ("ir|va|V;IND;PRS;3;SG|v-a", "mood=Ind number=Sing person=3 tense=Pres verbform=Fin"),
        ("мыть|мыл|V;PST;SG;MASC;IPFV", "gender=Masc mood=Ind number=Sing tense=Past verbform=Fin"),
    ],
)
def test_tags_are_parsed_by_language_specific_conventions(tmp_path, row, features):
    (entry,) = LexiconIndex(
        write_text_file(tmp_path / "lexicon", [row.replace("|", "\t")])
    ).iter_entries()
    assert (
        " ".join(f"{name}={value}" for name, value in sorted(entry.analyses[0].features.items()))
        == features
    )


def test_past_subjunctive_ambiguity_is_format_independent(tmp_path):
    for rows in (
        ["essere|foste|V;IND;PST;2;PL;PFV", "essere|foste|V;SBJV;PST;2;PL"],
        ["foste|essere|VER:ind+past+2+p", "foste|essere|VER:sub+impf+2+p"],
    ):
        assert get_labels(create_lexicon(tmp_path, *rows), "foste", "tense") == [None]
    german = create_lexicon(tmp_path, "sagen|sagte|V;IND;PST;3;SG", "sagen|sagte|V;SBJV;PST;3;SG")
    assert get_labels(german, "sagte", "tense") == ["simple past"]


def test_reflexive_pronoun_is_stripped_from_unimorph_form(tmp_path):
    lexicon = create_lexicon(tmp_path, "arrepentirse|se arrepienten|V;IND;PRS;3;PL")
    assert get_labels(lexicon, "se arrepienten", "person") == [None, "3"]


def test_lexicon_validates_tag_layout_and_encoding(tmp_path):
    with pytest.raises(InputError, match="Ncfsa follow none of FreeLing's layouts"):
        create_lexicon(tmp_path, "hišo|hiša|Ncfsa", "psa|pes|Ncmsg")
    (path := tmp_path / "latin").write_bytes("città\tcittà\tNOUN-F:s\n".encode("latin-1"))
    with pytest.raises(InputError, match="--encoding iso-8859-1"):
        Lexicon(path)
    assert get_labels(Lexicon(path, "iso-8859-1"), "città", "gender") == ["feminine"]


def test_lowercased_text_matches_capitalized_nouns(tmp_path):
    rows = ["Rat|Rat|N;NOM;SG;MASC", "raten|rat|V;IMP;2;SG", "Hund|Hundes|N;GEN;SG;MASC"]
    lexicon = create_lexicon(tmp_path, *rows, "der|des|ART;DEF;GEN;SG;MASC")
    assert get_labels(lexicon, "rat des hundes", "pos") == [None, "DET", "NOUN"]
    assert get_labels(lexicon, "rat des Hundes", "pos") == ["VERB", "DET", "NOUN"]
    assert get_labels(lexicon, "des hundes", "case") == ["Gen", "Gen"]
    assert get_labels(lexicon, "des hundes", "case", "NOUN") == [None, "Gen"]


def test_participle_without_verbform_gets_no_tense(tmp_path):
    words = [("war", "AUX", "Mood=Ind|Person=3|Tense=Past"), ("gesagt", "VERB", "Tense=Past")]
    rows = [
        f"{index}\t{form}\t_\t{tag}\t_\t{features}\t_\t_\t_\t_"
        for index, (form, tag, features) in enumerate(words, 1)
    ]
    gold = Treebank(write_text_file(tmp_path / "a.conllu", rows))
    assert get_labels(gold, "war gesagt", "tense") == ["simple past", None]


def test_lexicon_rejects_text_in_another_language(tmp_path):
    lefff = Lexicon(SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz")
    text = "la casa è bella e il giardino è grande ma una strada nuova passa qui"
    with pytest.raises(InputError, match="seems to be of another language"):
        get_labels(lefff, text, "gender")
    lefff = Lexicon(SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz", any_text=True)
    assert len(get_labels(lefff, text, "gender")) == len(text.split())


def test_language_check_accepts_out_of_vocabulary_terms(tmp_path):
    text = "la commission : octets hachage cryptage compilateur répertoires et débogueur"
    lefff = Lexicon(SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz")
    assert get_labels(lefff, text, "gender")[1] == "feminine"


def test_treebank_detection_accepts_initial_empty_node(tmp_path):
    rows = ["# sent_id = 1", "0.1\t_\t_\tPRON\t_\t_\t_\t_\t1:nsubj\t_"]
    rows += [f"{index}\t{form}" + "\t_" * 8 for index, form in enumerate(["Spí", "."], 1)]
    path = write_text_file(tmp_path / "a.conllu", rows)
    assert is_treebank(path) and list(read_sentences(path)) == ["Spí ."]


def test_script_selects_between_ambiguous_eagles_layouts(tmp_path):
    russian = create_lexicon(tmp_path, "стол|стол|NCNSMI0000", "книгу|книга|NCFSFI0000")
    assert get_labels(russian, "стол книгу", "gender") == ["masculine", "feminine"]
    assert get_labels(russian, "стол книгу", "case") == ["Nom", "Acc"]
    with pytest.raises(InputError, match=r"NCNSMI0000 are ambiguous.*Spanish.*Russian"):
        create_lexicon(tmp_path, "stol|stol|NCNSMI0000", "knigu|kniga|NCFSFI0000")


@pytest.mark.parametrize(
    ("line", "expected_tags"),
    [
        ("De le riz 10 000 fut mangé", "ADP DET NOUN _ _ AUX VERB"),
        ("du riz 10 000 fut mangé", "_ NOUN _ _ AUX VERB"),
        ("Du riz 10000 fut man gé", "_ NOUN _ AUX VERB _"),
    ],
)
def test_matcher_aligns_different_tokenizations(tmp_path, line, expected_tags):
    matcher = TreebankMatcher(write_text_file(tmp_path / "a.conllu", CONLLU), "the text")
    words = matcher.match_lines([[], line.split()])
    assert " ".join(word.analysis.tag for word in words) == expected_tags
    matcher.validate_end()


@pytest.mark.parametrize(
    ("lines", "exact_words", "message"),
    [
        (["Du riz 10000 fut mangé"], True, "line 7: expected '10000', .* got '10'"),
        (["Du riz 10 000 fut"], True, "line 9: expected the end of the sentence, .* got 'mangé'"),
        (["", "Du blé"], False, "does not match line 2 of the text: Du blé"),
        (["Du riz 10 000 fut mangé"] * 2, False, "fewer sentences than the text: none for line 2"),
        ([], False, "line 2: has more sentences than the text"),
    ],
)
def test_matcher_rejects_mismatched_text(tmp_path, lines, exact_words, message):
    path = write_text_file(tmp_path / "a.conllu", CONLLU)
    matcher = TreebankMatcher(path, "the text", exact_words=exact_words)
    with pytest.raises(InputError, match=message):
        list(matcher.match_lines(map(str.split, lines)))
        matcher.validate_end()


@pytest.mark.slow
def test_builtin_tagger_disambiguates_homographs_in_context():
    lines = ["la commission porte la responsabilité .", "la porte est ouverte ."]
    builder = CorpusBuilder()
    for line in [*lines, *islice(read_lines(SAMPLE_DIRECTORY / "europarl.fr.gz"), 1_000)]:
        builder.add_sentence(re.findall(r"\w+'?|\S", line))
    text, lexicon = builder.build(), Lexicon(SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz")

    def get_homograph_labels(source, feature):
        labels = source.label_tokens(text, feature)
        return [labels.classes[code] if code >= 0 else None for code in labels.codes[[2, 7]]]

    assert get_homograph_labels(lexicon, "pos") == [None, None]
    source = TaggedLexicon(lexicon)
    assert get_homograph_labels(source, "pos") == ["VERB", "NOUN"]
    assert get_homograph_labels(source, "tense") == ["present", None]
    assert source.name == "lefff-excerpt.mlex.gz+builtin"


def test_external_tagger_selects_only_the_word_class(lefff, monkeypatch):
    def tag_lines(model, lines):
        assert (model, list(lines)) == ("fr_model", [["ferme", "ferme"]])
        yield [
            TreebankWord("ferme", "_", parse_analysis(tag, "Gender=Masc"))
            for tag in ("VERB", "NOUN")
        ]

    monkeypatch.setattr("morphdata.annotation.tagged_lexicon.tag_lines", tag_lines)
    source = TaggedLexicon(lefff, "fr_model")
    assert get_labels(source, "ferme ferme", "gender") == [None, "feminine"]
