from collections import Counter

import pytest

from morphdata.errors import InputError
from morphdata.languages.base import get_language
from morphdata.languages.degender import degender_file
from morphdata.lexicon.index import LexiconIndex
from tests.helpers.commands import read_file_lines, run_command, write_text_file

NOUNS = "porta:porte casa:case scuola:scuole amica:amiche politica:politiche proposta:proposte"
NOUNS += " impresa:imprese media:medie somma:somme idea:idee strada:strade"
ADJECTIVES = "porto:porti:porta:porte politico:politici:politica:politiche medio:medi:media:medie"
ADJECTIVES += " nuovo:nuovi:nuova:nuove europeo:europei:europea:europee sommo:sommi:somma:somme"
ADJECTIVES += " piccolo:piccoli:piccola:piccole continuo:continui:continua:continue"
PARTICIPLES = {"proporre": "propost", "imprendere": "impres", "portare": "portat"}
PARTICIPLES |= {"approvare": "approvat", "continuare": "continuat"}


@pytest.fixture(scope="module")
def lexicon_file(tmp_path_factory):
    rows = ["che\tche\tCS", "di\tdi\tSPS00", "grandi\tgrande\tAQ0CP00", "grandi\tgrande\tNCCP000"]
    for entries, tags in [
        (NOUNS, "NCFS000 NCFP000"),
        (ADJECTIVES, "AQ0MS00 AQ0MP00 AQ0FS00 AQ0FP00"),
    ]:
        for forms in (entry.split(":") for entry in entries.split()):
            rows += [
                f"{form}\t{forms[0]}\t{tag}" for form, tag in zip(forms, tags.split(), strict=True)
            ]
    for lemma, stem in PARTICIPLES.items():
        endings = {"o": "SM", "i": "PM", "a": "SF", "e": "PF"}
        rows += [f"{stem}{ending}\t{lemma}\tVMP00{code}" for ending, code in endings.items()]
    return write_text_file(tmp_path_factory.mktemp("italian") / "lexicon.tsv", rows)


@pytest.mark.parametrize(
    ("feminine", "masculine"),
    [
        ("la porta", "il porta"),
        ("La nuova porta della scuola", "Il nuovo porta dello scuola"),
        ("LE CASE EUROPEE delle amiche", "I CASE EUROPEI degli amiche"),
        ("la politica europea", "il politica europeo"),
        ("un’idea politica", "un idea politico"),
        ("un' idea nuova .", "un idea nuovo ."),
        ("la proposta è stata approvata", "il proposta è stato approvato"),
        ("ci sono proposte", "ci sono proposte"),
        ("queste due proposte", "questi due proposte"),
        ("le piccole e medie imprese", "i piccoli e medi imprese"),
        ("grandi somme", "grandi somme"),
        ("la strada porta a casa", "lo strada porta a casa"),
        ("la scuola continua a", "lo scuola continua a"),
        ("Lei la porterà, per approvarla", "Lui lo porterà, per approvarlo"),
        ("una delle nostre, quella che", "uno dei nostri, quello che"),
        ("una casa piccolissima", "un casa piccolissimo"),
    ],
)
def test_agreement_becomes_masculine_and_nouns_are_unchanged(lexicon_file, feminine, masculine):
    degender_line = get_language("it").create_degenderer(LexiconIndex(lexicon_file))
    assert degender_line(feminine, Counter()) == masculine


def test_bytes_outside_changed_words_are_preserved(lexicon_file, tmp_path):
    template = "\ufeff{} porta\r\n‘e\u0300’\u200b\rco\u00adsa\u2011x\n{}idea {}\r\n\r\n{} scuola"
    text, output_path = tmp_path / "a.it", tmp_path / "a.it_star"
    text.write_bytes(template.format("La", "un’", "nuo\u00adva", "la").encode())
    degender_file(text, [lexicon_file], output_path)
    assert output_path.read_bytes().decode() == template.format("Il", "un ", "nuovo", "lo")


def test_command_preserves_lines_and_reports_coverage(lexicon_file, tmp_path):
    text, output_path = (
        write_text_file(tmp_path / "a.it", ["la  porta", "", "ignota"]),
        tmp_path / "a.it_star",
    )
    result = run_command(
        "morph-corpus", "degender --input", text, "--lexicon", lexicon_file, "--out", output_path
    )
    assert read_file_lines(output_path) == ["il  porta", "", "ignota"]
    assert result.stdout.count("33.3%") == 3


def test_native_morphit_tags_are_accepted(tmp_path):
    rows = ["casa|casa|NOUN-F:s", "rossa|rosso|ADJ:pos+f+s", "rosso|rosso|ADJ:pos+m+s"]
    lexicon = write_text_file(tmp_path / "lexicon", [row.replace("|", "\t") for row in rows])
    degender_file(write_text_file(tmp_path / "a", ["la casa rossa"]), [lexicon], tmp_path / "b")
    assert read_file_lines(tmp_path / "b") == ["il casa rosso"]


def test_unsupported_language_and_lexicon_without_adjectives_are_rejected(lexicon_file, tmp_path):
    text, output_path = write_text_file(tmp_path / "a", ["la casa"]), tmp_path / "b"
    with pytest.raises(
        InputError, match="language is 'de'; expected one with degendering rules: it"
    ):
        degender_file(text, [lexicon_file], output_path, language="de")
    with pytest.raises(InputError, match="has no feminine adjective"):
        degender_file(
            text, [write_text_file(tmp_path / "nouns", ["casa\tcasa\tNCFS000"])], output_path
        )
    assert not output_path.exists()
