"""Collapse or remove a Claude Code agent."""

import re
from pathlib import Path

from auditor.fixing.edit.definition import Definition
from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job
from auditor.fixing.mentions import heading
from auditor.fixing.patchers.claude_settings import Settings
from auditor.fixing.patchers.skill import add_skill, can_delete_agent, skill_file
from auditor.system.definitions.claude_agent import tool_entries
from auditor.system.definitions.claude_plugin import MANIFEST
from auditor.system.grants import covers, denies
from auditor.system.harness import BUILT_IN_AGENTS, MAIN
from gates.words import listed

_RESTRICTING_KEYS = ("permissionMode", "hooks", "isolation", "maxTurns")
_CAPABILITY_KEYS = ("model", "effort", "skills", "memory", "mcpServers")
_NOT_BY_NAME = ("fork", "workflow-subagent")
# In a skill, Claude Code runs text in these forms as a shell command before the model sees it.
_RUNS_A_COMMAND = re.compile(r"(?<!\S)!`|^[ \t]*```!", re.MULTILINE)


def remove(job: Job) -> None:
    """Delete the agent's file and add a deny rule, which also blocks a user's own agent of that name."""
    file, settings = job.context.origin(job.agent).defined_in, Settings(job)
    if job.agent in _NOT_BY_NAME or job.agent == MAIN:
        raise ByHandError(f"No Agent call names {job.agent}, so no rule can deny it.")
    if file:
        job.project.write(file, None)
    if not file or settings.can_be_patched:
        settings.deny(f"Agent({job.agent})")


def collapse(job: Job) -> None:
    """Move the instructions of the job's agent to its parents, and delete its file if no caller needs it.

    They become a skill for a main agent that has no file, and are appended to the file of any other parent.
    """
    file, hosts = job.context.origin(job.agent).defined_in, job.context.hosts(job.agent)
    if not hosts:
        raise ByHandError(f"{job.agent} calls only itself.")
    if file is None:
        _collapse_undefined(job, hosts)
        return
    child = Definition(job.project.text(file))
    for host in hosts:
        if host == MAIN and not job.context.origin(MAIN).defined_in:
            _into_skill(job, child, Path(file))
        else:
            _into_checklist(job, child, host)
    if can_delete_agent(job):
        job.project.write(file, None)
        if job.agent in BUILT_IN_AGENTS:  # deleting the file would bring back the built-in agent
            remove(job)
    _say_what_is_lost(job, child, listed(hosts))


def _collapse_undefined(job: Job, hosts: list[str]) -> None:
    """Collapse an agent that has no definition file into `hosts`, the agents that take over its work.

    A built-in agent gets a deny rule, unless other callers need it. Any other agent is left alone if its
    instructions were already moved. Otherwise this raises `ByHandError`.
    """
    if job.agent not in job.context.stack(job.agent).built_in_agents:
        if _was_moved(job, hosts):
            return
        raise ByHandError(f"No definition of {job.agent} is among the files given with `--system`.")
    if not job.context.is_gone(job.agent):
        raise ByHandError(f"Denying {job.agent} would take it from its other callers too.")
    remove(job)
    if job.agent in ("Explore", "Plan"):
        job.widenings.append(f"{job.agent} cannot edit files, and {listed(hosts)} will now do its work.")


def _was_moved(job: Job, hosts: list[str]) -> bool:
    """Whether an earlier collapse made the agent's instructions a skill, or a section in a parent's file.

    `hosts` names the parents.
    """
    skill = "/".join(skill_file(Path("skills"), job.agent).parts)
    files = filter(None, (job.context.origin(host).defined_in for host in hosts))
    return any(heading(job.agent) in job.project.text(file) for file in files) or any(
        any(job.project.root.glob(f"{above}{skill}")) for above in ("", "*/", "*/*/")
    )


def _into_skill(job: Job, child: Definition, file: Path) -> None:
    if _RUNS_A_COMMAND.search(child.body):
        raise ByHandError(
            "Its instructions hold `!` before a backtick, which a skill would run as a command."
        )
    if denies(job.context.system.blocked_tools, "Skill"):
        raise ByHandError("The settings deny the Skill tool.")
    above = file.absolute().parents
    home = (
        next((folder for folder in above if (folder / MANIFEST).is_file()), None)
        if ":" in job.agent
        else None
    )
    home = home or next((folder.parent for folder in above if folder.name == "agents"), None)
    if home is None:
        raise ByHandError("Its file is in no `agents` folder, so the place for skills is not known.")
    skill = skill_file(home / "skills", job.agent)
    if job.project.read(home / "commands" / f"{skill.parent.name}.md") is not None:
        raise ByHandError(f"A skill named {skill.parent.name} would hide the command of that name.")
    description, lines = child.head.get("description"), child.head.lines_of_key("description")
    add_skill(job, skill, description, child.body, child.ending, lines)


def _into_checklist(job: Job, child: Definition, host: str) -> None:
    """Append the child's instructions to the file of its parent `host`, and add the tools that it lacks.

    They do not become a skill, since a subagent seldom has the Skill tool.
    """
    file = job.context.origin(host).defined_in
    if file is None:
        raise ByHandError(f"Its caller {host} has no definition to take the instructions.")
    with job.editing(file) as parent:
        if heading(job.agent) not in parent.body:
            lines = [
                "",
                heading(job.agent),
                "",
                f"Do this yourself where you would have started {job.agent}.",
                "",
            ]
            gap = "" if parent.body.endswith("\n") or not parent.body else parent.ending
            steps = re.sub(r"\r?\n", parent.ending, child.body.strip("\r\n") + "\n")
            parent.body += gap + "".join(line + parent.ending for line in lines) + steps
        if "tools" in parent.head.data:
            held = tool_entries(parent.head.get("tools"))
            needed = job.context.tools_used(job.agent) or job.context.agent(job.agent).tools or ()
            if gained := sorted(tool for tool in needed if not covers(held, tool)):
                parent.head.add_items(["tools"], gained)
                job.widenings.append(f"{host} gains {listed(gained, 20)}, to do the work of {job.agent}.")
        if parent.head.get("maxTurns"):
            job.notes.append(f"The `maxTurns` of {host} now has to cover the work of {job.agent} too.")


def _say_what_is_lost(job: Job, child: Definition, hosts: str) -> None:
    """Record on the job the child's restrictions and settings that no longer apply after the collapse.

    `hosts` is a phrase that names the agents which take over its work.
    """
    agent = job.context.agent(job.agent)
    if agent.tools is not None or agent.denied:
        bound = f"was denied {listed(agent.denied)}" if agent.tools is None else f"had {_only(agent.tools)}"
        job.widenings.append(f"{job.agent} {bound}. Its instructions now run with every tool of {hosts}.")
    if guards := [f"`{key}`" for key in _RESTRICTING_KEYS if child.head.get(key)]:
        job.widenings.append(f"The work of {job.agent} is no longer held by its {listed(guards)}.")
    if capabilities := [
        f"`{key}`" for key in _CAPABILITY_KEYS if child.head.get(key) not in (None, "inherit")
    ]:
        job.notes.append(f"What {job.agent} set under {listed(capabilities)} does not move with it.")


def _only(tools: list[str]) -> str:
    return f"only {listed(tools, 10)}" if tools else "no tools"
