"""The Spanish verb placeholders: detection, conjugation, parsing and escaping."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddag_morph.english_spanish import placeholder
from ddag_morph.english_spanish.conjugation import (
    FINITE,
    get_regular_form,
)
from ddag_morph.english_spanish.placeholder import Placeholder
from ddag_morph.english_spanish.verb_finder import VerbFinder
from ddag_morph.pipeline.simplify import load_scheme, simplify_blocks, simplify_file
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.errors import InputError
from morphdata.files.text import read_lines, to_text
from morphdata.languages.es.enclitics import attach_clitics, detach_clitics
from morphdata.languages.es.function_words import CLITICS
from morphdata.tokenization import placeholders as generic_placeholders
from morphdata.tokenization.moses import MosesTokenizer
from tests.helpers.commands import SAMPLE_DIRECTORY, read_file_lines, write_text_file


@pytest.fixture(scope="module")
def scheme():
    return load_scheme(SAMPLE_DIRECTORY / "apertium-excerpt.tsv.gz", "utf-8")


def simplify_lines(scheme, lines):
    (labeled,) = simplify_blocks(scheme, to_text(lines, "text"), TaggerConfig())
    return labeled


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Espero que apoyen la propuesta", "VMIPpn[Esperar] que VMSPpn[apoyar] la propuesta"),
        ("si tuviera o si tuviese", "si VMSIpn[tener] o si VMSSpn[tener]"),
        ("las enmiendas fueron aprobadas", "las enmiendas VSISpn[ser] VMP00ng[aprobar]"),
        ("¡ Dámelo !", "¡ VMM0pn[Dar+me+lo] !"),
        ("Abre la puerta", "VMM0pn[Abrir] la puerta"),
        ("¡Vete!", "¡VMM0pn[Ir+refl]!"),
        ("<b>Espero</b>  que apoyen.", "<b>VMIPpn[Esperar]</b>  que VMSPpn[apoyar]."),
        ("NO PODEMOS", "NO VMIPpn[PODER]"),
        ("para Tomás el título VI", "para Tomás el título VI"),
        ("la cuenta VMIPpn[x]", "la cuenta \\VMIPpn[x]"),
    ],
)
def test_verbs_become_placeholders(scheme, line, expected):
    assert simplify_lines(scheme, [line]).render_lines() == [expected]


def test_ambiguous_form_has_all_matching_classes(scheme):
    assert VerbFinder(scheme.verbs).find_verbs(["yo", "tenía"])[1].classes == 0b101


def test_gold_classes_reproduce_real_text(scheme):
    labeled = simplify_lines(scheme, list(read_lines(SAMPLE_DIRECTORY / "europarl.es.gz"))[:600])
    assert len(labeled.placeholders) > 1500 and labeled.gold_mask.any(1).all()
    for slot, form in zip(*labeled.gold_mask.nonzero(), strict=True):
        written = labeled.block.tokens.get_original_token(labeled.placeholders.token_indices[slot])
        assert labeled.placeholders.get_candidate_set(slot).forms[form] == written


@pytest.mark.parametrize(
    ("word", "forms"),
    [
        ("VMM0pn[Ir+refl]", {"Vete", "Váyase", "Vámonos", "Idos", "Váyanse"}),
        ("VMM0pn[Ir+te]", {"Vete"}),
        ("VMM0pn[dar+me]", {"dame", "deme", "dadme", "denme"}),
    ],
)
def test_candidate_forms_are_valid_words(scheme, word, forms):
    assert set(scheme.get_candidate_set(word).forms) == forms


@pytest.mark.parametrize(
    ("lemma", "cell", "form"),
    [
        ("tuitear", ("IS", 3), "tuiteamos"),
        ("averiguar", ("SP", 0), "averigüe"),
        ("empezar", ("IS", 0), "empecé"),
        ("proteger", ("IP", 0), "protejo"),
        ("construir", ("IS", 5), "construyeron"),
        ("leer", ("P0", 3), "leídas"),
    ],
)
def test_regular_forms_apply_spelling_changes(lemma, cell, form):
    assert get_regular_form(lemma, cell) == form


@pytest.mark.parametrize(
    ("form", "clitics", "word"),
    [
        ("da", ("me",), "dame"),
        ("diga", ("se", "lo"), "dígaselo"),
        ("sentemos", ("nos",), "sentémonos"),
        ("sentad", ("os",), "sentaos"),
        ("mantén", ("lo",), "mantenlo"),
    ],
)
def test_clitic_attachment_round_trips(form, clitics, word):
    assert attach_clitics(form, clitics) == word
    assert (form, clitics) in detach_clitics(word)


@given(
    st.sampled_from("MAS"),
    st.sampled_from([*FINITE, "P0"]),
    st.text("abñÁé", min_size=1),
    st.lists(st.sampled_from(CLITICS), max_size=2).map(tuple),
)
def test_placeholder_round_trips_and_is_one_token(verb_type, tense, lemma, clitics):
    verb = Placeholder(verb_type, tense, lemma, clitics)
    assert placeholder.parse_placeholder(str(verb)) == verb
    assert placeholder.parse_placeholder(str(verb).lower()) == verb._replace(lemma=lemma.lower())
    assert TOKENIZER.split_line(f"y {verb} .") == ["y", str(verb), "."]


TOKENIZER = MosesTokenizer("es")
PLACEHOLDER_LIKE_WORDS = st.lists(
    st.sampled_from(
        ["VMIPpn", "vmp00ng", "VXYZpn", "NOUN", "_Fem", "[", "]", "dar", "+me", "\\", "V"]
    ),
    min_size=1,
).map("".join)


@given(PLACEHOLDER_LIKE_WORDS, st.sampled_from([placeholder, generic_placeholders]))
def test_words_resembling_placeholders_are_escaped(word, module):
    syntax = generic_placeholders.PlaceholderSyntax.from_patterns(
        module.PLACEHOLDER_PATTERN, module.FRAGMENT_PATTERN
    )
    escaped = syntax.escape(word)
    assert not placeholder.parse_placeholder(escaped) or module is generic_placeholders
    assert (escaped[1:] if syntax.is_escaped(escaped) else escaped) == word
    assert not syntax.fragment_pattern.search(syntax.strip_tags(word))


def test_conllu_tags_disambiguate_unimorph_entries(tmp_path):
    rows = [
        "contar|cuenta|V;IND;PRS;3;SG",
        "contar|cuentan|V;IND;PRS;3;PL",
        "cuenta|cuenta|N;FEM;SG",
    ]
    lexicon = write_text_file(tmp_path / "unimorph", [row.replace("|", "\t") for row in rows])
    text = write_text_file(tmp_path / "text", ["y cuenta", "", "cuentan"])
    for tag, first in (("VERB", "VMIPpn[contar]"), ("NOUN", "cuenta")):
        row = "1\t{}\t_\t{}\t_\t_\t_\t_\t_\t_\n"
        tags = write_text_file(
            tmp_path / "tags",
            [row.format("y", "CCONJ") + row.format("cuenta", tag), row.format("cuentan", "VERB")],
        )
        simplify_file(lexicon, text, tmp_path / tag, TaggerConfig(conllu=tags))
        assert read_file_lines(tmp_path / tag) == [f"y {first}", "", "VMIPpn[contar]"]
    with pytest.raises(InputError, match="has more sentences"):
        simplify_file(
            lexicon,
            write_text_file(text, ["y cuenta"]),
            tmp_path / "short",
            TaggerConfig(conllu=tags),
        )


def test_pronominal_verb_is_conjugated_without_its_pronoun(tmp_path):
    rows = ["se arrepienten|V;IND;PRS;3;PL", "arrepiéntete|V;POS;IMP;2;SG", "arrepentirse|V;NFIN"]
    lexicon = write_text_file(
        tmp_path / "l", ["arrepentirse\t" + row.replace("|", "\t") for row in rows]
    )
    simplify_file(
        lexicon,
        write_text_file(tmp_path / "text", ["se arrepienten", "Arrepiéntete"]),
        tmp_path / "o",
    )
    assert read_file_lines(tmp_path / "o") == ["se VMIPpn[arrepentir]", "VMM0pn[Arrepentir+refl]"]
