"""Copy piped input to temporary files, because a reader may read a file twice and in another process."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from auditor.errors import InputError
from auditor.files.paths import DESCRIPTOR, StoredFile


@contextmanager
def saved_pipes(paths: Sequence[str | Path]) -> Iterator[tuple[list[str | Path], list[StoredFile]]]:
    """Copy each pipe among `paths`, such as /dev/stdin, to a file that lasts until the block ends.

    Yield the paths that are not pipes, and the copies. Named pipes are not copied, because nothing may ever
    write to one.
    """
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
            saved.append(StoredFile(name, str(copy), copy.stat().st_size))
        yield [path for path in paths if str(path) not in pipes], saved
