"""Group the parts of each run, wherever their files were, and assemble batches of groups into runs."""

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

BATCH_BYTES = 1024 * 1024  # of parts in one batch, which is a few thousand model calls


class Group(Struct, array_like=True):
    """Parts that share keys, and so are assembled together. A group is usually one run."""

    format: str
    file: str  # the file of the first part
    payloads: list[bytes]  # compressed, because all groups are held in one process
    repeats: set[int] = set()  # the indices of its runs that are counted from another input
    aliases: dict[int, int] = {}  # maps fingerprints between pack keys; see `pack.align`


Batch = list[Group]


class Grouping:
    """Joins parts by their keys as they arrive, so that only one copy of each key is held."""

    def __init__(self) -> None:
        self._parts: list[tuple[str, str, bytes]] = []
        self._leader: list[int] = []
        self._first_with: dict[object, dict[str, int]] = defaultdict(dict)
        self._assemblers = {each.name: each.assemble for each in FORMATS}

    def add(self, format_name: str, file: str, parts: list[Part]) -> None:
        """Add the parts of one file, joining those that share a key. Payloads must already be compressed."""
        first_with = self._first_with[self._assemblers[format_name]]
        for part in parts:
            index = len(self._parts)
            self._parts.append((format_name, file, part.payload))
            self._leader.append(index)
            for other in {first_with.setdefault(key, index) for key in part.keys}:
                self._leader[self._find(index)] = self._find(other)

    def batches(self) -> Iterator[Batch]:
        groups: dict[int, Group] = {}
        for index, (format_name, file, payload) in enumerate(self._parts):
            groups.setdefault(self._find(index), Group(format_name, file, [])).payloads.append(payload)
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
    """Return the runs of each group as its reader makes them, before agents are renamed, and the gaps."""
    context = Context(Probes(system), system.traces, Gaps())
    assemblers = {each.name: each.assemble for each in FORMATS}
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
    found, gaps = assemble_groups(batch, system)
    runs = [run for its in found for run in its]
    for run in runs:
        bill_remainder(run)
    return runs, gaps + rename_agents(runs, system)
