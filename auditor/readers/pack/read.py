"""Read a pack. Each Parquet row group is decoded separately, so that workers can share the decoding."""

import io
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.model import Aspect, Gap, Run
from auditor.probes.needs import needs_of, unmet
from auditor.readers.format import Context, Packed, Part
from auditor.readers.pack.seal import CHECKSUM_KEY, TAIL_BYTES, damaged, verify, version_in

_MISFIT = "not as this program writes one. If a later release made it, upgrade boundary-audit"
_OTHER_STRUCTURE = (
    "it was packed without the description's traces.agent_spans, join_by or case_attribute, which "
    "therefore have no effect; pack the traces again with --system"
)


class About(Struct):
    """The pack's metadata, which is stored as JSON in the Parquet footer."""

    files_read: int
    formats: list[str]
    gaps: list[Gap] = []
    anonymous: bool = False
    probed: dict[str, list[str]] = {}  # the text checks made at packing, as `needs_of` returns them


class _Payload(Struct, array_like=True):
    """One serialised row group, with its pack's name and the kinds of information that the pack lacks."""

    file: str
    lacking: list[Aspect]
    rows: bytes


def recognises(file: InputFile) -> bool:
    if version_in(file.head):
        return True
    if not file.head.startswith(b"PAR1"):
        return False
    with file.open() as stream:  # the start may be damaged, so look at the end
        if stream.seekable():
            stream.seek(max(0, stream.seek(0, io.SEEK_END) - TAIL_BYTES))
        return CHECKSUM_KEY.encode() in stream.read(TAIL_BYTES)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    from auditor.readers.pack import table

    with file.open() as stream:
        data = stream.read()
    verify(data, file.name)
    try:
        about_json, groups = table.split(data)
        about = msgspec.json.decode(about_json, type=About)
        lacking = unmet(needs_of(context.system), about.probed)
        payloads = [_Payload(file.name, lacking, msgspec.msgpack.encode(rows)) for rows in groups]
    except (*table.ERRORS, msgspec.DecodeError):
        raise damaged(file.name, _MISFIT) from None
    if "structure" in lacking:
        context.gaps.add("doubtful_records", file.name, _OTHER_STRUCTURE)
    context.packed[file.name] = Packed(about.files_read, about.formats, about.gaps)
    return (Part([], msgspec.msgpack.encode(payload)) for payload in payloads)


def assemble(payloads: list[bytes], context: Context) -> list[Run]:
    from auditor.readers.pack import table

    (payload,) = (msgspec.msgpack.decode(encoded, type=_Payload) for encoded in payloads)
    try:
        runs = table.runs_in(msgspec.msgpack.decode(payload.rows, type=table.Rows))
    except table.ERRORS:
        raise damaged(payload.file, _MISFIT) from None
    if not all(map(_is_linked, runs)):
        raise damaged(payload.file, _MISFIT)
    for run in runs if payload.lacking else ():
        run.withheld = tuple(sorted({*run.withheld, *payload.lacking}))
    return runs


def _is_linked(run: Run) -> bool:
    """Whether the run has a thread, and each crossing refers to existing threads with the parent first."""
    thread_count = len(run.threads)
    return thread_count > 0 and all(
        0 <= crossing.parent < thread_count
        and (crossing.child is None or crossing.parent < crossing.child < thread_count)
        for crossing in run.crossings
    )
