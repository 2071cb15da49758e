"""What was read from Python source, in tables."""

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
        [each.name, _model(each), _value(each.limit), _value(each.return_type)] for each in source.agents
    ]
    wired = [
        [arrow(each.parent, each.child), each.kind, place(each.at), str(each.crossings)]
        for each in source.boundaries
    ]
    width = 4 if audit.totals.runs else 3
    unseen = [each.name for each in source.agents if each.in_traces is False]
    return [
        Section(
            "Read from the source",
            [
                Table(["Agent", "Made at"], [[each.name, place(each.at)] for each in source.agents]),
                Table(["Agent", "Model", "Limit", "Returns"], settings),
                Table(["Boundary", "Kind", "Wired at", "Crossed"][:width], [row[:width] for row in wired]),
            ],
            [
                f"Places are in {folder}." if folder else "",
                "* A default, which a setting may override."
                * any(each.model_is_default for each in source.agents),
                f"Not in the traces: {listed(unseen, 8)}." if unseen else "",
                *(f"Not resolved at {place(each.at)}: {capital(each.value)}" for each in source.unresolved),
                *(
                    f"Tools of {each.name}: {_tools(each)}."
                    for each in source.agents
                    if each.tools or not each.tools_known
                ),
            ],
        )
    ]


def _common_folder(source: Source) -> str:
    files = [each.at.file for each in source.agents] + [each.at.file for each in source.unresolved]
    above = (f"{each}/" for each in PurePath(files[0]).parents) if files else ()
    return next((each for each in above if all(file.startswith(each) for file in files)), "")


def _value(found: Stated | None) -> str:
    return found.value if found else ""


def _model(agent: SourceAgent) -> str:
    return f"{agent.model.value}{'*' * agent.model_is_default}" if agent.model else "?"


def _tools(agent: SourceAgent) -> str:
    names = [each.value for each in agent.tools]
    if agent.tools_known:
        return listed(names, 5) or "none"
    return f"{listed(names, 5)}; perhaps others" if names else "only known at run time"
