"""The report's section on the agents and boundaries that were found in Python source code."""

from pathlib import PurePath

from gates.words import listed
from reports.audit.document import Audit
from reports.audit.findings import Evidence
from reports.audit.source import Source, SourceAgent, Stated
from reports.wording.common import Section, Table, arrow, capital


def sections(audit: Audit) -> list[Section]:
    if not (source := audit.source):
        return []
    folder = _common_folder(source)

    def place(at: Evidence | None) -> str:
        return f"{at.file.removeprefix(folder)}:{at.line}" if at else "not in the source"

    settings = [
        [agent.name, _model(agent), _value(agent.limit), _value(agent.return_type)] for agent in source.agents
    ]
    boundary_rows = [
        [arrow(boundary.parent, boundary.child), boundary.kind, place(boundary.at), str(boundary.crossings)]
        for boundary in source.boundaries
    ]
    width = 4 if audit.totals.runs else 3
    unseen = [agent.name for agent in source.agents if agent.in_traces is False]
    return [
        Section(
            "Read from the source",
            [
                Table(["Agent", "Made at"], [[agent.name, place(agent.at)] for agent in source.agents]),
                Table(["Agent", "Model", "Limit", "Returns"], settings),
                Table(
                    ["Boundary", "Kind", "Wired at", "Crossed"][:width],
                    [row[:width] for row in boundary_rows],
                ),
            ],
            [
                f"Places are in {folder}." if folder else "",
                "* A default, which a setting may override."
                if any(agent.model_is_default for agent in source.agents)
                else "",
                f"Not in the traces: {listed(unseen, 8)}." if unseen else "",
                *(
                    f"Not resolved at {place(stated.at)}: {capital(stated.value)}"
                    for stated in source.unresolved
                ),
                *(
                    f"Tools of {agent.name}: {_tools(agent)}."
                    for agent in source.agents
                    if agent.tools or not agent.tools_known
                ),
            ],
        )
    ]


def _common_folder(source: Source) -> str:
    files = [agent.at.file for agent in source.agents] + [stated.at.file for stated in source.unresolved]
    above = (f"{folder}/" for folder in PurePath(files[0]).parents) if files else ()
    return next((folder for folder in above if all(file.startswith(folder) for file in files)), "")


def _value(found: Stated | None) -> str:
    return found.value if found else ""


def _model(agent: SourceAgent) -> str:
    return f"{agent.model.value}{'*' if agent.model_is_default else ''}" if agent.model else "?"


def _tools(agent: SourceAgent) -> str:
    names = [tool.value for tool in agent.tools]
    if agent.tools_known:
        return listed(names, 5) or "none"
    return f"{listed(names, 5)}; perhaps others" if names else "only known at run time"
