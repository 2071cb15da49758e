"""The argument that every patcher function takes: one change to make for one agent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from auditor.fixing.context import FixContext
from auditor.fixing.edit.definition import Definition
from auditor.fixing.project import Project


@dataclass(frozen=True)
class Job:
    """A request to edit the project so that one agent gets one change.

    It is the argument of each patching function, which raises `ByHandError` if it cannot make the edit.
    """

    context: FixContext
    project: Project
    agent: str
    value: str = ""
    agents: tuple[str, ...] = ()  # every agent that gets this change
    notes: list[str] = field(default_factory=list)
    widenings: list[str] = field(default_factory=list)  # sentences on permissions that the change widens

    @contextmanager
    def editing(self, file: str) -> Iterator[Definition]:
        """Yield a Markdown definition file to edit, and save it to the in-memory project afterwards."""
        definition = Definition(self.project.text(file))
        yield definition
        self.project.write(file, definition.text)


Patcher = Callable[[Job], None]
