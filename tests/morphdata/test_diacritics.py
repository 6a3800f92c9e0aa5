"""A lexicon with vowel or stress marks, on text with and without them."""

import pytest

from morphdata.annotation import Lexicon
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.files.text import split_words
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigm_builder import compile_paradigms
from tests.helpers.commands import write_text_file

ARABIC = "كِتَاب كِتَابٌ SG|قَلَم أَقْلَامٌ PL|أَسَد أَسَدٌ SG|أَسَد أُسُدٌ PL"
RUSSIAN = "рука руки́ SG|рука ру́ки PL|рука руко́й SG|бой бо́й SG|бой бои́ PL|нёбо нёбо SG"
LATIN = "rosa rosārum PL|manus manus SG|manus manūs PL"


def write_lexicon(tmp_path, rows):
    cells = (row.split() for row in rows.split("|"))
    return write_text_file(
        tmp_path / "lexicon", [f"{lemma}\t{form}\tN;{tag}" for lemma, form, tag in cells]
    )


@pytest.mark.parametrize(
    ("rows", "text", "expected"),
    [
        (ARABIC, "كتاب أقلام أسد اقلام", "singular plural - -"),
        (ARABIC, "أَسَدٌ أُسُد كتابٌ كُتّاب", "singular plural singular -"),
        ("ספר סֵפֶר SG|ספר סְפָרִים PL", "ספר ספרים", "singular plural"),
        (RUSSIAN, "Рукой руки бой бои небо нёбо", "singular - singular plural - singular"),
        (RUSSIAN, "руки́ ру́ки", "singular plural"),
        ("рука рукой SG", "руко́й", "singular"),
        ("ѓавол ѓавол SG|сѐ сѐ SG|вода водѝ PL", "гавол се води", "- - plural"),
        (LATIN, "rosarum manus", "plural -"),
        (LATIN, "rosārum manus manūs", "plural singular plural"),
        ("ūdra ū́dra SG|ranka rankàs PL", "ūdra rankas udra", "singular plural -"),
        (
            "ráca ráci DU|fíga fíge PL|kúra kúra SG",
            "raci fige kura",
            "Dual plural singular",
        ),
        ("papá papá SG|papa papas PL|inglés inglés SG", "papa papas ingles", "- plural -"),
        ("mãe mãe SG|pais pais PL|país país SG", "pais mae", "plural -"),
        ("Mutter Mutter SG|Mutter Mütter PL", "Mutter", "singular"),
        ("māja māja SG|kāzas kāzas PL|kaza kazas SG", "kazas māja", "singular singular"),
        (
            "kır kır SG|kir kir PL|ırmak ırmak SG",
            "KIR KİR ırmak İrmak",
            "singular plural singular -",
        ),
    ],
)
def test_marks_are_ignored_only_where_spelling_omits_them(tmp_path, rows, text, expected):
    builder = CorpusBuilder()
    builder.add_sentence(split_words(text))
    labels = Lexicon(write_lexicon(tmp_path, rows)).label_tokens(builder.build(), "number")
    assert " ".join(labels.classes[code] if code >= 0 else "-" for code in labels.codes) == expected


@pytest.mark.parametrize(
    ("rows", "text", "expected_form", "absent_form"),
    [
        (RUSSIAN, "руки рукой", "рукой", "руко́й"),
        (RUSSIAN, "руки́ руко́й", "руко́й", "рукой"),
        (LATIN, "rosarum", "rosarum", "rosārum"),
        ("papá papá SG|papá papás PL", "papa papas", "papás", "papas"),
    ],
)
def test_compiled_paradigms_use_the_text_spelling(tmp_path, rows, text, expected_form, absent_form):
    entries = LexiconIndex(write_lexicon(tmp_path, rows)).iter_entries()
    lexicon = compile_paradigms(entries, dict.fromkeys(text.split(), 5))
    forms = {form for record in lexicon.records for form in record.split("\t")[2:]}
    assert expected_form in forms and absent_form not in forms


def test_entries_match_types_without_optional_marks(tmp_path):
    entries = LexiconIndex(write_lexicon(tmp_path, RUSSIAN)).iter_entries({"рукой", "небо"})
    assert [entry.form for entry in entries] == ["рукой"]
