"""What a trace format must provide.

Reading has two steps, each of which may run in another process. `read` turns one file into parts.
Parts that belong together are then handed to `assemble`, wherever their files were.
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
    """What one file says about one run. Parts that share any key are assembled together."""

    keys: list[str]  # such as a trace id, or a session id and the ids of its requests
    payload: bytes  # the format's own text-free records, as MessagePack


class Packed(Struct, array_like=True):
    """What was read when a pack was made: the original files' count, formats and gaps."""

    files_read: int
    formats: list[str]
    gaps: list[Gap]


@dataclass(frozen=True)
class Context:
    probes: Probes
    hints: TraceHints
    gaps: Gaps
    system: System = field(default_factory=System)
    packed: dict[str, Packed] = field(default_factory=dict)  # by the pack's name


Assemble = Callable[[list[bytes], Context], Iterable[Run]]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[InputFile], bool]  # from `head`, never from the file's name
    read: Callable[[InputFile, Context], Iterable[Part]]
    assemble: Assemble  # must not depend on the order of parts; formats with the same one can share a run
    splittable: bool = False  # `read` may be given any stretch of the lines of a huge JSON Lines file
    # Set if the input may also hold its runs in another form.
    second_hand: Literal["converted", "packed"] | None = None
