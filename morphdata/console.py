"""Shared behavior of all commands: error reporting, progress display and tables."""

import re
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import wraps
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from morphdata.errors import InputError
from morphdata.files.cache import configure_library_caches
from morphdata.files.output import command_inputs
from morphdata.files.streams import STANDARD_STREAM, release_stdin_copy, reserve_stdout
from morphdata.files.text import Text, count_lines

if TYPE_CHECKING:  # rich is imported on first use, which most short commands never reach.
    from rich.progress import Progress

AnyText = Annotated[
    bool, typer.Option("--any-text", help="Skip the checks of the text's language and alignment.")
]
Encoding = Annotated[str, typer.Option(help="The lexicon's encoding, such as iso-8859-1.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]


_OUTPUT_PARAMETERS = frozenset(["out", "target_out", "changes"])
# Parameters of type `str` that hold a path, after an optional prefix such as `hf:` or `LANGUAGE=`.
_STRING_PATH_PARAMETERS = frozenset(
    ["model", "encoder", "tagger", "file", "files", "source_tags", "target_tags"]
)
# Seconds before the first progress report, and between reports on a terminal and in a log file.
_INITIAL_DELAY, _TERMINAL_INTERVAL, _LOG_INTERVAL = 3.0, 0.5, 15.0


def create_choice_option(literal_type: Any, description: str = "") -> Any:
    """Return an option that only lists its choices. The Python API validates the value."""
    names = get_args(getattr(literal_type, "__value__", literal_type))
    return typer.Option(metavar="|".join(names), help=description)


class _App(typer.Typer):
    """Gives every command the same handling of `-`, and protects its inputs from its outputs."""

    def command(self, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        register = super().command(*args, **kwargs)
        return lambda function: register(_handle_paths(function))


def _handle_paths(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run_command(**arguments: Any) -> None:
        inputs = _collect_paths(arguments, arguments.keys() - _OUTPUT_PARAMETERS)
        outputs = _collect_paths(arguments, arguments.keys() & _OUTPUT_PARAMETERS)
        for paths, stream in ((inputs, "input"), (outputs, "output")):
            if paths.count(STANDARD_STREAM) > 1:
                raise InputError(f"only one {stream} can be `-`, which is standard {stream}")
        redirection = reserve_stdout() if STANDARD_STREAM in outputs else nullcontext()
        with command_inputs.set(inputs), redirection:
            command(**arguments)

    return run_command


def _collect_paths(arguments: Mapping[str, Any], names: Iterable[str]) -> list[Path]:
    paths = []
    for name in names:
        for value in arguments[name] if isinstance(arguments[name], list) else [arguments[name]]:
            if isinstance(value, Path):
                paths.append(value)
            elif value and name in _STRING_PATH_PARAMETERS:
                paths.append(Path(re.sub(r"^(?:hf:|spacy:|\w+=)", "", value)))
    return paths


def create_app(description: str | None = None) -> typer.Typer:
    return _App(
        help=description,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="In place of one file, - is standard input or output. --version prints the version.",
    )


def run_app(app: typer.Typer) -> None:
    if "--version" in sys.argv[1:]:
        from importlib.metadata import version

        print(f"morphoscope {version('morphoscope')}")
        return
    # Exiting through an exception runs the handlers that remove incomplete output.
    signal.signal(signal.SIGTERM, lambda signal_number, _frame: sys.exit(128 + signal_number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    configure_library_caches()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError as error:
        sys.exit(f"error: out of memory. {error}")
    finally:
        release_stdin_copy()


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | Callable[[], int | None]
) -> Iterator[Item]:
    """Yield `items`, and display the progress as `report_progress` does."""
    completed_count = 0
    with report_progress(description, lambda: completed_count, total):
        for item in items:
            yield item
            completed_count += 1


def track_line_progress[Item](
    text: Text, items: Iterable[Item], description: str
) -> Iterator[Item]:
    """`track_progress` for `items` that correspond to the lines of `text`."""
    return track_progress(items, description, lambda: count_lines(text))


@contextmanager
def report_progress(
    description: str, get_completed: Callable[[], int], total: int | Callable[[], int | None]
) -> Iterator[None]:
    """Display progress on stderr once the block has run for `_INITIAL_DELAY` seconds.

    A callable `total` is evaluated only then. A thread polls `get_completed`, so the display also
    advances during a slow item.
    """
    start_time, finished = time.monotonic(), Event()

    def run_display() -> None:
        if finished.wait(_INITIAL_DELAY):
            return
        try:
            total_count = total() if callable(total) else total
        except InputError:  # The main thread reads the same input, and reports the error.
            total_count = None
        is_terminal = sys.stderr.isatty()
        display = _create_display(is_terminal)
        task_id = display.add_task(description, total=total_count or None, status="")
        with display if is_terminal else nullcontext():
            display.console.show_cursor()  # An abandoned generator would never restore it.
            while not finished.is_set():
                count = get_completed()
                status = _format_status(count, total_count, time.monotonic() - start_time)
                display.update(task_id, completed=count, status=status, refresh=is_terminal)
                if not is_terminal:
                    display.console.out(f"{description}: {status}", highlight=False)
                finished.wait(_TERMINAL_INTERVAL if is_terminal else _LOG_INTERVAL)

    thread = Thread(target=run_display, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _create_display(is_terminal: bool) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        TextColumn("{task.fields[status]}"),
        console=Console(stderr=True, force_terminal=is_terminal, force_jupyter=False),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,  # stdout may carry the command's output data.
        redirect_stderr=False,
    )


def _format_status(count: int, total: int | None, seconds: float) -> str:
    elapsed = f"{timedelta(seconds=round(seconds))} elapsed"
    if not total or count > total:
        return f"{count:,} done, {elapsed}"
    remaining = timedelta(seconds=round(seconds * (total - count) / count)) if count else "-:--:--"
    return f"{count:,} of {total:,} ({count / total:.0%}), {elapsed}, {remaining} left"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, title=title, title_justify="left")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    # Cells hold user text, not markup. A log file's table must not wrap at the default 80 columns.
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
