"""Group what the readers took from each file by run, and assemble batches of those groups into runs."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from zstandard import frame_content_size

from auditor.model import Gap, Gaps, Run
from auditor.model.compressed import decompress
from auditor.pricing.reconcile.remainder import bill_remainder
from auditor.probes import Probes
from auditor.readers.crashes import contained
from auditor.readers.format import Context, Part
from auditor.readers.names import rename_agents
from auditor.readers.pack import PACK
from auditor.readers.pack.align import apply_aliases
from auditor.readers.registry import FORMATS
from auditor.system.model import System

BATCH_BYTES = 1024 * 1024  # uncompressed bytes of parts in one batch: a few thousand model calls


class Group(Struct, array_like=True):
    """The records, from one or more files, that are assembled together: usually those of one run.

    Records belong together when they share a key, such as a trace id or a session id.
    """

    format: str
    file: str  # the file of the first part
    payloads: list[bytes]  # each `Part.payload`, compressed because all groups are held in one process
    repeats: set[int] = set()  # the indices of the group's runs that are duplicates of runs in another input
    aliases: dict[int, int] = {}  # maps fingerprints between pack keys; see `pack.align`


Batch = list[Group]


class Grouping:
    """A union-find that groups parts (one file's records of one run) that share a key.

    Parts are joined as they arrive, so that only one copy of each key is held.
    """

    def __init__(self) -> None:
        self._parts: list[tuple[str, str, bytes]] = []
        self._leader: list[int] = []
        self._first_with: dict[object, dict[str, int]] = defaultdict(dict)
        self._assemblers = {trace_format.name: trace_format.assemble for trace_format in FORMATS}

    def add(self, format_name: str, file: str, parts: list[Part]) -> None:
        """Add one file's records, grouping them with any others that share a key, such as a session id.

        Each part's payload must already be compressed.
        """
        first_with = self._first_with[self._assemblers[format_name]]
        for part in parts:
            index = len(self._parts)
            self._parts.append((format_name, file, part.payload))
            self._leader.append(index)
            for other in {first_with.setdefault(key, index) for key in part.keys}:
                self._leader[self._find(index)] = self._find(other)

    def batches(self) -> Iterator[Batch]:
        """Yield the groups in batches of about `BATCH_BYTES`. A group from a pack always ends its batch."""
        groups: dict[int, Group] = {}
        for index, (format_name, file, payload) in enumerate(self._parts):
            if (leader := self._find(index)) not in groups:
                groups[leader] = Group(format_name, file, [])
            groups[leader].payloads.append(payload)
        batch, size_bytes = [], 0
        for group in groups.values():
            batch.append(group)
            size_bytes += (
                BATCH_BYTES if group.format == PACK.name else sum(map(frame_content_size, group.payloads))
            )
            if size_bytes >= BATCH_BYTES:
                yield batch
                batch, size_bytes = [], 0
        if batch:
            yield batch

    def _find(self, index: int) -> int:
        leader = self._leader
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index


def assemble_groups(batch: Batch, system: System) -> tuple[list[list[Run]], list[Gap]]:
    """Return one list of runs for each group in the batch, and the gaps found while assembling them.

    The runs are as their reader makes them, before agents are renamed. Runs marked as duplicates are left
    out.
    """
    context = Context(Probes(system), system.traces, Gaps())
    assemblers = {trace_format.name: trace_format.assemble for trace_format in FORMATS}
    found: list[list[Run]] = [[] for _ in batch]
    for group, runs in zip(batch, found, strict=True):
        with contained(context.gaps, group.file, "a run in it"):
            assembled = list(assemblers[group.format](list(map(decompress, group.payloads)), context))
            runs += [run for index, run in enumerate(assembled) if index not in group.repeats]
        context.probes.report_doubts(context.gaps, group.file)
        for run in runs if group.aliases else ():
            apply_aliases(run, group.aliases)
    return found, list(context.gaps)


def assemble_batch(batch: Batch, system: System) -> tuple[list[Run], list[Gap]]:
    """Return the batch's finished runs, and the gaps found while assembling them.

    Agents get the description's names, and tokens that only a log's own total shows are added as calls.
    """
    found, gaps = assemble_groups(batch, system)
    runs = [run for group_runs in found for run in group_runs]
    for run in runs:
        bill_remainder(run)
    return runs, gaps + rename_agents(runs, system)
