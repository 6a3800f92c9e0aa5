import pytest

from morphdata.files.cache import CACHE_VARIABLE


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write_lexicon(tmp_path):
    """Write rows whose columns are separated by spaces."""

    def write_rows(name, *rows):
        (tmp_path / name).write_text("".join(row.replace(" ", "\t") + "\n" for row in rows))
        return tmp_path / name

    return write_rows


@pytest.fixture
def write_treebank(tmp_path):
    """Write one sentence for each token: `form lemma tag features`, or `form:word,word`."""

    def write_tokens(*tokens, name="treebank.conllu"):
        lines = []
        for token in tokens:
            form, _, words = token.rpartition(":")
            lines += [f"1-2\t{form}" + "\t_" * 8] * bool(form)
            for word_id, word in enumerate(words.split(","), 1):
                form, lemma, tag, features = word.split()
                lines.append(f"{word_id}\t{form}\t{lemma}\t{tag}\t_\t{features}\t0\troot\t_\t_")
            lines.append("")
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write_tokens
