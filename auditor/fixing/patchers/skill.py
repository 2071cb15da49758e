"""An agent's instructions as a skill, and its file gone. Claude Code and Codex share the format."""

import re
from pathlib import Path

from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job


def skill_file(skills: Path, agent: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", agent.rpartition(":")[2]).strip("-").lower()
    if not name:
        raise ByHandError(f"The name {agent} makes no name for a skill.")
    return skills / name / "SKILL.md"


def add_skill(job: Job, file: Path, description: str, body: str, ending: str) -> None:
    """`description` is the key and its value, as lines of YAML."""
    text = f"---{ending}name: {file.parent.name}{ending}{description}---{ending}{body}"
    if job.project.read(file) not in (None, text):
        raise ByHandError(f"There is a skill named {file.parent.name} already.")
    job.project.write(file, text)
    job.notes.append(
        f"The instructions of {job.agent} are now the skill `{file.parent.name}`, word for word."
    )


def retires(job: Job) -> bool:
    """It does unless the plan leaves a caller that still needs it."""
    if not (gone := job.context.is_gone(job.agent)):
        job.notes.append(f"{job.agent} stays for its other callers, so tell this one not to start it.")
    return gone
