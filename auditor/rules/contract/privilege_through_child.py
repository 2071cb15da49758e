from collections import defaultdict
from collections.abc import Iterator

from auditor.replay.merging import below
from auditor.rules.case import Case
from auditor.rules.grants import approver_of
from auditor.rules.returns import required_fields
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from auditor.system.grants import denies
from gates.permission import ACTS
from gates.words import listed


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    children = [
        child for (parent, child), kind in case.kept_edges.items() if parent == name and kind != "stage"
    ]
    others = [other for other in dict.fromkeys(children + case.sources.get(name, [])) if other != name]
    writers = [writer for writer in _state_writers(case, name) if writer not in others]
    others += writers
    if not others:
        return None
    faults = [fault for child in children for fault in _reaches(case, name, child)]
    if tainted := [other for other in case.sources.get(name, []) if _taints(case, other, name)]:
        faults.append(f"takes free text from {listed(tainted)}, where untrusted input is read")
    if by_state := [writer for writer in writers if _taints(case, writer, name)]:
        faults.append(
            f"takes free text through shared state from {listed(by_state)}, where untrusted input is read"
        )
    if faults:
        named = [child for child in children if any(_reaches(case, name, child))] + tainted + by_state
        return Problem(
            f"{name} {'; it '.join(faults)}.", count=len(faults), keys=("denied", "tools"), others=named
        )
    held = [case.permissions.holdings(other) for other in others]
    known = all(
        holdings.basis in ("declared", "offered", "harness") and not holdings.unknown_tools
        for holdings in held
    )
    return Mark.CLEAR if known and all(other in case.system.agents for other in others) else Mark.UNCHECKED


def _state_writers(case: Case, name: str) -> list[str]:
    """Return the agents whose answers can reach agent `name` through a graph's shared state.

    The list is empty if `name` has no tool that can write, send or execute, since nothing is then at risk.
    """
    agent = case.agent(name)
    if not agent.reads_state or not case.permissions.holdings(name).effects & ACTS:
        return []
    before = defaultdict(list)
    for (parent, child), kind in case.system.boundaries().items():
        if kind == "stage":
            before[child].append(parent)
        elif kind == "call" and case.agent(parent).supervisor:
            before[child].append(parent)
            before[parent].append(child)
    earlier = below(name, before) - {name}
    if agent.sees == "history" and not agent.reads_from:
        return sorted(earlier)
    writers = earlier.intersection(agent.reads_from)
    if agent.sees == "last_answer":  # under a supervisor, any other worker may have answered last
        supervisors = (case.agent(parent) for parent in before[name])
        writers |= earlier.intersection(
            worker for hub in supervisors if hub.supervisor for worker in hub.delegates
        )
    return sorted(writers)


def _reaches(case: Case, parent: str, child: str) -> Iterator[str]:
    """Yield a phrase naming the denied tools and credentials that the parent reaches through this child.

    A child's reads do not count if it has a return schema, nor its actions if they need an approval.
    """
    denied, typed = case.agent(parent).denied, _is_typed(case, child)
    held = case.permissions.holdings(child)
    reached = [] if typed else sorted(held.credentials.intersection(denied))
    for tool in sorted(held.tools):
        effects = case.effects.of(tool).effects
        forbidden = effects if denies(denied, tool) else effects.intersection(denied)
        if forbidden & ACTS:
            reached += [] if approver_of(case.effects, tool) else [tool]
        elif not typed and (forbidden or denies(denied, tool)):
            reached.append(tool)
    if reached:
        yield f"reaches {listed(reached)} through {child}, though it is denied that"


def _taints(case: Case, giver: str, taker: str) -> bool:
    """Whether `giver` reads untrusted input and passes free text to `taker`, which can act on it."""
    if giver not in case.system.agents or _is_typed(case, giver):
        return False
    own = case.permissions.holdings(taker).effects
    if "read_untrusted" in own or not own & ACTS:
        return False  # the taker reads untrusted input anyway, or can do no harm
    seen = case.presence.get(giver)
    tools = seen.tools if seen and seen.threads else case.permissions.holdings(giver).tools
    return any("read_untrusted" in case.effects.of(tool).effects for tool in tools)


def _is_typed(case: Case, name: str) -> bool:
    return bool(required_fields(case.agent(name).returns or {}))


RULE = Rule(
    summary="A parent that reaches what it is denied through a child, or takes its untrusted free text",
    needs="a description of a boundary that stays, with the child's tools and their effects",
    severity="warning",
    remedy="Give the child a narrow return schema, and put an approval on what it does for the parent.",
    scope="any",
    judge=_judge,
)
