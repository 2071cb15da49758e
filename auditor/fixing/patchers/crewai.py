"""Patch CrewAI's `agents.yaml`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auditor.fixing.context import is_yaml
from auditor.fixing.edit.lines import ByHandError, lines_of
from auditor.fixing.edit.yaml_text import Yaml
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers.model_name import in_place_of
from auditor.system.definitions.frontmatter import mapping
from auditor.system.model import Code
from gates.words import listed


@contextmanager
def _editing(job: Job, key: str) -> Iterator[Yaml]:
    """Yield the agent's `agents.yaml` so that `key` can be edited, and save it to the project afterwards."""
    origin = job.context.origin(job.agent)
    file = _configuration(job, origin.code, key) if origin.code else origin.defined_in
    if file is None:
        raise ByHandError("No `agents.yaml` that defines it was given with `--system`.")
    crew = Yaml(job.project.text(file), mapping)
    if job.agent not in crew.data:
        raise ByHandError(f"`{job.project.name(file)}` has no key of that name.")
    yield crew
    job.project.write(file, crew.text)
    if not origin.code:
        job.notes.append(f"An argument `{key}` to the `Agent(...)` in your code would outrank the file.")


def _configuration(job: Job, code: Code, key: str) -> str:
    """Return the path of the YAML file that configures the agent which `code` constructs.

    Raises `ByHandError` if its `Agent(...)` call has no `config`, or has an argument that may override `key`.
    """
    if is_yaml(code.at.file):
        return code.at.file
    call = "".join(lines_of(job.project.original(code.at.file))[code.at.line - 1 : code.at.end_line])
    if not re.search(r"\bconfig\s*=", call) or re.search(rf"\b{key}\s*=|\*\*", call):
        raise ByHandError(f"Its `{key}` is up to the `Agent(...)` in the code.")
    known = (setting.at.file for setting in (code.model, code.limit) if setting and is_yaml(setting.at.file))
    return next(known, str(Path(code.at.file).parent / "config" / "agents.yaml"))


def _model(job: Job) -> None:
    with _editing(job, "llm") as crew:
        old = crew.get(job.agent, "llm")
        if old is not None and not isinstance(old, str):
            raise ByHandError("Its `llm` is more than a name.")
        crew.set([job.agent, "llm"], in_place_of(old, job.value) if old else job.value)


def _limit_turns(job: Job) -> None:
    with _editing(job, "max_iter") as crew:
        crew.set([job.agent, "max_iter"], int(job.value))


def _drop_tools(job: Job) -> None:
    tools = job.value.split(",")
    with _editing(job, "tools") as crew:
        if crew.get(job.agent, "tools") is None:
            raise ByHandError("Its tools are given in code.")
        named = [tool for tool in tools if tool in crew.get(job.agent, "tools")]
        crew.remove_items([job.agent, "tools"], named)
    # The file names the methods that make the tools, and traces name the tools themselves.
    if others := [tool for tool in tools if tool not in named]:
        raise ByHandError(f"The file does not name {listed(others)}, so if it is still there, code adds it.")


PATCHERS: dict[str, Patcher] = {"model": _model, "limit-turns": _limit_turns, "drop-tools": _drop_tools}
