from auditor.probes.answers import is_refusal_word, status_word
from auditor.rules.returns import allowed_statuses
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from gates.words import listed


def _judge(subject: Subject) -> Judgement:
    name, agent = subject.name, subject.agent
    if subject.case.kept[name] == {"handoff"}:
        return None
    allowed = set(map(status_word, allowed_statuses(agent.returns or {}) or ()))
    if any(map(is_refusal_word, allowed)):
        return Mark.CLEAR
    if not agent.refusals:
        return Problem(
            f"The description gives {name} no way to answer partial, blocked or unknown.",
            undeclared="refusals",
        )
    if allowed and allowed.isdisjoint(map(status_word, agent.refusals)):
        return Problem(
            f"{name} may refuse with {listed(agent.refusals)}, but its return schema allows no such status.",
            remedy="Add the refusals to the status values in returns.",
            keys=("refusals",),
        )
    return Mark.CLEAR


RULE = Rule(
    summary="No legal way to answer partial, blocked or unknown",
    needs="a confirmed YAML description of a subagent that stays",
    severity="warning",
    remedy="Declare refusals, allow them as statuses of the result, and have the parent branch on them.",
    scope="contract",
    judge=_judge,
)
