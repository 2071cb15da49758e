"""Patch Codex's `config.toml` and agent files."""

from pathlib import Path

from auditor.fixing.edit import toml_text
from auditor.fixing.edit.lines import ByHandError, readable
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers.model_name import check_family
from auditor.fixing.patchers.skill import add_skill, can_delete_agent, skill_file
from auditor.system.definitions.codex import CONFIG, read_file
from auditor.system.harness import MAIN
from gates.words import listed


def _home(job: Job) -> Path:
    """Return the folder that holds, or would hold, Codex's `config.toml`."""
    origin = job.context.origin(MAIN)
    if origin.codex:
        return Path(origin.file).parent  # `origin.file` is the configuration or the `agents` folder
    if not job.project.is_given:
        raise ByHandError("No project was given with `--system`.")
    return job.project.root / ".codex"


def _file(job: Job) -> str:
    file = job.context.origin(job.agent).defined_in
    if job.agent in job.context.stack(job.agent).built_in_agents:
        raise ByHandError(f"{job.agent} is built in, so it has no file.")
    if file is None or Path(file).name == CONFIG:
        raise ByHandError(f"No file of {job.agent} is among those given with `--system`.")
    return file


def _configure(job: Job, key: str, value: str | int) -> None:
    file = _home(job) / CONFIG
    job.project.reserve(file, key, value)
    job.project.write(file, toml_text.set_value(job.project.read(file) or "", key, value))
    job.notes.append("Codex reads a project's `.codex/config.toml` only once the project is trusted.")


def _model(job: Job) -> None:
    check_family(job.context.models(job.agent) or ["gpt"], job.value)
    if job.agent == MAIN:
        _configure(job, "model", job.value)
    elif not (MAIN in job.agents and job.context.follows_root(job.agent)):
        job.project.write(_file(job), toml_text.set_value(job.project.text(_file(job)), "model", job.value))


def _collapse(job: Job) -> None:
    skill = skill_file(_home(job).parent / ".agents" / "skills", job.agent)
    if job.agent not in job.context.system.agents and job.project.read(skill):
        return
    given = read_file(readable(job.project.text(_file(job))))
    if not given.keys() >= {"description", "developer_instructions"}:
        raise ByHandError(f"{job.agent} is declared in `{CONFIG}`, which has to change too.")
    add_skill(job, skill, given["description"], given["developer_instructions"].strip("\n") + "\n", "\n")
    if can_delete_agent(job):
        job.project.write(_file(job), None)
    if guards := [f"`{key}`" for key in ("sandbox_mode", "approval_policy", "mcp_servers") if key in given]:
        job.widenings.append(f"The work of {job.agent} is no longer held by its {listed(guards)}.")


PATCHERS: dict[str, Patcher] = {
    "model": _model,
    "compact": lambda job: _configure(job, "model_auto_compact_token_limit", int(job.value)),
    "cap-results": lambda job: _configure(job, "tool_output_token_limit", int(job.value)),
    "collapse": _collapse,
    "remove": lambda job: job.project.write(_file(job), None),
}
