"""Traces that a shell pipes in. A reader may go over a file twice, and in another process."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from auditor.errors import InputError
from auditor.readers.sources import DESCRIPTOR, Source


@contextmanager
def saved_pipes(paths: Sequence[str | Path]) -> Iterator[tuple[list[str | Path], list[Source]]]:
    """The other paths, and a private copy of each pipe. A named pipe might never be written to."""
    pipes = sorted({str(path) for path in paths if DESCRIPTOR.fullmatch(str(path)) and Path(path).is_fifo()})
    with ExitStack() as stack:
        saved = []
        for name in pipes:
            try:
                copy = Path(stack.enter_context(TemporaryDirectory()), "piped")
                with Path(name).open("rb") as pipe, copy.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
            except OSError as error:
                raise InputError(
                    f"{name}: it cannot be copied to the temporary folder ({error.strerror}). "
                    "Save the traces to a file, and give that."
                ) from error
            saved.append(Source(name, str(copy), copy.stat().st_size))
        yield [path for path in paths if str(path) not in pipes], saved
