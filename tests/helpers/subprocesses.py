"""Runs a command's entry point in a process forked from one that has imported the libraries.

Importing fairseq takes longer than most of the tests' commands. The plugin is not imported early,
so `--user-dir` still has to load it.
"""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from pathlib import Path
from subprocess import CompletedProcess

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["fairseq", "torch._dynamo", "matplotlib.figure", "scipy.stats", "sklearn.ensemble"]
)


def run_forked(
    command, stdin=None, directory=".", max_file_size=resource.RLIM_INFINITY, kill_at_limit=False
):
    """A write beyond `max_file_size` bytes fails or, with `kill_at_limit`, kills the process."""
    readers, writers = zip(*(_PROCESSES.Pipe(duplex=False) for _ in range(2)), strict=True)
    arguments = (
        command,
        stdin or "",
        Path(directory).resolve(),
        max_file_size,
        kill_at_limit,
        writers,
    )
    process = _PROCESSES.Process(target=_run_entry_point, args=arguments)
    process.start()
    for writer in writers:
        writer.close()
    with ThreadPoolExecutor(2) as threads:
        outputs = list(threads.map(_read_pipe, readers))
    process.join()
    return CompletedProcess(command, process.exitcode, *outputs)


def _read_pipe(reader):
    with reader:
        return b"".join(iter(lambda: os.read(reader.fileno(), 2**16), b"")).decode()


def _run_entry_point(command, stdin, directory, max_file_size, kill_at_limit, writers):
    os.chdir(directory)
    with tempfile.TemporaryFile(buffering=0) as stdin_file:
        stdin_file.write(stdin.encode())
        stdin_file.seek(0)
        for source, stream in zip([stdin_file, *writers], [sys.stdin.fileno(), 1, 2], strict=True):
            os.dup2(source.fileno(), stream)
    sys.stdout, sys.stderr = (os.fdopen(stream, "w", encoding="utf-8") for stream in (1, 2))
    logging.root.handlers.clear()  # fairseq's commands set logging up before they import fairseq.
    logging.root.setLevel(logging.WARNING)
    (script,) = entry_points(group="console_scripts", name=Path(command[0]).name)
    main, sys.argv, sys.dont_write_bytecode = script.load(), command, True
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kill_at_limit else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))
    try:
        sys.exit(main())
    except Exception:  # As the interpreter would report it.
        sys.excepthook(*sys.exc_info())
        sys.exit(1)
