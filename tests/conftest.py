import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings

from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from tests.helpers.commands import TINY_MODEL, create_toy_corpus, run_fairseq
from tests.helpers.model_hub import DEFAULT_MODELS, is_model_available
from tests.helpers.synthetic_dumps import write_label_table

TRAINED_FIXTURES = {"multitarget", "single_target"}

# The toy models gain nothing from OpenMP threads, which spin-wait for minutes on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["PYTHONWARNINGS"] = "default::DeprecationWarning"  # `run_command` rejects them.
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    from tests.helpers.devices import HAS_GPU  # It imports torch, which must see OMP_NUM_THREADS.

    if not HAS_GPU:
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it as it is imported.


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects tests.
def pytest_collection_modifyitems(items):
    for item in items:
        if not TRAINED_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    from tests.helpers.devices import HAS_GPU

    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a GPU")
    if item.get_closest_marker("triton") and not find_spec("triton"):
        pytest.skip("needs Triton")
    if item.get_closest_marker("upstream") and "UPSTREAM_FAIRSEQ" not in os.environ:
        pytest.skip("needs UPSTREAM_FAIRSEQ: run `make test-upstream`")
    for marker in item.iter_markers("network"):
        for name in marker.args or DEFAULT_MODELS:
            if not is_model_available(name):
                pytest.skip(f"needs {name}, which is neither cached nor reachable")


@pytest.fixture(autouse=True)
def reject_backend_fallback(caplog):
    """The fallback to the reference backend would hide a broken kernel from every other test."""
    yield
    messages = [record.message for record in caplog.get_records("call")]
    assert not [message for message in messages if "reference backend" in message]


@pytest.fixture
def label_table_path(tmp_path):
    return write_label_table(tmp_path / "labels.tsv")


@pytest.fixture(scope="session")
def data_bin(tmp_path_factory):
    directory = tmp_path_factory.mktemp("toy")
    files = [LanguageFile.parse(str(path)) for path in create_toy_corpus(directory, 700)]
    prepare_corpus(
        files, directory / "bin", CorpusConfig(valid_size=21, test_size=13, probe_size=200)
    )
    return directory / "bin"


@pytest.fixture(scope="session")
def swapped_data_bin(data_bin, tmp_path_factory):
    """The same data, with two source words exchanged in the dictionary."""
    copy = shutil.copytree(data_bin, tmp_path_factory.mktemp("swapped") / "bin")
    first, second, *rest = (copy / "dict.fr.txt").read_text().splitlines(keepends=True)
    (copy / "dict.fr.txt").write_text("".join([second, first, *rest]))
    (copy / "prepare.json").unlink()  # Its dictionary hash would detect the swap first.
    return copy


@pytest.fixture(scope="session")
def multitarget(data_bin, tmp_path_factory):
    """A two-layer model trained on both toy languages, and its training log."""
    directory = tmp_path_factory.mktemp("multitarget")
    log = run_fairseq(
        "train",
        data_bin,
        f"{TINY_MODEL} --task multitarget_translation --source-lang fr --target-langs it,en",
        "--max-epoch 30 --validate-interval 30 --save-interval 30",
        "--force-anneal 26 --lr-shrink 0.7 --eval-bleu",
        """--eval-bleu-args {"beam":1,"max_len_b":12} --save-dir""",
        directory,
    ).stdout
    return directory / "checkpoint_last.pt", log


@pytest.fixture(scope="session")
def single_target(data_bin, tmp_path_factory):
    """A checkpoint after five updates under the stock `translation` task."""
    directory = tmp_path_factory.mktemp("single")
    run_fairseq("train", data_bin, f"{TINY_MODEL} -s fr -t it --max-update 5 --save-dir", directory)
    return directory / "checkpoint_last.pt"


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    """Keep compiled lexicons and downloads out of the user's cache."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("MORPHOSCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
