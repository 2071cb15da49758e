"""Read a Claude Code file into text-free records, grouped by session."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from auditor.files.input_file import InputFile
from auditor.files.json_records import decode, describe_mismatch
from auditor.readers.claude.layout import ANY, layout_of, unwrapped
from auditor.readers.claude.lines import LINE, SIDECAR, Line
from auditor.readers.claude.reused_ids import rename_reused
from auditor.readers.claude.scan import StrandScanner
from auditor.readers.claude.strands import Payload, Strand
from auditor.readers.format import Context, Part

_WORKFLOW_FOLDER = re.compile(r"workflows[/\\]([^/\\]+)[/\\]$")
_encode = msgspec.msgpack.Encoder().encode


def recognises(file: InputFile) -> bool:
    return layout_of(file.head) is not None


def read(file: InputFile, context: Context) -> Iterator[Part]:
    """Yield a `Part` for each session in the file: its threads' records, and ids that other files may share.

    A subagent's metadata file gives one part with the subagent's type. A workflow's journal gives none.
    """
    layout = layout_of(file.head)
    # Only the file paths tie a child's log to its metadata file (the sidecar) and to its workflow.
    folder, _, name = file.name.rpartition("agent-")
    named_id = name.partition(".")[0]
    if layout == "sidecar":
        for _, metadata in file.records(SIDECAR):
            strand = Strand([], True, named_id, metadata.tool_use_id, typed=bool(metadata.is_whole_turn))
            strand.agent_type = metadata.custom_agent_type or metadata.agent_type
            yield Part([folder + named_id], _encode(Payload(file.name, [strand])))
    elif layout != "journal":
        scanner = StrandScanner(context.probes)
        scanner.scan(_wrapped_lines(file, context) if layout == "wrapped" else file.records(LINE))
        for number in scanner.unread_lines:
            reason = "it has token counts but is not of type `assistant`; check what wrote or edited it"
            context.gaps.add("skipped_lines", file.name, reason, number)
        for strands in _by_session(scanner.strands):
            keys = sorted({f"session {session}" for strand in strands for session in strand.sessions})
            if any(strand.reused_ids for strand in strands):
                rename_reused(strands)
            for strand in strands:
                keys += strand.calls
                members = {strand.member, *(report.member for report in strand.reports)}
                keys += sorted(f"teammate {member}" for member in members if member)
                if strand.agent_id == named_id:
                    keys.append(folder + named_id)
                    workflow = _WORKFLOW_FOLDER.search(folder)
                    strand.workflow_id = workflow[1] if workflow else None
            yield Part(keys, _encode(Payload(file.name, strands)))


def _by_session(strands: list[Strand]) -> list[list[Strand]]:
    """Group a file's threads by their first session id.

    A thread without a session id is given the file's first one, or else the id of the file's first request.
    """
    known = next((session for strand in strands for session in strand.sessions if session), None)
    known = known or next((call_id for strand in strands for call_id in strand.calls), "unnamed")
    sessions = defaultdict(list)
    for strand in strands:
        strand.sessions[0] = strand.sessions[0] or known
        sessions[strand.sessions[0]].append(strand)
    return list(sessions.values())


def _wrapped_lines(file: InputFile, context: Context) -> Iterator[tuple[int, Line]]:
    """Yield each Agent SDK message, with its line number, from a log that wraps them in other JSON."""
    for number, record in file.records(ANY):
        if message := unwrapped(record):
            try:
                yield number, decode(LINE, msgspec.json.encode(message))
            except msgspec.DecodeError as error:
                context.gaps.add("skipped_lines", file.name, describe_mismatch(error), number)
