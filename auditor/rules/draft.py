"""Draft YAML for the parts of an agent's contract that its description lacks."""

import textwrap
from collections.abc import Iterator

from auditor.rules.budgets import is_limited, suggest_budget
from auditor.rules.case import Case
from auditor.rules.returns import inferred, required_fields
from auditor.rules.rule import PATTERN_CROSSINGS
from auditor.system.catalogue import is_delegation
from auditor.system.grants import covers
from reports.numbers import count

# A YAML comment, a key of the agent's entry in the description, and that key's value.
Entry = tuple[str, str, object]


def draft_contract(case: Case, name: str) -> str | None:
    """Draft YAML for the tools, budget and result schema that the agent's description lacks.

    The draft states only what holds for every traced use of the agent. Return `None` if there is nothing to
    add, or if the agent is an undescribed one that is built into a coding agent.
    """
    if name in case.observed.built_in and name not in case.system.agents and case.in_coding_session(name):
        return None  # the harness sets these, not its user
    entries = [*_tools(case, name), *_budget(case, name), *_result(case, name)]
    if not entries:
        return None
    body = "".join(f"# {comment}\n{_yaml({key: value})}" for comment, key, value in entries)
    return _yaml({"agents": {name: "BODY"}}).removesuffix(" BODY\n") + "\n" + textwrap.indent(body, "    ")


def _tools(case: Case, name: str) -> Iterator[Entry]:
    seen, granted = case.presence.get(name), case.agent(name).tools
    if seen is None or seen.threads < PATTERN_CROSSINGS:
        return
    called = seen.tools | set(filter(is_delegation, seen.delegates_with))
    if granted is None:
        tools = sorted(called)
    else:
        tools = [grant for grant in granted if any(covers([grant], t) for t in called | seen.other_tools)]
    if tools != granted:
        comment = f"The tools that it called in {count(seen.threads, 'use')}. Add any for rarer tasks."
        yield comment, "tools", tools


def _budget(case: Case, name: str) -> Iterator[Entry]:
    budget = case.agent(name).budget
    suggestion = None if is_limited(budget) else suggest_budget(case, name)
    if not suggestion or suggestion.crossings < PATTERN_CROSSINGS:
        return
    spends = [visit.spend for visit in case.visits[name] if visit.spend]
    if case.presence[name].threads > len(spends):
        return  # the agent also runs as a root, and that spending was not measured
    if all(spend.turns == 1 and not spend.tool_calls for spend in spends):
        return  # one request is not a loop
    # Leave out a limit that a failed crossing exceeded. It is worth setting, but the traces would breach it.
    limits = {
        key: limit
        for key, limit in suggestion.limits.items()
        if all((getattr(spend, key) or 0) <= limit for spend in spends)
    }
    if limits:
        limits |= {} if not budget or budget.errors is None else {"errors": budget.errors}
        basis = suggestion.basis(case.system.gates.few_crossings)
        yield f"{basis}. Declare only what the code enforces.", "budget", limits


def _result(case: Case, name: str) -> Iterator[Entry]:
    agent = case.agent(name)
    answered = [visit for visit in case.visits.get(name, []) if visit.answered and visit.kind != "handoff"]
    shapes = [visit.shape for visit in answered if visit.shape]
    if not required_fields(agent.returns or {}) and len(shapes) == len(answered) >= PATTERN_CROSSINGS:
        schema = inferred(shapes)
        if schema["type"] == "object" and required_fields(schema):
            yield f"All {len(shapes):,} of its results have this form.", "returns", schema
    states = sorted({visit.refusal.partition(":")[0] for visit in answered if visit.refusal})
    if states and not agent.refusals:
        yield "The statuses with which it gave less than a full answer.", "refusals", states


def _yaml(value: dict[str, object]) -> str:
    import yaml

    # Lists and maps of plain values go on one line, except for the agent's name, which opens a block.
    flow = False if "agents" in value else None
    return yaml.safe_dump(value, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=100)
