from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from gates.words import listed


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    if not subject.agent.owns:
        return None
    shared, others = [], set()
    for value in dict.fromkeys(subject.agent.owns):
        owners = {other for other, agent in case.system.agents.items() if value in agent.owns}
        # An owner that is collapsed into another no longer counts.
        owners -= {
            boundary.child
            for boundary in case.boundaries
            if boundary.parent in owners - {boundary.child} and boundary.child not in case.kept
        }
        # Only the first owner by name gets the finding, so that it is reported once.
        if len(owners) > 1 and name == min(owners):
            shared.append(f"{value} (as does {listed(sorted(owners - {name}))})")
            others |= owners
    if not shared:
        return Mark.CLEAR
    return Problem(
        f"{name} computes {listed(shared)}, so the results can disagree.",
        count=len(shared),
        keys=("owns",),
        others=sorted(others),
    )


RULE = Rule(
    summary="Two agents that compute the same derived value",
    needs="a description in which agents have owns",
    severity="warning",
    remedy="Give the value one owner, and pass it to the others.",
    scope="described",
    judge=_judge,
)
