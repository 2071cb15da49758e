"""Write results to standard output or a file, and progress and warnings to standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from auditor.errors import InputError
from auditor.files.output import descriptor_of, write_file

if TYPE_CHECKING:
    from rich.progress import TaskID

    from auditor.workers import Progress

# Each replacement is one character, so that tables stay aligned.
_IN_ASCII = str.maketrans({"×": "x", "→": ">", "−": "-", "–": "-", "’": "'"})


class StandardOutputError(InputError):
    """Standard output cannot be written, because it is closed or its disk is full."""


def fill_closed_streams() -> None:
    """Reopen any closed standard stream on the null device.

    Writing to standard output still fails. After `>&-`, the next file to be opened would otherwise take the
    stream's descriptor.
    """
    for name, flags, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))


def tell(message: str) -> None:
    """Print a message to standard error, with control characters escaped, since names may hold anything."""
    from reports.escape import terminal

    try:
        click.echo("\n".join(map(terminal, message.split("\n"))), err=True)
    except OSError:  # as after `2>&1 | head` or on a full disk, which must not change the exit code
        discard(sys.stderr)


def deliver(text: str | bytes | Iterator[bytes], output: Path | None) -> None:
    """Write a result to the file `output`, or to standard output if that is `None` or `-`."""
    if output is None or str(output) == "-" or descriptor_of(output) == 1:
        for piece in [text] if isinstance(text, str | bytes) else text:
            _print(piece)
    else:
        write_file(output, text)


def _encoded(text: str | bytes) -> bytes:
    """Encode text for standard output: as UTF-8 for a file or pipe, or in a terminal's own encoding.

    Bytes pass unchanged to a file or pipe.
    """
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
            raise StandardOutputError(f"standard output cannot be written: {error.strerror}.") from error


def discard(stream: TextIO) -> None:
    """Point a stream at the null device after a failed write, so that Python does not complain on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """Yield a callback that shows progress bars on a terminal and clears them, or `None` elsewhere."""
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
