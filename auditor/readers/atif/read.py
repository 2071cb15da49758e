"""Recognise ATIF files, and turn each trajectory, with those embedded in it, into a `Part` for assembly."""

import posixpath
import re
from collections.abc import Iterator

import msgspec

from auditor.files.input_file import InputFile
from auditor.files.json_sniffing import has_top_level
from auditor.model import PromptPart, Thread
from auditor.probes.text import as_text
from auditor.readers.atif.records import AtifAgent, Document, Ref, Trajectory
from auditor.readers.atif.steps import Walker
from auditor.readers.fields import version_of
from auditor.readers.format import Context, Part

_TRAJECTORY = msgspec.json.Decoder(Trajectory, strict=False)
_VERSION = re.compile(rb'"schema_version"\s*:\s*"ATIF')
_COMPRESSED = re.compile(r"\.(?:gz|xz|zst|bz2)$")
_STACKS = ("claude-code", "codex", "gemini-cli", "opencode", "qwen-code")


def recognises(file: InputFile) -> bool:
    return b'"ATIF' in file.head and has_top_level(file.head, _VERSION)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    path = posixpath.normpath(_COMPRESSED.sub("", file.name).replace("\\", "/"))
    for line, top in file.records(_TRAJECTORY):
        trajectories, documents, keys = [top], [], set()
        for trajectory in trajectories:
            trajectories += trajectory.subagent_trajectories or []
            document = _document(trajectory, file.name, line, context)
            document.own.trajectory_path = path if trajectory is top else None
            documents.append(document)
            refs = [link.ref for link in document.links]
            for ref in filter(None, (*refs, document.parent, document.continued_in)):
                if ref.trajectory_path:
                    relative = ref.trajectory_path.replace("\\", "/")
                    ref.trajectory_path = posixpath.normpath(
                        posixpath.join(posixpath.dirname(path), relative)
                    )
            for ref in filter(None, (*refs, document.parent, document.continued_in, document.own)):
                keys |= {ref.session_id, ref.trajectory_id, ref.trajectory_path}
            keys.add(f"steps {document.steps[:3]}")  # this key groups copies that have no id
        yield Part(sorted(f"atif {key}" for key in keys if key), msgspec.msgpack.encode(documents))


def _document(trajectory: Trajectory, file: str, line: int, context: Context) -> Document:
    agent = trajectory.agent or AtifAgent()
    thread = Thread(agent.name or "", harness_prompt=True)
    if agent.tool_definitions:
        functions = (tool.get("function", tool) for tool in agent.tool_definitions)
        named = [tool for tool in functions if isinstance(tool, dict) and "name" in tool]
        thread.prompt_parts = [PromptPart("tool", str(tool["name"]), len(as_text(tool))) for tool in named]
        thread.offered_tools = [part.name for part in thread.prompt_parts]
    document = Document(file, Ref(trajectory.trajectory_id, None, trajectory.session_id), thread)
    document.parent = _ref(trajectory.parent_trajectory_ref)
    document.continued_in = _ref(trajectory.continued_trajectory_ref)
    document.has_copied_context = bool((agent.extra or {}).get("continuation_index"))
    document.workdir = trajectory.project_path
    if (name := (agent.name or "").lower().replace("_", "-")) in _STACKS:
        document.stack, document.stack_version = name, version_of(agent.version)
    Walker(document, agent, line, context).walk(trajectory.steps)
    return document


def _ref(given: str | Ref | None) -> Ref | None:
    return Ref(trajectory_path=given) if isinstance(given, str) else given
