from collections import defaultdict
from statistics import median

from auditor.evidence.trouble import is_runaway
from auditor.evidence.waste import joined
from auditor.rules.budgets import in_units, is_limited, suggest_budget
from auditor.rules.observation import Visit
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from reports.numbers import count, number

_PRESSING_SHARE, _NOTABLE_SHARE = 0.5, 0.2  # of the agent's model calls


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    if name not in case.visits:
        return None
    by_parent: dict[str, list[Visit]] = defaultdict(list)
    for visit in case.visits[name]:
        if visit.model_calls:
            by_parent[visit.parent].append(visit)
    boundaries = [visits for visits in by_parent.values() if len(visits) >= PATTERN_CROSSINGS]
    if not boundaries:
        return Mark.UNCHECKED
    found: list[tuple[Visit, float]] = []
    for visits in boundaries:
        usual = median([visit.model_calls for visit in visits])
        found += [
            (visit, usual) for visit in visits if is_runaway(visit.model_calls, usual, case.system.gates)
        ]
    if not found:
        return Mark.CLEAR
    found.sort(key=lambda pair: -pair[0].model_calls)
    worst, usual = found[0]
    crossings = count(sum(map(len, boundaries)), "use")
    stuck = sum(visit.looped or visit.outcome in ("error", "limit") for visit, _ in found)
    all_calls = sum(visit.model_calls for visit in case.visits[name])
    # A long use that finished may just have had a larger task.
    share = sum(visit.model_calls for visit, _ in found) / all_calls
    pressing = stuck or share >= _PRESSING_SHARE
    if not pressing and (len(found) < PATTERN_CROSSINGS or share < _NOTABLE_SHARE):
        return Mark.CLEAR
    return Problem(
        f"{name} ran far longer than usual in {len(found):,} of {crossings}: "
        f"up to {worst.model_calls:,} model calls, against a median of {number(usual, digits=3)}."
        + (f" Of those, {stuck:,} looped, failed or hit a limit." if stuck else ""),
        severity=None if pressing else "note",
        remedy=_remedy(subject, bool(stuck)),
        count=len(found),
        wastes=joined(visit.wastes for visit, _ in found),
        evidence=[visit.place for visit, _ in found],
    )


def _remedy(subject: Subject, stuck: bool) -> str | None:
    suggestion = None if is_limited(subject.agent.budget) else suggest_budget(subject.case, subject.name)
    if not suggestion or "turns" not in suggestion.limits:
        return None
    first = (
        "Read the longest, to see where it was stuck" if stuck else "Read the longest, and split such tasks"
    )
    return f"{first}. A limit of {in_units('turns', suggestion.limits['turns'])} stops none that succeeded."


RULE = Rule(
    summary="A use that ran many times longer than its boundary's median",
    needs="three uses of one boundary with the child's log",
    severity="warning",
    remedy="Read the longest: split the task if it was too large, and limit turns if it was stuck.",
    scope="any",
    judge=_judge,
)
