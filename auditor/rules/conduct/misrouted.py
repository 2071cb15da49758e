from collections import Counter

from auditor.rules.routes import routed
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from auditor.rules.words import commonest
from reports.numbers import count


def _judge(subject: Subject) -> Judgement:
    if subject.name not in subject.case.routers:
        return None
    runs = [(routing, actual) for routing, actual in routed(subject.case) if routing.router == subject.name]
    wrong = [(routing, actual) for routing, actual in runs if actual != routing.expected]
    if not wrong:
        return Mark.CLEAR
    mistakes = Counter(
        f"to {actual or 'no agent'} instead of {routing.expected}" for routing, actual in wrong
    )
    return Problem(
        f"{subject.name} misrouted {len(wrong):,} of {count(len(runs), 'labelled run')}: "
        f"{commonest(mistakes)}.",
        count=len(wrong),
        others=[name for routing, actual in wrong for name in (routing.expected, actual) if name],
        evidence=[routing.place for routing, _ in wrong],
    )


RULE = Rule(
    summary="A run that went to another agent than the one expected",
    needs="runs that carry an expected route, in the attribute that traces.route_attribute names",
    severity="warning",
    remedy="Sharpen the descriptions of the agents that get confused, or route in code.",
    scope="any",
    judge=_judge,
)
