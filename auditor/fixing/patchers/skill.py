"""Turn an agent's instructions into a skill. Claude Code and Codex share the format."""

import json
import re
from pathlib import Path

from auditor.fixing.edit.lines import ByHandError, readable
from auditor.fixing.job import Job
from auditor.system.definitions.frontmatter import mapping


def skill_file(skills: Path, agent: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", agent.rpartition(":")[2]).strip("-").lower()
    if not name:
        raise ByHandError(f"The name {agent} makes no name for a skill.")
    return skills / name / "SKILL.md"


def add_skill(job: Job, file: Path, description: object, body: str, ending: str, lines: str = "") -> None:
    """Add a skill to the project at `file`, with `body` as its instructions and `ending` as its line ending.

    `description` is the value of the agent's `description` key, and `lines` that key's YAML source, which is
    reused if possible. Raises `ByHandError` if `description` is not text, or another skill is at `file`.
    """
    if not isinstance(description, str) or not description.strip():
        raise ByHandError(f"{job.agent} has no description in plain text, which a skill needs.")
    # Lines that use an alias, for example, mean something else outside their own file.
    if mapping(readable(lines)) != {"description": description}:
        lines = f"description: {json.dumps(description, ensure_ascii=False)}{ending}"
    name = file.parent.name
    written_name = name if mapping(f"name: {name}") == {"name": name} else json.dumps(name)
    text = f"---{ending}name: {written_name}{ending}{lines}---{ending}{body}"
    if job.project.read(file) not in (None, text):
        raise ByHandError(f"There is a skill named {file.parent.name} already.")
    job.project.write(file, text)
    job.notes.append(
        f"The instructions of {job.agent} are now the skill `{file.parent.name}`, word for word."
    )


def can_delete_agent(job: Job) -> bool:
    """Whether the plan collapses the job's agent into all its callers. If not, add a note to `job.notes`."""
    if not (gone := job.context.is_gone(job.agent)):
        job.notes.append(f"{job.agent} stays for its other callers, so tell this one not to start it.")
    return gone
