from auditor.rules.budgets import in_units, is_limited, suggest_budget
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from gates.words import listed
from reports.numbers import count

_REMEDY = "Enforce a limit in code, and declare it under budget."


def _judge(subject: Subject) -> Judgement:
    name, agent = subject.name, subject.agent
    if is_limited(agent.budget):
        return Mark.CLEAR
    message = f"{name} has no declared limit on turns, tokens or time."
    remedy = "Set maxTurns in the definition." if agent.origin and agent.origin.claude_code else _REMEDY
    visits = subject.case.visits.get(name, [])
    calls = [visit.model_calls for visit in visits if visit.model_calls]
    longest = max(calls, default=0)
    loops = longest >= subject.case.system.gates.looping_calls
    if subject.case.is_draft(name) and not loops:
        return Mark.UNCHECKED
    if not visits and not subject.case.has_contract(name):
        return _untried(subject, remedy)
    if longest == 1 and len(calls) >= PATTERN_CROSSINGS and not subject.case.permissions.holdings(name).tools:
        return None  # one request with no tools is not a loop
    if longest:
        message += f" Its longest crossing made {count(longest, 'model call')}."
    if suggestion := suggest_budget(visits):
        limits = listed([in_units(key, value) for key, value in suggestion.limits.items()])
        basis = suggestion.basis(subject.case.system.gates.few_crossings)
        remedy += f" Try {limits}: {basis}."
    # Few definitions for a coding agent set a limit, so it is pressing only where the agent loops.
    pressing = subject.case.has_contract(name) or loops
    return Problem(message, None if pressing else "note", remedy)


def _untried(subject: Subject, remedy: str) -> Judgement:
    """With no traces there is the same to say of every definition, so the first by name says it."""
    case = subject.case
    defined = [
        name for name in sorted(case.kept) if name in case.system.agents and not case.has_contract(name)
    ]
    alike = [name for name in defined if not is_limited(case.agent(name).budget) and not case.is_draft(name)]
    if subject.name != alike[0]:
        return None
    message = f"No limit on turns, tokens or time is declared for {listed(alike)}."
    return Problem(message, "note", remedy, count=len(alike), evidence=case.described_at(alike))


RULE = Rule(
    summary="No limit on turns, tokens or time that code enforces",
    needs="a description of a subagent that stays",
    severity="warning",
    remedy=_REMEDY,
    scope="kept",
    judge=_judge,
)
