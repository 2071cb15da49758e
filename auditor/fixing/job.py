"""The argument of a patcher."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from auditor.fixing.context import FixContext
from auditor.fixing.edit.definition import Definition
from auditor.fixing.project import Project


@dataclass(frozen=True)
class Job:
    """The request to a patcher: one change to one agent. If it cannot be made, `ByHandError` is raised."""

    context: FixContext
    project: Project
    agent: str
    value: str = ""
    agents: tuple[str, ...] = ()  # every agent that gets this change
    notes: list[str] = field(default_factory=list)
    widenings: list[str] = field(default_factory=list)  # what an agent or its instructions may now do

    @contextmanager
    def editing(self, file: str) -> Iterator[Definition]:
        definition = Definition(self.project.text(file))
        yield definition
        self.project.write(file, definition.text)


Patcher = Callable[[Job], None]
