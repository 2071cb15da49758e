"""Read paths into batches of parts, which `assemble_batch` turns into runs. Workers share both steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import Struct

from auditor.files.archives import MAX_DEPTH, ZipShare, files_in, is_archive
from auditor.files.compression import ExpansionLimit
from auditor.files.input_file import InputFile
from auditor.files.paths import find_files
from auditor.files.pipes import saved_pipes
from auditor.model import Gap, Gaps
from auditor.model.compressed import compress
from auditor.probes import Probes
from auditor.readers.batches import Batch, Grouping, assemble_batch
from auditor.readers.crashes import contained
from auditor.readers.format import Context, Packed, Part
from auditor.readers.recognise import is_inspect_log, recognise
from auditor.readers.second_hand import count_once, coverage
from auditor.readers.tasks import Piece, plan_tasks
from auditor.system.model import System
from auditor.workers import Workers

__all__ = ["Batch", "Collected", "assemble_batch", "collect"]


@dataclass(frozen=True)
class Collected:
    batches: list[Batch]  # the same whatever the number of workers or the order of paths
    gaps: Gaps
    files_read: int
    formats: list[str]  # sorted


class _Reading(Struct, array_like=True):
    file: str
    format: str
    parts: list[Part]


def collect(paths: Sequence[str | Path], system: System, workers: Workers) -> Collected:
    gaps, grouping = Gaps(), Grouping()
    format_of: dict[str, str] = {}
    packed: dict[str, Packed] = {}
    with saved_pipes(paths) as (others, piped):
        tasks = plan_tasks([*piped, *find_files(others, gaps)], workers)
        for readings, found, packs in workers.map(partial(_read_task, system), tasks, "Reading"):
            gaps.extend(found)
            packed |= packs
            for reading in readings:
                format_of[reading.file] = reading.format
                grouping.add(reading.format, reading.file, reading.parts)
    batches = list(grouping.batches())
    left_out = count_once(batches, packed, system, workers, gaps)
    return Collected(batches, gaps, *coverage(format_of, packed, batches, left_out, gaps))


def _read_task(system: System, pieces: list[Piece]) -> tuple[list[_Reading], list[Gap], dict[str, Packed]]:
    context = Context(Probes(system), system.traces, Gaps(), system)
    readings: list[_Reading] = []
    for source, line_range, share in pieces:
        expansion_limit = ExpansionLimit(source.size_bytes // share.of)
        readings += _read(
            InputFile(source.name, context.gaps, source.address, line_range, expansion_limit), context, share
        )
    for reading in readings:
        reading.parts = [Part(part.keys, compress(part.payload)) for part in reading.parts]
    return readings, list(context.gaps), context.packed


def _read(file: InputFile, context: Context, share: ZipShare, depth: int = 0) -> Iterator[_Reading]:
    with contained(context.gaps, file.name, "part of the file" if file.line_range else "the file"):
        if is_archive(file.head) and depth < MAX_DEPTH and not is_inspect_log(file.head):
            for inner in files_in(file, context.gaps, share):
                yield from _read(inner, context, ZipShare(), depth + 1)
        elif known := recognise(file, context.gaps):
            yield _Reading(file.name, known.name, list(known.read(file, context)))
    context.probes.report_doubts(context.gaps, file.name)
