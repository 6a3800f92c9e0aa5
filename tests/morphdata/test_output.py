"""Atomic creation of files and directories, also under interruptions and concurrent writes."""

import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count
from pathlib import Path
from threading import Barrier

import pytest

from morphdata.errors import InputError
from morphdata.files import atomic, output, publishing
from morphdata.files.output import (
    MANIFEST_NAME,
    create_directory_atomically,
    create_file_atomically,
    write_csv,
)
from tests.helpers.commands import read_directory_files, read_file_lines, write_text_file


def write_directory(path, *names, overwrite=True, inputs=(), text="new"):
    with create_directory_atomically(
        path, markers=["marker", "*.npy"], overwrite=overwrite, inputs=inputs
    ) as directory:
        for name in ("marker", *names):
            (directory / name).parent.mkdir(exist_ok=True)
            write_text_file(directory / name, [text])


def read_texts(directory):
    return {
        str(path): data.decode().strip()
        for path, data in read_directory_files(directory).items()
        if path.name[0] != "."
    }


@pytest.fixture
def existing_output(tmp_path):
    write_directory(tmp_path / "out", "a.npy", "text/b", text="old")
    return tmp_path / "out"


def test_only_files_in_the_manifest_are_replaced(existing_output):
    (existing_output / "checkpoints").mkdir()
    for name in ("notes.txt", "text/mine", "checkpoints/best.pt"):
        write_text_file(existing_output / name, ["mine"])
    with pytest.raises(InputError, match="--overwrite"):
        write_directory(existing_output, overwrite=False)
    write_directory(existing_output, "c.npy")
    user_files = dict.fromkeys(["notes.txt", "text/mine", "checkpoints/best.pt"], "mine")
    assert read_texts(existing_output) == {"marker": "new", "c.npy": "new"} | user_files
    with pytest.raises(InputError, match=r"notes\.txt: is not known to be this command's output"):
        write_directory(existing_output, "notes.txt")
    assert read_texts(existing_output) == {"marker": "new", "c.npy": "new"} | user_files


def test_a_users_file_with_an_outputs_name_is_kept(tmp_path):
    write_text_file(tmp_path / "marker", ["mine"])
    with pytest.raises(InputError, match="holds files that this command did not write"):
        write_directory(tmp_path)
    assert read_texts(tmp_path) == {"marker": "mine"}


def test_output_without_a_manifest_is_replaced_unless_a_stale_file_would_remain(existing_output):
    (existing_output / MANIFEST_NAME).unlink()
    with pytest.raises(InputError, match=r"a\.npy: is not known"):
        write_directory(existing_output, "c.npy")
    write_directory(existing_output, "a.npy")
    assert read_texts(existing_output) == {"marker": "new", "a.npy": "new", "text/b": "old"}


def test_an_input_is_never_replaced(existing_output):
    with pytest.raises(InputError, match="destroy the input"):
        write_directory(existing_output, inputs=[existing_output / "a.npy"])


@pytest.fixture(params=["renameat2", "hard links only", "neither"])
def file_system(request, monkeypatch):
    """Emulate file systems such as NFS and FAT, which lack some operations."""

    def reject_link(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if request.param != "renameat2":
        monkeypatch.setattr(atomic, "_rename_with_flags", lambda *_: False)
    if request.param == "neither":
        monkeypatch.setattr(Path, "hardlink_to", reject_link)


@pytest.mark.parametrize("failing_index", range(7))
def test_an_interrupted_exchange_is_rolled_back(
    existing_output, monkeypatch, file_system, failing_index
):
    write_text_file(
        existing_output / "notes.txt", ["mine"]
    )  # With it, files are moved one at a time.
    original_contents, move_file, calls = (
        read_directory_files(existing_output.parent),
        publishing._move_file,
        count(),
    )

    def interrupt_move(*arguments):
        move_file(*arguments)
        if next(calls) == failing_index:
            raise KeyboardInterrupt

    monkeypatch.setattr(publishing, "_move_file", interrupt_move)
    with pytest.raises(KeyboardInterrupt):
        write_directory(existing_output, "c.npy")
    assert read_directory_files(existing_output.parent) == original_contents


def write_output(output_type, path, text, *, overwrite, during_run=lambda: None):
    create = (
        partial(create_directory_atomically, markers=["marker"])
        if output_type == "directory"
        else create_file_atomically
    )
    with create(path, overwrite=overwrite) as temporary_path:
        write_text_file(
            temporary_path / "marker" if output_type == "directory" else temporary_path, [text]
        )
        during_run()


def read_output(path):
    return (path / "marker" if path.is_dir() else path).read_text().strip()


@pytest.mark.parametrize("other_type", ["file", "directory"])
@pytest.mark.parametrize("output_type", ["file", "directory"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_concurrently_created_output_is_kept(
    tmp_path, file_system, overwrite, output_type, other_type
):
    path = tmp_path / "out"
    other_run = partial(write_output, other_type, path, "other", overwrite=False)
    with pytest.raises(InputError, match="appeared or changed") as error:
        write_output(output_type, path, "current", overwrite=overwrite, during_run=other_run)
    assert read_output(path) == "other"
    assert read_output(Path(str(error.value).split()[-1])) == "current"


@pytest.mark.parametrize("output_type", ["file", "directory"])
@pytest.mark.parametrize("is_edited_in_place", [False, True])
def test_overwrite_keeps_concurrently_modified_output(
    tmp_path, file_system, output_type, is_edited_in_place
):
    path = tmp_path / "out"
    write_output(output_type, path, "first", overwrite=False)
    write_output(output_type, path, "older", overwrite=True)
    assert read_output(path) == "older"
    other_run = partial(write_output, output_type, path, "newer", overwrite=True)
    if is_edited_in_place:
        other_run = partial(write_text_file, path / "marker" if path.is_dir() else path, ["newer"])
    with pytest.raises(InputError, match="appeared or changed"):
        write_output(output_type, path, "current", overwrite=True, during_run=other_run)
    assert read_output(path) == "newer"


@pytest.mark.parametrize("output_type", ["file", "directory"])
@pytest.mark.parametrize("has_earlier_output", [False, True])
def test_a_write_just_before_the_rename_is_kept(
    tmp_path, monkeypatch, file_system, output_type, has_earlier_output
):
    path = tmp_path / "out"
    file_path = path / "marker" if output_type == "directory" else path
    if has_earlier_output:
        write_output(output_type, path, "old", overwrite=False)
    pending_lines = ["other"]

    def patch_with_write(name):
        rename = getattr(publishing, name)

        def write_then_rename(*arguments):
            if pending_lines:
                file_path.parent.mkdir(exist_ok=True)
                write_text_file(file_path, [pending_lines.pop()])
            return rename(*arguments)

        monkeypatch.setattr(publishing, name, write_then_rename)

    for name in ("exchange_if", "_move_file", "_rename_onto_empty_directory"):
        patch_with_write(name)
    with pytest.raises(InputError, match="appeared or changed"):
        write_output(output_type, path, "current", overwrite=True)
    assert read_output(path) == "other"


@pytest.mark.parametrize("output_type", ["file", "directory"])
@pytest.mark.parametrize("has_earlier_output", [False, True])
@pytest.mark.parametrize("has_locks", [True, False])
def test_exactly_one_of_several_concurrent_runs_succeeds(
    tmp_path, monkeypatch, file_system, output_type, has_earlier_output, has_locks
):
    if not has_locks:
        monkeypatch.setattr(output, "lock_directory", nullcontext)
    path, run_count = tmp_path / "out", 4 if has_locks else 2
    if has_earlier_output:
        write_output(output_type, path, "old", overwrite=False)
    barrier = Barrier(run_count, timeout=30)

    def run_and_get_text(text):
        with suppress(InputError):
            write_output(output_type, path, text, overwrite=True, during_run=barrier.wait)
            return text

    with ThreadPoolExecutor(run_count) as executor:
        published = list(filter(None, executor.map(run_and_get_text, "abcd"[:run_count])))
    assert published == [read_output(path)]


def test_a_user_file_added_during_the_run_is_no_conflict(existing_output, file_system):
    add_notes = partial(write_text_file, existing_output / "notes.txt", ["mine"])
    write_output("directory", existing_output, "new", overwrite=True, during_run=add_notes)
    assert read_texts(existing_output) == {"marker": "new", "notes.txt": "mine"}


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_a_directory_that_cannot_be_renamed_keeps_its_inode(tmp_path, monkeypatch, is_mount_point):
    (path := tmp_path / "out").mkdir()
    if is_mount_point:
        monkeypatch.setattr(Path, "is_mount", lambda directory: directory == path)
    else:
        monkeypatch.chdir(path)
    inode = path.stat().st_ino
    for text in ("old", "new"):
        write_output("directory", path, text, overwrite=True)
    assert (path.stat().st_ino, read_texts(path)) == (inode, {"marker": "new"})


def test_no_file_of_an_input_directory_is_replaced(existing_output, tmp_path):
    def write_file(path, input_directory):
        with create_file_atomically(
            path, overwrite=True, inputs=[input_directory]
        ) as temporary_path:
            write_text_file(temporary_path, ["new"])

    (link := tmp_path / "link").symlink_to(existing_output / "a.npy")
    for path in (
        existing_output / "marker",
        existing_output / "text/b",
        existing_output / MANIFEST_NAME,
        link,
    ):
        with pytest.raises(InputError, match="destroy the input"):
            write_file(path, existing_output)
    for _ in range(2):  # The manifest shows that this file is no part of the input.
        write_file(existing_output / "translation.txt", existing_output)
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "config.json").symlink_to(blob := write_text_file(tmp_path / "blob", ["old"]))
    for path in (snapshot / "config.json", blob, write_text_file(snapshot / "vocab.json", ["old"])):
        with pytest.raises(InputError, match="destroy the input"):
            write_file(path, snapshot)


def test_csv_cells_that_resemble_formulas_are_escaped(tmp_path):
    write_csv(tmp_path / "a.csv", ["word", "score"], [["=1+1", -0.5], ["a,b", 1]])
    assert read_file_lines(tmp_path / "a.csv") == ["word,score", "'=1+1,-0.5", '"a,b",1']


def test_a_file_of_an_output_directory_is_never_replaced_alone(tmp_path):
    with create_directory_atomically(
        tmp_path / "scores", markers=["pairs.csv"], overwrite=False
    ) as temporary_path:
        write_text_file(temporary_path / "pairs.csv", ["old"])
    path = tmp_path / "scores" / "pairs.csv"
    with (
        pytest.raises(InputError, match="part of the output"),
        create_file_atomically(path, overwrite=True),
    ):
        pass
    assert read_file_lines(path) == ["old"]


def test_renaming_a_missing_file_never_creates_the_target(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_rename_with_flags", lambda *_: False)
    monkeypatch.setattr(Path, "touch", lambda *_, **__: pytest.fail("the target was claimed"))
    with pytest.raises(FileNotFoundError):
        atomic.rename_exclusively(tmp_path / "missing", tmp_path / "target")
