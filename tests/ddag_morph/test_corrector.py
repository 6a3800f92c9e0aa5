"""The corrector: candidates, synthetic errors, the network, calibration and stored files."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import morphoscope as ms
from ddag_morph.corrector.analyzer import CorrectorAnalyzer
from ddag_morph.corrector.calibration import Calibration, split_by_domain
from ddag_morph.corrector.corruption import Corrupter
from ddag_morph.corrector.exemptions import is_exempt
from ddag_morph.corrector.features import Batch, BatchBuilder, Line, count_features
from ddag_morph.corrector.model import Correction, Corrector, split_lines
from ddag_morph.corrector.network import Network
from ddag_morph.corrector.optimization import TrainableNetwork
from ddag_morph.corrector.rescoring import Prediction
from ddag_morph.pipeline.findings import (
    CorrectorOptions,
    apply_findings,
    find_errors,
    locate_corrections,
)
from morphdata.corpus.blocks import read_blocks
from morphdata.files.text import to_text
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigm_builder import compile_paradigms
from morphdata.lexicon.paradigms import WORD_CLASSES
from morphdata.tokenization.spans import SpanTokenizer
from tests.helpers import synthetic_language
from tests.helpers.commands import ROOT, write_text_file
from tests.helpers.random_models import save_bert

pytestmark = pytest.mark.slow

FRENCH_ENTRIES = """le det le ms,la det le fs,les det le p,de prep de ,ne clneg ne ,
ami nc ami ms,amis nc ami mp,chat nc chat ms,chats nc chat mp,ville nc ville fs,villes nc ville fp,
grand adj grand ms,grande adj grand fs,grands adj grand mp,grandes adj grand fp,
ministre nc ministre ms,et coo et ,bleu adj bleu ms,bleue adj bleu fs,bleus adj bleu mp,
est v être P3s,sont v être P3p"""
FRENCH_LINES = [
    "Le chat de la grande ville n'est pas grand.",
    "Les amis du chat ne sont pas grands.",
    "Elle est grande.",
    "L'ami des villes est grand.",
]
TARGET = synthetic_language.generate_pairs(40, 1)[1]


@pytest.fixture(scope="module")
def french(tmp_path_factory):
    rows = [row.replace(" ", "\t") for row in FRENCH_ENTRIES.replace("\n", "").split(",")]
    lexicon = LexiconIndex(write_text_file(tmp_path_factory.mktemp("french") / "lexicon", rows))
    analyzer, text = CorrectorAnalyzer("fr", list(WORD_CLASSES)), SpanTokenizer("fr")(FRENCH_LINES)
    table = compile_paradigms(analyzer.prepare_entries(lexicon.iter_entries()), {})
    return analyzer.fit_table(table, text.words)


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    lexicon = synthetic_language.write_lexicon(tmp_path_factory.mktemp("lexicon"))
    return {"lexicon": lexicon, "language": "xx"}


@pytest.fixture(scope="module")
def model_directory(options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("corrector") / "model"
    ms.Inflector.train(None, synthetic_language.generate_pairs(700, 0)[1], **options).save(
        directory
    )
    return directory


def split_words(line):
    return SpanTokenizer("fr").split_line(line)


def replace_gender(line):
    """Give the first determiner another gender."""
    return "T" + "au"[line[1] == "a"] + line[2:]


@pytest.mark.parametrize(
    ("line", "index", "expected"),
    [
        ("Les amis", 0, {"L'"}),
        ("Les chats", 0, {"Le", "La"}),
        ("la Grande Ville", 1, set()),
        ("GRAND chat", 0, {"GRANDE", "GRANDS", "GRANDES"}),
        ("un grAnd chat", 1, set()),
    ],
)
def test_candidates_follow_elision_and_case_and_exclude_names(french, line, index, expected):
    context = french.list_contexts(split_words(line))[index]
    assert {candidate.text for candidate in french.list_candidates(context)} == expected


@pytest.mark.parametrize(
    ("line", "index", "form", "expected"),
    [
        ("la National Trust", 0, "le", True),
        ("la chat", 0, "le", False),
        ("la ministre", 0, "le", True),
        ("les ministre", 0, "le", False),
        ("la ville-chat", 0, "le", True),
        ("la ville bleu", 2, "bleue", True),
        ("la ville grand", 2, "grande", False),
        ("les chats grand et bleu", 2, "grands", True),
        ("les chats bleu et grand", 4, "grands", True),
        ("les chats grand et bleus", 2, "grands", False),
        ("la ville grand et bleu", 2, "grande", False),
    ],
)
def test_changes_that_the_lexicon_cannot_judge_are_exempt(french, line, index, form, expected):
    words = split_words(line)
    candidates = french.list_candidates(french.list_contexts(words)[index])
    (candidate,) = (item for item in candidates if item.text == form)
    assert is_exempt(french, words, index, candidate) == expected


def test_synthetic_errors_include_phrases_contractions_and_elisions(french):
    corrupter, texts = Corrupter(french, 0), set()
    for line in FRENCH_LINES * 300:
        words, _, expected = corrupter.corrupt_line(Line(split_words(line)), 0.3)
        texts.add(" ".join(words))
        for context, word in zip(french.list_contexts(words), expected, strict=True):
            assert word in [context.word, *(item.text for item in french.list_candidates(context))]
    for fragment in ("du grand ville", "amis de la chat", "amis du chat n' est", "ville ne sont"):
        assert any(fragment in text for text in texts), fragment
    assert not any("ne est" in text or "n' sont" in text or "de le " in text for text in texts)


def test_a_referent_changes_consistently_only_with_a_source(french):
    corrupter, words = Corrupter(french, 0), split_words("Elle est grande.")
    for source, is_expected in (["She"], True), ([], False):
        results = [corrupter.corrupt_line(Line(words, source), 1e-9).words for _ in range(30)]
        assert (["Il", "est", "grand", "."] in results) == is_expected


@pytest.mark.parametrize(
    ("line", "index", "form", "expected"),
    [
        ("Les chats n'est pas là.", 3, "sont", ("n'est", "ne sont")),
        ("Voici l'ami de la chat.", 4, "le", ("de la", "du")),
        ("Voici les ami.", 1, "l'", ("les ", "l'")),
        ("Voici l\u2019amis.", 1, "les", ("l\u2019", "les ")),
    ],
)
def test_a_finding_covers_elisions_and_contractions(french, line, index, form, expected):
    (block,) = read_blocks(to_text(["", line], "text"), None, "", language="fr")
    corrections = {index: Correction(form, "DET" * (form != "sont"), ("number",), 0.9)}
    _, (_, [finding]) = locate_corrections(french, block, corrections)
    assert (finding.line, finding.before, finding.after) == (2, *expected)
    assert apply_findings(line, [finding]) == line.replace(*expected)


def correct_with_scores(analyzer, line, log_odds, logprobs=None, source=None):
    """Return the changes to `line`, given the tagger's scores by text and new form."""

    def predict_forms(lines):
        for line_index, (words, *_) in enumerate(lines):
            scores = log_odds.get(" ".join(words), {})
            for index, context in enumerate(analyzer.list_contexts(words)):
                for candidate in analyzer.list_candidates(context):
                    if candidate.text in scores:
                        yield Prediction(line_index, index, candidate, scores[candidate.text])

    def compare_texts(pairs):
        return np.array([logprobs[new] - logprobs[old] for old, new in pairs])

    corrector = Corrector(BatchBuilder(analyzer, ()), Network({}), Calibration(threshold=0.85))
    corrector.predict_forms, corrector.reads_source = predict_forms, True
    if logprobs:
        corrector.rescoring = Calibration((1, 1), -2, 0.85)
        corrector.encoder = SimpleNamespace(compare_texts=compare_texts)
    text, source = (line and SpanTokenizer("fr")([line]).words for line in (line, source))
    return {index: item.text for index, item in corrector.find_corrections(text, source).items()}


def test_a_changed_pronoun_takes_its_predicate_along(french):
    log_odds = {"Il est grand": {"Elle": 4, "grande": 0.5}, "Elle est grand": {"grande": 0.5}}
    assert correct_with_scores(french, "Il est grand", log_odds) == {0: "Elle", 2: "grande"}
    assert not correct_with_scores(french, "chat est grand", {"chat est grand": {"grande": 0.5}})


def test_only_one_word_of_a_disagreeing_pair_changes(french):
    log_odds = {"les chat": {"le": 3, "chats": 4}}
    assert correct_with_scores(french, "les chat", log_odds) == {1: "chats"}


@pytest.mark.parametrize(
    ("line", "log_odds", "logprobs", "expected"),
    [
        ("la chat", {"le": 4}, {"la chat": 0, "le chat": -3}, {}),
        ("la chat", {"le": -1}, {"la chat": -9, "le chat": 0}, {0: "le"}),
        ("de la chat", {"le": 0}, {"de la chat": -9, "du chat": 0}, {1: "le"}),
        ("n' est", {"sont": 0}, {"n'est": -9, "ne sont": 0}, {1: "sont"}),
    ],
)
def test_the_language_model_rescores_the_spelled_text(french, line, log_odds, logprobs, expected):
    assert correct_with_scores(french, line, {line: log_odds}, logprobs) == expected


def test_a_phrase_is_rescored_as_a_whole(french):
    log_odds = {"le grand ville": {"la": 2, "grande": 1}, "la grand ville": {"grande": 2}}
    logprobs = {"le grand ville": -8, "la grand ville": -9, "le grande ville": -9}
    changes = correct_with_scores(
        french, "le grand ville", log_odds, logprobs | {"la grande ville": 0}
    )
    assert changes == {0: "la", 1: "grande"}


def test_the_language_model_does_not_overrule_a_pronoun_from_the_source(french):
    arguments = french, "Il est", {"Il est": {"Elle": 4}}, {"Il est": 0, "Elle est": -2}
    assert correct_with_scores(*arguments, source="She is") == {0: "Elle"}
    assert correct_with_scores(*arguments) == {}


def test_the_context_logits_ignore_the_word_itself(french):
    lines = [Line(["la", form, "ville"]) for form in ("grand", "grandes")]
    counts = count_features(french, [Line(split_words(line)) for line in FRENCH_LINES * 10])
    network, builder = TrainableNetwork(list(counts.values()), "cpu"), BatchBuilder(french, counts)
    network = Network({name: weight.detach().numpy() for name, weight in network.weights.items()})
    first, second = (network.score_candidates(builder.build_batch([line])) for line in lines)
    np.testing.assert_allclose(np.sort(first[1][1]), np.sort(second[1][1]), atol=1e-6)
    assert abs(np.sort(first[0][1]) - np.sort(second[0][1])).max() > 1e-3


def test_missing_accents_are_not_labelled_as_errors(french):
    corrupter, line = Corrupter(french, 0), Line(["Été", "grand"])
    results = [corrupter.corrupt_line(line, 0.1) for _ in range(100)]
    assert {(item.words[0], item.expected_words[0]) for item in results} == {
        ("Été", "Été"),
        ("Ete", "Ete"),
    }


def test_numpy_and_torch_compute_equal_scores(french):
    lines = [Line(split_words(line)[:4], line.split()) for line in FRENCH_LINES]
    counts = count_features(french, lines * 10)
    torch.manual_seed(0)
    network, batch = (
        TrainableNetwork(list(counts.values()), "cpu"),
        BatchBuilder(french, counts).build_batch(lines),
    )
    network.dropout = 0
    network.add_weights(0.1, source_value=network.weights["source_value"].shape)
    expected = torch.stack(network.score_candidates(Batch(*map(torch.from_numpy, batch)))).detach()
    weights = {name: weight.detach().numpy() for name, weight in network.weights.items()}
    np.testing.assert_allclose(Network(weights).score_candidates(batch), expected, atol=1e-4)


def test_the_held_out_lines_are_those_of_another_domain():
    usual = [Line(["the", "cat", "sleeps", str(index)]) for index in range(190)]
    other = [Line(["the", "ion" * index, "acid" * index, "."]) for index in range(1, 11)]
    training, held_out = split_by_domain(usual[:100] + other + usual[100:] + other[:1])
    assert all(line in held_out for line in other[1:])
    assert not any(line in training for line in held_out)


def test_calibration_recovers_probabilities_and_limits_changes_to_clean_text():
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-6, 10, 20_000)
    is_correct = rng.random(20_000) < 1 / (1 + np.exp(1 - log_odds / 2))
    calibration = Calibration.fit(log_odds[:, None], is_correct, ~is_correct, 20_000)
    assert (*calibration.weights, calibration.intercept) == pytest.approx((0.5, -1), abs=0.06)
    changed_count = (
        calibration.compute_confidences(log_odds[~is_correct, None]) > calibration.threshold
    ).sum()
    assert 0 < changed_count <= 20


def test_a_long_line_is_split_at_punctuation_and_keeps_every_token():
    text = SpanTokenizer()(["a b c d e f . " * 30, ""]).words
    lines = list(split_lines(text, text))
    assert [len(line.words) for line in lines] == [84, 84, 42]
    assert all(line.words == line.source_words for line in lines)


def test_a_monolingual_corrector_repairs_errors_and_keeps_correct_text(model_directory):
    inflector, corrupted = ms.Inflector.load(model_directory), list(map(replace_gender, TARGET))
    assert inflector.correct(None, ["", *TARGET, *corrupted]) == ["", *TARGET, *TARGET]
    text = to_text(corrupted[:1], "text")
    ((_, [finding]),) = find_errors(inflector.bundle, text, None, CorrectorOptions())
    assert (finding.start, finding.features) == (0, ("gender",))
    assert 0.7 < finding.confidence <= 1
    with pytest.raises(ms.InputError, match="only a corrector"):
        inflector.simplify(TARGET)


def test_the_command_imports_neither_torch_nor_scikit_learn(model_directory, tmp_path):
    text = write_text_file(tmp_path / "in", [replace_gender(TARGET[0])])
    command = [sys.executable, "-X", "importtime", "-c"]
    command += ["from morphoscope.cli.ddag import main; main()", "correct", model_directory]
    result = subprocess.run(
        [*command, "--input", text, "--out", "-"], capture_output=True, text=True, cwd=ROOT
    )
    assert result.stdout == TARGET[0] + "\n"
    assert not {"torch", "sklearn"} & set(result.stderr.split())


def test_an_encoder_is_fine_tuned_and_only_its_adapter_is_stored(options, tmp_path):
    save_bert(tmp_path / "bert")
    target, corrupted = synthetic_language.generate_pairs(500, 0)[1], map(replace_gender, TARGET)
    trained = ms.Inflector.train(
        None, target, **options, encoder=f"hf:{tmp_path / 'bert'}", encoder_words=1_500
    )
    trained.save(tmp_path / "model")
    with np.load(tmp_path / "model/corrector.npz") as arrays:
        adapter = {key: arrays[key] for key in arrays if key.startswith("adapter.")}
    assert {key.rpartition(".")[2] for key in adapter} == {"up", "down"}
    assert all(values.any() for values in adapter.values())
    lines, changes = [*corrupted, " ".join(TARGET)], ([], [])
    trained.correct(None, lines, changes=changes[0])
    ms.Inflector.load(tmp_path / "model").correct(None, lines, changes=changes[1])
    assert changes[0] == changes[1] and len(changes[0]) > 30


def test_stored_keys_and_damaged_files(model_directory, tmp_path):
    content = json.loads((model_directory / "corrector.json").read_text())
    assert " ".join(content) == (
        "language words capitalizes_nouns reads_source encoder calibration rescoring features "
        "word_counts noun_count tagger lexicon"
    )
    assert list(content["calibration"]) == ["weights", "intercept", "threshold"]
    copy = shutil.copytree(model_directory, tmp_path / "copy")
    (copy / "corrector.json").write_text(json.dumps(content | {"features": ["bias"]}))
    with pytest.raises(ms.InputError, match="damaged or incomplete"):
        ms.Inflector.load(copy)


def test_invalid_training_inputs_are_named(options):
    with pytest.raises(ms.InputError, match="kernel is an option of the DDAG"):
        ms.Inflector.train(None, TARGET, **options, kernel="rbf")
    with pytest.raises(ms.InputError, match="too few inflected words"):
        ms.Inflector.train(None, TARGET[:3], **options)


def test_a_model_without_a_corrector_needs_the_source():
    with pytest.raises(ms.InputError, match="no corrector, so it needs --source"):
        ms.Inflector.load(ROOT / "tests/stored/german/ddag").correct(None, ["Das Haus."])
