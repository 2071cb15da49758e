"""Statically analyse a project's Python source, with pending edits applied, to find its agents."""

import ast
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import cast

from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import SourceFile, parse
from auditor.fixing.mentions import searchable_files
from auditor.fixing.project import Project
from auditor.system.source.agents import AgentSite
from auditor.system.source.frameworks import FRAMEWORKS
from auditor.system.source.python.tracing import Evaluation, TracingResolver
from auditor.system.source.python.values import Value
from auditor.system.source.read import open_project, read_with
from auditor.system.source.wiring import Wiring

Texts = Mapping[str, str | None]  # file contents by absolute path; `None` is a deleted file


class Reading:
    """A static analysis of one version of the project's source.

    `found` has the agents and the boundaries between them, `wiring` the tools and calls that run agents, and
    `trace` the expressions that produced each value.
    """

    def __init__(self, source: Path, project: Project, edited: Texts, names: Collection[str] = ()) -> None:
        """Analyse the folder or file `source`, with the `edited` texts, by path, in place of those files.

        `names` are the agents' names before the edits, so that an agent which the source does not name keeps
        the name that it was given. Raises `RefusedError` if the source defines no agent.
        """
        self.source, self.project, self.edited = source, project, edited
        contents = {
            path: None if text is None else text.encode(errors="surrogateescape")
            for path, text in edited.items()
        }
        if not (modules := open_project(source, contents)):
            raise RefusedError("not_editable", f"`{project.name(source)}` no longer defines any agent.")
        self.modules = modules
        self.wiring = Wiring(modules, FRAMEWORKS, TracingResolver)
        self.found = read_with(self.wiring, names)
        self.trace = cast(TracingResolver, self.wiring.resolver)
        self._files: dict[str, SourceFile] = {}

    def after(self, texts: Texts) -> "Reading":
        """Return a new analysis with `texts` applied on top of the edits so far."""
        return Reading(self.source, self.project, {**self.edited, **texts}, self.found.agents.keys())

    def text(self, path: str) -> str:
        return self.edited[path] or "" if path in self.edited else self.project.current(Path(path))

    def file(self, path: str) -> SourceFile:
        """Return the parsed Python file at `path`, with the same AST nodes that the analysis in `trace` uses.

        Raises `RefusedError` if the file is empty, or is not Python that can be parsed.
        """
        if path not in self._files:
            text, tree = self.text(path), self.modules.tree(path) if path.endswith(".py") else None
            if not tree or not text or not parse(text):
                raise RefusedError(
                    "not_editable", f"`{self.project.name(path)}` is not Python that can be edited here."
                )
            self._files[path] = SourceFile(path, text, tree)
        return self._files[path]

    @cached_property
    def searchable_files(self) -> list[Path]:
        return list(searchable_files(self.project))

    @cached_property
    def python_files(self) -> list[str]:
        """Every Python file of the project, its tests included."""
        return [str(path) for path in self.searchable_files if path.suffix == ".py"]

    def sites(self, agent: str) -> list[AgentSite]:
        return [site for site, name in self.found.names.items() if name == agent]

    @cached_property
    def agent_of(self) -> dict[Value, str]:
        """A map from each constructed agent object to the agent's name."""
        return {site.instance: name for site, name in self.found.names.items() if site.instance}

    def creation(self, value: Value | None) -> Evaluation | None:
        """Return the expression that created `value`, or `None` if a statement or a data file did."""
        return next(iter(self.trace.evaluations_of(value)), None) if value else None

    def where(self, path: str, at: ast.AST | int) -> str:
        """Format a place as `path:line` for a message, by its line in the user's file before any edit."""
        line = cast(int, getattr(at, "lineno", at))
        if path in self.edited:
            line = _line_before(self.project.original(path), self.text(path), line)
        return f"`{self.project.name(path)}:{line}`"


def _line_before(old: str, new: str, line: int) -> int:
    """Map a line number of `new`, counted from 1, to that of `old`, the text before an edit.

    A line that was rewritten or inserted maps to the first line of `old` at the place of that edit.
    """
    matcher = SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False)
    for tag, old_start, _, start, end in matcher.get_opcodes():
        if start < line <= end:
            return old_start + (line - start if tag == "equal" else 1)
    return line
