"""Translation files are read as segments, and an edit changes only its own bytes."""

import gzip
import re

import pytest

from morphdata.errors import InputError
from morphdata.segments.editing import EditedText
from morphdata.segments.formats import read_document
from morphdata.segments.masking import ProtectedTerms, mask_text

PO = r"""# Un commentaire.
msgid ""
msgstr "Content-Type: text/plain; charset=ENCODING\n"

#, fuzzy
#| msgid "un"
msgctxt "menu"
msgid "a \"window\""
msgstr ""
"été\n\"u"
"n\"  fenêtre"

msgid "%d page"
msgid_plural "%d pages"
msgstr[0] "%d page"
msgstr[1]   "un pages"

#~ msgid "a"
#~ msgstr "un"
"""
XLIFF_1 = """<?xml version='1.0' encoding='ENCODING'?>
<!-- un --><xliff version="1.2"><file target-language="fr-CA"><body><group>
<trans-unit id='é'><source>a &amp; b</source>
<target >&#233;t&#xE9; &amp;
<g id="1">un</g><x id="2"/><ph>un</ph><mrk mtype="protected">un</mrk><![CDATA[<un &]]></target>
<alt-trans><target>un</target></alt-trans></trans-unit></group>
<group translate="no"><trans-unit id="2"><source>a</source><target>un</target></trans-unit></group>
</body></file>
<file target-language="es"><body><trans-unit id="3"><target>un</target></trans-unit></body></file>
</xliff>"""
XLIFF_2 = """<?xml version="1.0" encoding="ENCODING"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" trgLang="fr"><file id="f"><unit id="u">
<segment id="s"><source>a</source><target><pc id="1">un</pc> é<sm id="m" translate="no"/>un<em
startRef="m"/></target></segment><ignorable><target>un</target></ignorable></unit></file></xliff>"""
TMX = """<?xml version="1.0" encoding="ENCODING"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header srclang="EN-us"/><body><tu tuid="7">
<tuv xml:lang="es"><seg>un</seg></tuv><tuv xml:lang="en-US"><seg>a</seg></tuv>
<tuv xml:lang="FR"><seg><bpt i="1">&lt;un></bpt>un été&nbsp;</seg></tuv></tu></body></tmx>"""
JSON_LINES = r"""{"id":1, "x": {"target": "un"},"target" : "\ud83d\ude00 \u00e9\nun", "source": "a"}

{"source": "b", "target": null}
"""
TSV = 'note\tTarget\tsource\tid\nun\t"un" é\ta\t4\n'
# The content, its segments' ids, sources and texts, and the bytes that `un` to `une` replaces.
CASES = {
    "a.po": (
        PO,
        [
            ('menu|a "window"', 'a "window"', 'été\n"un"  fenêtre'),
            ("%d page[0]", "%d page", "%d page"),
            ("%d page[1]", "%d pages", "un pages"),
        ],
        {'"n\\"': '"ne\\"', "un pages": "une pages"},
    ),
    "a.xlf": (
        XLIFF_1,
        [("é", "a & b", "été &\n<g>un<g>{x}{x}{x}<un &")],
        {"un</g>": "une</g>", "<un &": "<une &"},
    ),
    "a.xliff": (XLIFF_2, [("u/s", "a", "<g>un<g> é{x}<g>")], {"un</pc>": "une</pc>"}),
    "a.tmx": (TMX, [("7", "a", "<g>un été{x}")], {"un été": "une été"}),
    "a.jsonl": (JSON_LINES, [("1", "a", "😀 é\nun"), (None, "b", "")], {r"\nun": r"\nune"}),
    "a.tsv": (TSV, [("4", "a", '"un" é')], {'"un"': '"une"'}),
}
ENCODINGS = [(name, "utf-8") for name in CASES]
ENCODINGS += [("a.po", "iso-8859-1"), ("a.xlf", "iso-8859-1"), ("a.tmx", "utf-16")]


def read_content(tmp_path, name, data, file_format=None):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_document(tmp_path / name, file_format, "fr")


def replace_word(document, before, after):
    runs = []
    for segment in document.segments:
        edited = EditedText(segment.text)
        edited.apply_edits((*item.span(), after) for item in re.finditer(before, segment.text))
        replacements = edited.get_replacements().items()
        runs += [segment.get_run(index)._replace(text=text) for index, text in replacements]
    return document.render(runs)


@pytest.mark.parametrize("is_windows", [False, True])
@pytest.mark.parametrize(("name", "encoding"), ENCODINGS)
def test_only_the_edited_bytes_change(tmp_path, name, encoding, is_windows):
    def encode_content(text):
        prefix = "\ufeff" * (is_windows and encoding == "utf-8")
        text = text.replace("ENCODING", encoding).replace("\n", "\r\n" if is_windows else "\n")
        return (prefix + text).encode(encoding)

    content, segments, replacements = CASES[name]
    document = read_content(tmp_path, name, encode_content(content))
    assert [(item.id, item.source, item.text) for item in document.segments] == segments
    assert document.render([]) == encode_content(content)
    for before, after in replacements.items():
        content = content.replace(before, after)
    assert replace_word(document, r"\bun\b", "une") == encode_content(content)


def test_new_characters_are_escaped_for_the_file(tmp_path):
    xliff = read_content(tmp_path, "a.xlf", XLIFF_2.replace("ENCODING", "latin1").encode("latin1"))
    assert b">&#339;&amp;</pc>" in replace_word(xliff, "un", "œ&")
    assert rb"\n\u0153" in replace_word(read_content(tmp_path, "a.jsonl", JSON_LINES), "un", "œ")
    po = read_content(tmp_path, "a.po", PO.replace("ENCODING", "latin1").encode("latin1"))
    with pytest.raises(InputError, match="line 10: latin1 cannot encode 'œ'"):
        replace_word(po, "un", "œ")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b"\n\nmsgid "c\nmsgstr "d"\n', "line 4: invalid PO"),
        ("a.po", 'msgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr "d"e"\n', "line 5: invalid PO"),
        ("a.po", 'msgid "a"\nmsgstr "b"\n\n#: a\nmsgid "c"\n', "line 4: invalid PO"),
        ("a.po", b'msgid "a"\nmsgstr "\xe9"\n', "line 2: invalid UTF-8"),
        ("a.xlf", "<xliff>\n<file>\n</xliff>", "line 3: invalid XML: mismatched tag"),
        ("a.xlf", "\n<html/>", "line 2: the root element is <html>"),
        ("a.tmx", TMX.replace("FR", "de").replace("ENCODING", "utf-8"), "in de, en-US, es; exp"),
        ("a.jsonl", '{"target": "a"}\n{"target": }', "line 2: invalid JSON"),
        ("a.jsonl", '{"text": "a"}', 'line 1: expected a JSON object with the key "target"'),
        ("a.jsonl", '{"target": 3}', 'line 1: "target" is 3; expected a string'),
        ("a.tsv", "a\tb\n\nc\n", "line 3: has 1 tab-separated columns; expected 2"),
        ("a.tsv", "id\ten\tes\n1\ta\tb\n", "line 1: has the header .* source and target"),
        ("a.json", "[]", ".json is not a supported format"),
    ],
)
def test_a_malformed_file_is_rejected_with_its_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, name, content)


def test_entities_are_neither_read_nor_expanded(tmp_path):
    (dtd := tmp_path / "local.dtd").write_text('<!ENTITY nbsp "expanded">')
    content = TMX.replace("ENCODING", "utf-8")
    document = read_content(tmp_path, "a.tmx", content.replace("tmx14.dtd", str(dtd)))
    assert document.segments[0].text == "<g>un été{x}"
    for definition in ('"expanded"', f'SYSTEM "{dtd}"'):
        declared = content.replace('SYSTEM "tmx14.dtd"', f"[<!ENTITY nbsp {definition}>]")
        with pytest.raises(InputError, match="line 2: declares the XML entity 'nbsp'"):
            read_content(tmp_path, "a.tmx", declared)


def test_the_format_follows_the_option_then_the_suffix_then_the_content(tmp_path):
    assert read_content(tmp_path, "a.tsv", "a\tb", "text") is None
    assert read_content(tmp_path, "a.txt", "a\tb") is None
    compressed = gzip.compress(b"Translation\tTraduction")
    assert read_content(tmp_path, "a.TSV.gz", compressed).segments[0].text == "Traduction"
    for content in (PO, XLIFF_1, TMX, JSON_LINES):
        assert read_content(tmp_path, "a", content.replace("ENCODING", "utf-8")).segments
    with pytest.raises(InputError, match="format cannot be 'csv'"):
        read_content(tmp_path, "a", "", "csv")


def test_successive_edits_are_traced_to_the_input():
    edited = EditedText("tu vois le école")
    edited.apply_edits([(8, 11, "l'")])
    edited.apply_edits([(0, 2, "vous"), (3, 7, "voyez")])
    assert (edited.text, edited.get_origin(13)) == ("vous voyez l'école", 11)
    replacements = edited.get_replacements()
    characters = (replacements.get(*item) for item in enumerate(edited.original))
    assert "".join(characters) == edited.text


def test_masking_keeps_offsets_and_turns_branches_into_sentences():
    text = "Voir {n, plural, one {# **pa&ge** de %1$s} other {# pages}}."
    masked = mask_text(text).text
    assert len(masked) == len(text)
    assert " ".join(masked.split()) == "Voir # page de {xx}. # pages."


def test_terms_match_whole_words_in_any_case_and_spacing():
    text = "l’ÉCOLE  <b>libre</b>, l'écoles libre"
    spans = ProtectedTerms(["l'école libre", ""]).find_spans(text)
    assert [text[start:end] for start, end, _ in spans] == ["l’ÉCOLE  <b>libre"]
