"""Cross-lingual transfer on synthetic dumps, with planted signals and planted leaks."""

import numpy as np
import pytest

from morphdata.errors import InputError
from probing.transfer import Transfer, probe_transfer
from tests.helpers.commands import run_command, write_minimal_dump, write_text_file

LINE_COUNT, LINE_LENGTH, TYPE_COUNT = 90, 6, 120


def write_language(directory, name, words, genders, states, sentence_ids=range(LINE_COUNT)):
    """`words` and `genders` have the shape (lines, words). Return the dump and the treebank."""
    write_minimal_dump(directory / name, list(map(" ".join, words)), layer=np.vstack(states))
    rows = []
    for sentence_id, line, line_genders in zip(sentence_ids, words, genders, strict=True):
        rows.append(f"# sent_id = s{sentence_id}")
        for index, (word, gender) in enumerate(zip(line, line_genders, strict=True), 1):
            rows.append(f"{index}\t{word}\t{word}\tNOUN\t_\tGender={gender}\t0\troot\t_\t_")
        rows.append("")
    return directory / name, write_text_file(directory / f"{name}.conllu", rows)


def run_transfer(languages, **options):
    dumps = {name: dump for name, (dump, _) in languages.items()}
    conllu = {name: treebank for name, (_, treebank) in languages.items()}
    return probe_transfer(dumps, conllu=conllu, **{"c": 1, "jobs": 1} | options)


def get_scores(results):
    return {(row.train_language, row.test_language): row.score for row in results.scores}


def sample_types(seed):
    return np.random.default_rng(seed).integers(TYPE_COUNT, size=(LINE_COUNT, LINE_LENGTH))


@pytest.fixture(scope="module")
def languages(tmp_path_factory):
    """xa and xb encode gender on one axis, and xc on another. Only xb has a neuter."""
    directory, languages = tmp_path_factory.mktemp("transfer"), {}
    for seed, (name, axis, class_count) in enumerate([("xa", 0, 2), ("xb", 0, 3), ("xc", 1, 2)]):
        types = sample_types(seed)
        states = np.random.default_rng(seed).normal(size=(*types.shape, 8))
        states[..., axis] += np.array([4, -4, 0])[types % class_count]
        genders = np.array(["Masc", "Fem", "Neut"])[types % class_count]
        words = np.char.add(name, types.astype(str))
        languages[name] = write_language(directory, name, words, genders, states)
    return languages


def test_shared_axis_transfers_and_every_word_is_tested(languages, tmp_path):
    results = run_transfer(languages, c=None, out=tmp_path / "out")
    scores = get_scores(results)
    assert len(scores) == 9
    for pair, score in scores.items():
        is_shared = pair.count("xc") != 1
        assert score > 0.95 if is_shared else abs(score - 0.5) < 0.15
    neuter_count = int((sample_types(1) % 3 == 2).sum())
    word_count = LINE_COUNT * LINE_LENGTH
    assert {row.test_language: row.test_count for row in results.scores} == {
        "xa": word_count,
        "xb": word_count - neuter_count,
        "xc": word_count,
    }
    assert {(row.classes, row.chance) for row in results.scores} == {("feminine,masculine", 0.5)}
    assert any(f"neuter ({neuter_count} words)" in note for note in results.notes())
    assert Transfer.read(tmp_path / "out") == results
    texts = [text.get_text() for text in results.plot().axes[0].texts]
    assert texts == [f"{score:.2f}" for score in scores.values()]


def test_shared_word_types_do_not_leak(tmp_path):
    """A state identifies its word, which both languages have, with and without an accent."""
    rng, languages = np.random.default_rng(0), {}
    genders = rng.choice(["Masc", "Fem"], TYPE_COUNT)
    for seed, (name, prefix) in enumerate([("xa", "region"), ("xb", "Región")]):
        types = sample_types(seed)
        words, states = np.char.add(prefix, types.astype(str)), np.eye(TYPE_COUNT)[types]
        languages[name] = write_language(tmp_path, name, words, genders[types], states)
    assert max(get_scores(run_transfer(languages)).values()) < 0.62


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_parallel_sentences_do_not_leak(tmp_path, is_shuffled):
    """A state identifies its sentence, whose words have one gender in both languages."""
    rng, languages = np.random.default_rng(0), {}
    genders = rng.choice(["Masc", "Fem"], LINE_COUNT)
    for seed, name in enumerate(["xa", "xb"]):
        order = rng.permutation(LINE_COUNT) if is_shuffled else np.arange(LINE_COUNT)
        lines = np.repeat(order[:, None], LINE_LENGTH, 1)
        words = np.char.add(name, sample_types(seed).astype(str))
        sentence_ids = order if is_shuffled else [f"{name}{line}" for line in order]
        languages[name] = write_language(
            tmp_path, name, words, genders[lines], np.eye(LINE_COUNT)[lines], sentence_ids
        )
    assert max(get_scores(run_transfer(languages)).values()) < 0.62


def test_command_equals_the_api(languages, tmp_path):
    arguments = [f"{name}={dump}" for name, (dump, _) in languages.items()]
    arguments += [f"--conllu={name}={treebank}" for name, (_, treebank) in languages.items()]
    options = "--c 1 --train xa --split-by lemma --out", tmp_path / "out"
    assert "test xb" in run_command("morph-probe", "transfer", *arguments, *options).stdout
    expected = run_transfer(languages, train="xa", split_by="lemma")
    assert Transfer.read(tmp_path / "out").scores == expected.scores
    assert len(expected.scores) == 3


def test_invalid_arguments_are_rejected(languages):
    dumps = {name: dump for name, (dump, _) in languages.items()}
    with pytest.raises(InputError, match="xb needs either --conllu xb=FILE"):
        probe_transfer(dumps, conllu={"xa": languages["xa"][1]})
    with pytest.raises(InputError, match="conllu must be a mapping by language"):
        probe_transfer(dumps, conllu=languages["xa"][1])
    with pytest.raises(InputError, match="train has the language 'fr'"):
        run_transfer(languages, train="fr")
    with pytest.raises(InputError, match="two or more languages"):
        run_transfer({"xa": languages["xa"]})
    with pytest.raises(InputError, match="under two languages have gender"):
        run_transfer(languages, features="gender", classes="neuter,masculine")
