"""Turn a reader's crash into a gap, so that one odd file does not stop the whole audit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from auditor.errors import InputError
from auditor.files.paths import describe_os_error
from auditor.model import Gaps

# This is an environment variable, so that it reaches worker processes. The tests set it.
RAISE_VARIABLE = "BOUNDARY_AUDIT_DEBUG"


@contextmanager
def contained(gaps: Gaps, file: str, what: str) -> Iterator[None]:
    """Catch an exception in the block, and add a gap that says that `what`, in `file`, was left out.

    `InputError`, `MemoryError` and `ImportError` propagate. If the environment variable
    `BOUNDARY_AUDIT_DEBUG` is set, so does everything but an error from the operating system.
    """
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None:
            gaps.add("skipped_files", file, describe_os_error(error))
            return
        if os.environ.get(RAISE_VARIABLE):
            raise
        # Only the type is reported, because the message may quote the trace.
        gaps.add(
            "skipped_files",
            file,
            f"{what} has a shape that the reader failed on ({type(error).__name__}) and is left out; "
            f"set {RAISE_VARIABLE}=1 to see where, and report it as a bug",
        )
