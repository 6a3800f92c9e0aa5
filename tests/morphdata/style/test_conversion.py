"""`convert_style`: address, gender and number, and the sentences that it leaves unchanged."""

import pytest

from morphdata.analysis import Analyzer
from morphdata.errors import InputError
from morphdata.style import SkippedSentence, StyleConstraints, StyleEdit, convert_style
from tests.helpers.style_lexicons import create_analyzer

# The language, the source, the informal text and the formal text.
ADDRESS_CASES = [
    ("fr", "Do you know where to go?", "Sais-tu où aller ?", "Savez-vous où aller ?"),
    ("fr", "Don't worry.", "Ne t'inquiète pas.", "Ne vous inquiétez pas."),
    ("fr", "Go away!", "Va-t'en !", "Allez-vous-en !"),
    ("fr", "You must leave.", "Il faut que tu partes.", "Il faut que vous partiez."),
    ("fr", "I know you were leaving.", "Je sais que tu partais.", "Je sais que vous partiez."),
    ("fr", "Your door, your school.", "Ta porte, ton école.", "Votre porte, votre école."),
    ("fr", "You know.", "<b>Tu</b>  sais, {name}.", "<b>Vous</b>  savez, {name}."),
    (
        "de",
        "Call me when you come.",
        "Ruf mich, wenn du kommst.",
        "Rufen Sie mich, wenn Sie kommen.",
    ),
    ("de", "I see you.", "Ich sehe dich.", "Ich sehe Sie."),
    ("de", "You are glad.", "Du freust dich.", "Sie freuen sich."),
    ("de", "You wash your hands.", "Du wäschst dir die Hände.", "Sie waschen sich die Hände."),
    (
        "de",
        "Do you see the dogs? They are coming.",
        "Siehst du die Hunde? Sie kommen.",
        "Sehen Sie die Hunde? Sie kommen.",
    ),
    ("es", "Do you have your book?", "¿Tienes tu libro?", "¿Tiene su libro?"),
    ("es", "Do you have his book?", "¿Tienes su libro?", "¿Tiene su libro?"),
    ("es", "Do you like the house?", "¿Te gusta la casa?", "¿Le gusta la casa?"),
    ("es", "Sit down.", "Siéntate.", "Siéntese."),
    ("es", "I can offer you a book.", "Puedo ofrecerte un libro.", "Puedo ofrecerle un libro."),
    ("es", "I am with you.", "Estoy contigo.", "Estoy con usted."),
]
# The language, the option, the masculine text and the feminine text.
GENDER_CASES = [
    ("fr", "speaker", "Je ne suis pas sûr d'être prêt.", "Je ne suis pas sûre d'être prête."),
    ("fr", "speaker", "Je me suis lavé.", "Je me suis lavée."),
    ("fr", "speaker", "Je me suis lavé les mains.", "Je me suis lavé les mains."),
    ("fr", "speaker", "Je me suis demandé pourquoi.", "Je me suis demandé pourquoi."),
    ("fr", "speaker", "Il m'a vu.", "Il m'a vue."),
    ("fr", "speaker", "Je suis le nouveau directeur.", "Je suis la nouvelle directrice."),
    ("fr", "addressee", "Je suis prêt et tu es prêt.", "Je suis prêt et tu es prête."),
    ("de", "speaker", "Ich bin ein guter Arzt.", "Ich bin eine gute Ärztin."),
    ("es", "speaker", "Soy un profesor y estoy cansado.", "Soy una profesora y estoy cansada."),
    ("es", "addressee", "¿Está usted cansado?", "¿Está usted cansada?"),
]
# The language, the singular text and the plural text, both informal.
NUMBER_CASES = [
    ("fr", "Tu es prête.", "Vous êtes prêtes."),
    ("de", "Siehst du deinen Hund?", "Seht ihr euren Hund?"),
    ("es", "Estás cansada y tienes tu casa.", "Estáis cansadas y tenéis vuestra casa."),
]


@pytest.fixture(scope="module")
def analyzers(tmp_path_factory):
    directory, cases = tmp_path_factory.mktemp("style"), ADDRESS_CASES + GENDER_CASES + NUMBER_CASES
    return {
        language: create_analyzer(
            directory,
            language,
            [line for case in cases if case[0] == language for line in case[-2:]],
        )
        for language in ("de", "es", "fr")
    }


def convert_lines(analyzer, lines, source=None, **options):
    sources = source and [source] * len(lines)
    results = convert_style(analyzer, lines, StyleConstraints(**options), sources=sources)
    assert [result.skipped for result in results] == [[]] * len(lines)
    return [result.text for result in results]


@pytest.mark.parametrize(("language", "source", "informal", "formal"), ADDRESS_CASES)
def test_address_is_converted_in_both_directions(analyzers, language, source, informal, formal):
    arguments = analyzers[language], [informal, formal], source
    assert convert_lines(*arguments, address="formal") == [formal] * 2
    assert convert_lines(*arguments, address="informal") == [informal] * 2


@pytest.mark.parametrize(("language", "option", "masculine", "feminine"), GENDER_CASES)
def test_gender_is_converted_in_both_directions(analyzers, language, option, masculine, feminine):
    arguments = analyzers[language], [masculine, feminine]
    assert convert_lines(*arguments, **{option: "feminine"}) == [feminine] * 2
    assert convert_lines(*arguments, **{option: "masculine"}) == [masculine] * 2


@pytest.mark.parametrize(("language", "singular", "plural"), NUMBER_CASES)
def test_number_is_converted_in_both_directions(analyzers, language, singular, plural):
    for number, expected in (("singular", singular), ("plural", plural)):
        options = {"address": "informal", "addressee_number": number}
        assert convert_lines(analyzers[language], [singular, plural], **options) == [expected] * 2


def test_veuillez_becomes_a_plain_imperative(analyzers):
    actual = convert_lines(analyzers["fr"], ["Veuillez fermer la porte."], address="informal")
    assert actual == ["Ferme la porte."]


def test_constraints_combine_in_one_word(analyzers):
    options = {"address": "informal", "speaker": "feminine"}
    actual = convert_lines(analyzers["fr"], ["Je suis votre directeur."], **options)
    assert actual == ["Je suis ta directrice."]


@pytest.mark.parametrize(
    ("language", "line", "reason"),
    [
        ("de", "Sie kommen.", "'Sie' may refer to a third person"),
        ("es", "Tiene su libro.", "'Tiene' may refer to a third person"),
        ("es", "¿Tiene Ud. su libro?", "'Ud.' is an abbreviation"),
        ("fr", "Vous zappez votre livre.", "the lexicon lacks the required form of 'zappez'"),
        ("fr", "Vous êtes prêts.", "it addresses several people, for whom 'vous' is informal too"),
    ],
)
def test_a_sentence_that_cannot_be_converted_is_listed(analyzers, language, line, reason):
    (result,) = convert_style(analyzers[language], [line], StyleConstraints(address="informal"))
    assert result == (line, [], [SkippedSentence(0, len(line), reason)])


def test_a_protected_span_blocks_only_its_sentence(analyzers):
    line, style = "Tu aimes ton livre. Je t’aime.", StyleConstraints(address="formal")
    (result,) = convert_style(analyzers["fr"], [line], style, protected_spans=[[(9, 18)]])
    assert result.text == "Tu aimes ton livre. Je vous aime."
    assert result.edits == [StyleEdit(23, 25, "t’", "vous ")]
    assert result.skipped == [SkippedSentence(0, 19, "'ton' is protected")]


def test_each_line_has_its_own_constraints(analyzers):
    default = StyleConstraints(address="formal")
    records = [{"id": 1}, {"address": "informal", "addressee": "feminine"}, {"address": ""}]
    styles = [*map(default.override, records), StyleConstraints()]
    results = convert_style(
        analyzers["fr"], ["Tu es prêt.", "Tu es prêt.", "", "Tu es prêt."], styles
    )
    assert [item.text for item in results] == ["Vous êtes prêt.", "Tu es prête.", "", "Tu es prêt."]


def test_invalid_arguments_are_rejected(analyzers):
    with pytest.raises(InputError, match="speaker cannot be 'female'"):
        StyleConstraints().override({"speaker": "female"})
    with pytest.raises(InputError, match="sources has 0 items; expected 1"):
        convert_style(analyzers["fr"], ["Tu sais."], StyleConstraints(), sources=[])
    with pytest.raises(InputError, match=r"--addressee-number cannot be used.* de, es, fr"):
        StyleConstraints(addressee_number="plural").validate_language("it")


def test_a_language_without_rules_converts_adjectives_and_lists_participles(tmp_path):
    rows = [
        "ser sou V;IND;PRS;1;SG",
        "ter tenho V;IND;PRS;1;SG",
        "alto alto ADJ;MASC;SG",
        "alto alta ADJ;FEM;SG",
        "falar falado V.PTCP;PST;MASC;SG",
        "falar falada V.PTCP;PST;FEM;SG",
    ]
    lexicon, lines = tmp_path / "por.tsv", ["Sou alto.", "Tenho falado."]
    lexicon.write_text("\n".join(rows).replace(" ", "\t"))
    analyzer = Analyzer.from_lines(lines, lexicon=lexicon, language="pt")
    results = convert_style(analyzer, lines, StyleConstraints(speaker="feminine"))
    assert [(item.text, len(item.skipped)) for item in results] == [
        ("Sou alta.", 0),
        ("Tenho falado.", 1),
    ]
