"""CrewAI's `agents.yaml`."""

from collections.abc import Iterator
from contextlib import contextmanager

from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.edit.yaml_text import Yaml
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers.model_name import in_place_of
from auditor.system.sources.frontmatter import mapping
from gates.words import listed


@contextmanager
def _editing(job: Job) -> Iterator[Yaml]:
    file = job.client.origin(job.agent).defined_in or ""
    crew = Yaml(job.project.text(file), mapping)
    yield crew
    job.project.write(file, crew.text)


def _set(job: Job, crew: Yaml, key: str, value: str | int) -> None:
    crew.set([job.agent, key], value)
    if not job.client.origin(job.agent).code:
        job.notes.append(f"An argument `{key}` to the `Agent(...)` in your code would outrank the file.")


def _model(job: Job) -> None:
    with _editing(job) as crew:
        old = crew.get(job.agent, "llm")
        if old is not None and not isinstance(old, str):
            raise ByHandError("Its `llm` is more than a name.")
        _set(job, crew, "llm", in_place_of(old, job.value) if old else job.value)


def _limit_turns(job: Job) -> None:
    with _editing(job) as crew:
        _set(job, crew, "max_iter", int(job.value))


def _drop_tools(job: Job) -> None:
    tools = job.value.split(",")
    with _editing(job) as crew:
        if crew.get(job.agent, "tools") is None:
            raise ByHandError("Its tools are given in code.")
        named = [tool for tool in tools if tool in crew.get(job.agent, "tools")]
        crew.remove_items([job.agent, "tools"], named)
    # The file names the methods that make the tools, and traces name the tools themselves.
    if others := [tool for tool in tools if tool not in named]:
        raise ByHandError(f"The file does not name {listed(others)}, so if it is still there, code adds it.")


PATCHERS: dict[str, Patcher] = {"model": _model, "limit-turns": _limit_turns, "drop-tools": _drop_tools}
