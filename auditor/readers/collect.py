"""Read trace files into text-free records, and group those by run into batches for `assemble_batch`.

Both the reading and the assembling are spread over worker processes.
"""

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
    """The result of reading all input: batches of records to assemble into runs, and what was read."""

    batches: list[Batch]  # the same whatever the number of workers or the order of paths
    gaps: Gaps
    files_read: int
    formats: list[str]  # sorted


class _FileRecords(Struct, array_like=True):
    """The records read from one file, or from one range of its lines, with the name of its format."""

    file: str
    format: str
    parts: list[Part]


def collect(paths: Sequence[str | Path], system: System, workers: Workers) -> Collected:
    """Read every trace at or below `paths`, and group the records into batches. Duplicate runs count once."""
    gaps, grouping = Gaps(), Grouping()
    format_of: dict[str, str] = {}
    packed: dict[str, Packed] = {}
    with saved_pipes(paths) as (others, piped):
        tasks = plan_tasks([*piped, *find_files(others, gaps)], workers)
        for records, task_gaps, packs in workers.map(partial(_read_task, system), tasks, "Reading"):
            gaps.extend(task_gaps)
            packed |= packs
            for file_records in records:
                format_of[file_records.file] = file_records.format
                grouping.add(file_records.format, file_records.file, file_records.parts)
    batches = list(grouping.batches())
    left_out = count_once(batches, packed, system, workers, gaps)
    return Collected(batches, gaps, *coverage(format_of, packed, batches, left_out, gaps))


def _read_task(
    system: System, pieces: list[Piece]
) -> tuple[list[_FileRecords], list[Gap], dict[str, Packed]]:
    """Read one worker's share of the input: whole files, ranges of lines or shares of a zip.

    Return each file's compressed records, the gaps, and the metadata of each pack by file name.
    """
    context = Context(Probes(system), system.traces, Gaps(), system)
    records: list[_FileRecords] = []
    for source, line_range, share in pieces:
        expansion_limit = ExpansionLimit(source.size_bytes // share.of)
        records += _read(
            InputFile(source.name, context.gaps, source.address, line_range, expansion_limit), context, share
        )
    for file_records in records:
        file_records.parts = [Part(part.keys, compress(part.payload)) for part in file_records.parts]
    return records, list(context.gaps), context.packed


def _read(file: InputFile, context: Context, share: ZipShare, depth: int = 0) -> Iterator[_FileRecords]:
    """Yield the records of a file, or of each file in it if it is an archive. A crash becomes a gap.

    `share` selects the members of a zip that this worker reads. `depth` is the number of archives around the
    file.
    """
    with contained(context.gaps, file.name, "part of the file" if file.line_range else "the file"):
        if is_archive(file.head) and depth < MAX_DEPTH and not is_inspect_log(file.head):
            for inner in files_in(file, context.gaps, share):
                yield from _read(inner, context, ZipShare(), depth + 1)
        elif trace_format := recognise(file, context.gaps):
            yield _FileRecords(file.name, trace_format.name, list(trace_format.read(file, context)))
    context.probes.report_doubts(context.gaps, file.name)
