"""An analyzer whose only resource is a treebank, in a language without a directory."""

import random
import sys
from types import SimpleNamespace

import pytest

from morphdata.analysis import external_taggers
from morphdata.analysis.training import train_analyzer
from morphdata.errors import InputError
from morphdata.lexicon.loading import load_lexicon

pytestmark = pytest.mark.slow

NOMINAL_ENDINGS = {"a": ("Nom", "Sing"), "um": ("Acc", "Sing"), "ik": ("Nom", "Plur")}
VERB_ENDINGS = {"et": "Pres", "os": "Past"}


def create_sentence(rng):
    def create_stem():
        return "".join(rng.choices("bdglmnprvz", k=2)) + rng.choice("aeio") + rng.choice("bdgl")

    rows = []
    for ending in (rng.choice(["a", "ik"]), "um"):
        stem, (case, number) = create_stem(), NOMINAL_ENDINGS[ending]
        features = f"Case={case}|Number={number}"
        rows += [("to", "to", "DET", features), (stem + ending, stem + "a", "NOUN", features)]
    stem, ending = create_stem(), rng.choice(list(VERB_ENDINGS))
    rows.append((stem + ending, stem + "et", "VERB", f"Mood=Ind|Tense={VERB_ENDINGS[ending]}"))
    return "".join(
        f"{word_id}\t{form}\t{lemma}\t{tag}\t_\t{features}\t_\t_\t_\t_\n"
        for word_id, (form, lemma, tag, features) in enumerate(rows, 1)
    )


@pytest.fixture(scope="module")
def analyzer(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("treebank") / "train.conllu"
    path.write_text("\n".join(create_sentence(rng) for _ in range(200)), encoding="utf-8")
    return train_analyzer([], language="mis", lexicon=load_lexicon(path))


def test_unknown_words_get_lemmas_and_values(analyzer):
    (sentence,) = analyzer.analyze(["to kurilik to fanodum sutalos"])
    assert [word.lemma for word in sentence.words] == ["to", "kurila", "to", "fanoda", "sutalet"]
    assert [word.values.get("case") for word in sentence.words[:4]] == ["Nom", "Nom", "Acc", "Acc"]
    assert sentence.words[0].values["number"] == "Plur"
    assert sentence.words[4].values["tense"] == "Past"


def test_analysis_is_independent_of_other_lines(analyzer):
    line = "to kurila to fanodum sutalet"
    (alone,), (_, _, in_block) = analyzer.analyze([line]), analyzer.analyze(["to to", "", line])
    assert alone.predictions == in_block.predictions


def test_lexicon_or_pipeline_is_required():
    with pytest.raises(InputError, match="lexicon and spacy_model are both None"):
        train_analyzer(["to kurila"], language="mis")


def test_spacy_pipeline_replaces_the_lexicon(monkeypatch):
    def tag_word(text):
        if text == "to":
            return SimpleNamespace(text=text, lemma_=text, pos_="DET", morph="")
        stem, ending = text[:5], text[5:]
        features = "Case={}|Number={}".format(*NOMINAL_ENDINGS[ending])
        return SimpleNamespace(text=text, lemma_=stem + "a", pos_="NOUN", morph=features)

    def pipe(documents, batch_size):
        return ([*map(tag_word, words)] for words in documents)

    pipeline = SimpleNamespace(vocab=None, pipe=pipe)
    monkeypatch.setattr(external_taggers, "_load_pipeline", lambda name, excluded: pipeline)
    monkeypatch.setitem(sys.modules, "spacy.tokens", SimpleNamespace(Doc=lambda _, words: words))
    analyzer = train_analyzer(["to kurila to kurilum"], language="mis", spacy_model="fake")
    (sentence,) = analyzer.analyze(["to fanodik to kurilum"])
    assert [word.lemma for word in sentence.words] == ["to", "fanoda", "to", "kurila"]
    assert sentence.words[1].values == {"case": "Nom", "number": "Plur"}
    assert sentence.words[3].values == {"case": "Acc", "number": "Sing"}
