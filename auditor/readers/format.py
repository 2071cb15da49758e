"""The interface that a trace format implements.

Reading has two steps, each of which may run in another process. `read` turns one file into parts, each of
which holds that file's records of one run. Parts that belong together are then handed to `assemble`, wherever
their files were.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.model import Gap, Gaps, Run
from auditor.probes import Probes
from auditor.system.model import System, TraceHints


class Part(Struct, array_like=True, gc=False):
    """One file's records of one run. Parts that share a key, such as a session id, are assembled together."""

    keys: list[str]  # such as a trace id, or a session id and the ids of its requests
    payload: bytes  # the format's own text-free records, as MessagePack


class Packed(Struct, array_like=True):
    """The count, formats and gaps of the original files that a pack was made from."""

    files_read: int
    formats: list[str]
    gaps: list[Gap]


@dataclass(frozen=True)
class Context:
    """What every reader is given: the description, a collector for gaps, and `Probes`.

    The probes reduce a trace's text to sizes, hashes and other facts.
    """

    probes: Probes
    hints: TraceHints
    gaps: Gaps
    system: System = field(default_factory=System)
    packed: dict[str, Packed] = field(default_factory=dict)  # by the pack's name


Assemble = Callable[[list[bytes], Context], Iterable[Run]]


@dataclass(frozen=True)
class Format:
    """A trace format: its name, and the functions that recognise a file, read it and assemble runs."""

    name: str
    recognises: Callable[[InputFile], bool]  # decides from `InputFile.head`, never from the file's name
    read: Callable[[InputFile, Context], Iterable[Part]]
    # Must not depend on the order of parts. Formats with the same `assemble` function can share a run.
    assemble: Assemble
    splittable: bool = False  # `read` may be given any range of lines of a huge JSON Lines file
    # Set if the format is derived from other logs, so that the input may hold the same run twice.
    second_hand: Literal["converted", "packed"] | None = None
