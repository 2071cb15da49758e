from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from gates.words import listed


def _judge(subject: Subject) -> Judgement:
    name, offered = subject.name, subject.agent.contract_version
    agents = sorted(subject.case.system.agents.items())
    expected = {other: agent.expects[name] for other, agent in agents if name in agent.expects}
    if not expected:
        return None
    wrong = [
        f"{other} expects version {version}" for other, version in expected.items() if version != offered
    ]
    if not wrong:
        return Mark.CLEAR
    has = "declares no contract version" if offered is None else f"offers version {offered} of its contract"
    return Problem(
        f"{name} {has}, but {listed(wrong)}.",
        "warning" if offered is None else None,
        count=len(wrong),
        keys=("contract_version",),
        others=[other for other, version in expected.items() if version != offered],
    )


RULE = Rule(
    summary="A parent that expects another version of a contract than its child offers",
    needs="a description in which a parent has expects",
    severity="error",
    remedy="Update the parent for the current contract, then make expects and contract_version agree.",
    scope="contract",
    judge=_judge,
)
