"""Results go to standard output or a file; progress and warnings to standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from auditor.errors import InputError
from auditor.output import write_file

if TYPE_CHECKING:
    from rich.progress import TaskID

    from auditor.workers import Progress

_IN_ASCII = str.maketrans({"×": "x", "→": ">", "−": "-", "–": "-", "’": "'"})  # one each, so tables hold


def tell(message: str) -> None:
    """Messages name files and agents, so they may hold anything."""
    from reports.escape import terminal

    try:
        click.echo("\n".join(map(terminal, message.split("\n"))), err=True)
    except BrokenPipeError:  # as after `2>&1 | head`, which must not change the exit code
        discard(sys.stderr)


def deliver(text: str | bytes, output: Path | None) -> None:
    if output is not None and str(output) != "-":
        write_file(output, text)
    else:
        _print(text)


def _encoded(text: str | bytes) -> bytes:
    """A file made with `>` gets UTF-8 whatever the locale, or the bytes; a terminal, what it can show."""
    if isinstance(text, bytes):
        from reports.escape import terminal

        if not sys.stdout.isatty():
            return text
        text = "\n".join(map(terminal, text.decode(errors="replace").expandtabs().splitlines())) + "\n"
    encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
    if not "→".encode(encoding, errors="ignore"):
        text = text.translate(_IN_ASCII)
    return text.encode(encoding, errors="backslashreplace")


def _print(text: str | bytes) -> None:
    try:
        click.echo(_encoded(text), nl=False)
    except OSError as error:
        discard(sys.stdout)
        # A reader such as `head` has what it wanted, and a failed check must still exit with 1.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output cannot be written: {error.strerror}.") from error


def discard(stream: TextIO) -> None:
    """After a failed write, or Python would complain again on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """A bar on a terminal, which leaves nothing behind."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def show(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        yield show
