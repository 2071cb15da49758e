"""What the start of a session says of its task, and of whose session it is."""

import re

from auditor.probes import Probes
from auditor.readers.claude.delegation import between
from auditor.readers.claude.lines import Line
from auditor.readers.claude.strands import Strand

_TEAM_LEAD = "team-lead"
_COMMAND = re.compile(r"/?(\w[\w:.-]{0,79})")


def take_teammate(strand: Strand, line: Line) -> None:
    """A teammate in a pane of its own logs like a root."""
    if line.team_name and line.agent_name not in (None, _TEAM_LEAD) and not strand.child:
        strand.child, strand.agent_type = True, line.agent_name
        strand.agent_id, strand.member = strand.sessions[0], f"{line.agent_name}@{line.team_name}"


def take_first_prompt(strand: Strand, text: str, probes: Probes) -> None:
    """The last one before a request counts, since local commands may come before the task."""
    strand.task = None
    if text.startswith("<command-"):
        name, arguments = between(text, "command-name"), between(text, "command-args")
        strand.task = _named(name)
        text = f"{name} {arguments}" if arguments else ""  # the name alone says nothing of this run
    elif text.startswith("/"):
        strand.typed_name = _named(text)
    strand.brief = probes.brief(text) if text else None


def take_first_skill(strand: Strand, arguments: object) -> None:
    if isinstance(arguments, dict) and not strand.task:
        strand.task = _named(arguments.get("skill") or arguments.get("command"))


def _named(command: object) -> str | None:
    """A skill and the slash command that runs it are one task."""
    found = _COMMAND.fullmatch(command.partition(" ")[0]) if isinstance(command, str) else None
    return f"/{found[1]}" if found else None
