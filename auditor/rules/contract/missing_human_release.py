from auditor.rules.grants import approver_of
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from auditor.system.model import Effect
from gates.permission import ACTS
from gates.words import listed
from reports.audit.findings import Shared


def _acts(effects: frozenset[Effect]) -> bool:
    """Whether a tool with these effects takes an action that a person might approve.

    Fetching a page can leak data, but does not count.
    """
    return bool(effects & ACTS) and effects != {"read_untrusted", "send"}


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    if not (sources := case.sources.get(name)):
        return None
    # A coding agent's permission prompts are approvals that no description of it shows.
    held = case.permissions.holdings(name)
    if not case.has_contract(name) or held.basis == "harness" or case.in_coding_session(name):
        return Mark.UNCHECKED
    approvers = {tool.approval for tool in case.system.tools.values()}
    free = [tool for tool in sorted(held.tools - approvers) if not approver_of(case.effects, tool)]
    if acting := [tool for tool in free if _acts(case.effects.of(tool).effects)]:
        return Problem(
            f"Results from {listed(sources)} can reach {listed(acting)} in {name} with no declared approval.",
            count=len(acting),
            keys=("tools",),
            others=sources,
            shared=Shared(
                "Other agents' results can reach an effect with no declared approval in", listed(acting)
            ),
        )
    in_doubt = held.basis in ("used", "unseen") or any(case.effects.of(tool).possible & ACTS for tool in free)
    return Mark.UNCHECKED if in_doubt else Mark.CLEAR


RULE = Rule(
    summary="A result that reaches a side effect with no approval on the way",
    needs="a confirmed YAML description of an agent that takes a result, and of its tools' effects",
    severity="warning",
    remedy="Have a person release the effect, and name the tool that asks them as this tool's approval.",
    scope="any",
    judge=_judge,
)
