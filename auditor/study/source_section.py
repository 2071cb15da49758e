"""Build the report's section on the agents found in Python source, and on which of them the traces show."""

from collections.abc import Collection

from auditor.system.model import Agent, Code, Spot, System
from reports.audit.document import Boundary
from reports.audit.findings import Evidence
from reports.audit.source import Source, SourceAgent, SourceBoundary, Stated


def source_section(system: System, boundaries: list[Boundary], seen: Collection[str]) -> Source | None:
    """List the agents and boundaries found in Python source, or return `None` if nothing was found.

    `seen` are the agents that the traces show. `boundaries` are the audit's, which give the counts of
    crossings. Those that only the traces show are listed too.
    """
    codes = {
        name: agent.origin.code for name, agent in system.agents.items() if agent.origin and agent.origin.code
    }
    if not codes and not system.unresolved:
        return None
    crossed = {
        (boundary.parent, boundary.child): boundary for boundary in boundaries if boundary.crossings and seen
    }
    listed = {
        edge: SourceBoundary(*edge, kind, _place(at), 0 if seen else None)
        for edge, kind in system.boundaries().items()
        if edge[1] in codes and (at := codes[edge[1]].reached_at.get(edge[0]))
    }
    for edge, crossing in crossed.items():
        declared = listed.get(edge)
        listed[edge] = SourceBoundary(
            *edge, crossing.kind, declared.at if declared else None, crossing.crossings
        )
    return Source(
        [_agent(name, system.agents[name], code, seen) for name, code in sorted(codes.items())],
        [listed[edge] for edge in sorted(listed)],
        [Stated(entry.reason, Evidence(entry.file, entry.line)) for entry in system.unresolved],
    )


def _agent(name: str, agent: Agent, code: Code, seen: Collection[str]) -> SourceAgent:
    model, limit, returns = code.model, code.limit, code.return_type
    return SourceAgent(
        name,
        code.framework,
        _place(code.at),
        Stated(str(model.value), _place(model.at)) if model else None,
        bool(model and not model.literal),
        Stated(f"{limit.keyword}={limit.value}", _place(limit.at)) if limit else None,
        Stated(returns, _place(code.return_type_at or code.at)) if returns else None,
        [Stated(tool, _place(at)) for tool, at in code.tools_at.items()],
        agent.tools == list(code.tools_at),
        code.instructions_tokens,
        name in seen if seen else None,
    )


def _place(spot: Spot) -> Evidence:
    return Evidence(spot.file, spot.line)
