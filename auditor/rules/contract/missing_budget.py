from auditor.rules.budgets import in_units, is_limited, suggest_budget
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from gates.words import listed
from reports.audit.change import ChangeSpec
from reports.audit.findings import Shared
from reports.numbers import count

_REMEDY = "Enforce a limit in code, and declare it under budget."


def _judge(subject: Subject) -> Judgement:
    name, agent, case = subject.name, subject.agent, subject.case
    if is_limited(agent.budget):
        return Mark.CLEAR
    visits = list(case.visits.get(name, ()))
    calls = [visit.model_calls for visit in visits if visit.model_calls]
    longest = max(calls, default=0)
    loops = longest >= case.system.gates.looping_calls
    if case.is_draft(name) and not loops:
        return Mark.UNCHECKED
    if longest == 1 and len(calls) >= PATTERN_CROSSINGS and not case.permissions.holdings(name).tools:
        return None  # one request with no tools is not a loop
    in_definition = bool(agent.origin and agent.origin.claude_code)
    message = f"{name} has no declared limit on turns, tokens or time."
    message += f" Its longest use made {count(longest, 'model call')}." if longest else ""
    remedy = setting = "Set maxTurns in the definition." if in_definition else _REMEDY
    detail, change = f"up to {longest:,} model calls", None
    if suggestion := suggest_budget(case, name):
        limits = listed([in_units(key, value) for key, value in suggestion.limits.items()])
        remedy += f" Try {limits}: {suggestion.basis(case.system.gates.few_crossings)}."
        if turns := suggestion.limits.get("turns"):
            detail += f"; try {in_units('turns', turns)}"
            if suggestion.crossings >= case.system.gates.few_crossings:
                change = ChangeSpec("limit-turns", (name,), str(turns))
    # Few definitions for a coding agent set a limit, so there the finding is only a note unless it loops.
    pressing = case.has_contract(name) or loops
    if longest < case.system.gates.runaway_calls:
        return Problem(
            message,
            None if pressing else "note",
            remedy,
            undeclared="maxTurns" if in_definition else "budget",
            change=change,
        )
    return Problem(
        message,
        remedy=remedy,
        change=change,
        shared=Shared("These agents run long, with no declared limit", detail, setting),
        follows_from="runaway",
    )


RULE = Rule(
    summary="No limit on turns, tokens or time that code enforces",
    needs="a description of a subagent that stays",
    severity="warning",
    remedy=_REMEDY,
    scope="kept",
    judge=_judge,
)
