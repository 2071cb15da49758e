"""Replace subagents that start together by one subagent with a checklist."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import Chain
from auditor.replay.script import CrossingScript, Script, ThreadScript
from gates.words import briefly
from reports.audit.real_trials import EvidenceName


class MergeSiblings(Change, frozen=True):
    kind: ClassVar[str] = "merge-siblings"
    order_title: ClassVar[str] = "Merge {agents}"
    order_result: ClassVar[str] = "one boundary in place of theirs"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        group = frozenset(self.agents)
        parents = {crossing.logged.parent for crossing in script.crossings if crossing.edge[1] in group}
        changed: dict[int, ThreadScript | None] = {}
        for index in sorted(set(map(script.host_of, parents))):
            if (parent := script.threads[index]) is None:
                continue
            steps = []
            for step in parent.steps:
                siblings = [
                    crossing
                    for crossing in step.starts
                    if crossing.edge[1] in group and _is_plain(crossing, script)
                ]
                if len(siblings) > 1:
                    changed |= _merged(siblings, script)
                    step = replace(
                        step,
                        starts=tuple(crossing for crossing in step.starts if crossing not in siblings[1:]),
                    )
                    changed[index] = parent
                steps.append(step)
            if index in changed:
                changed[index] = replace(parent, steps=steps)
        script = script.with_threads(changed)
        # The merged agent carries every member's instructions, even where only one member was started.
        children = {crossing.child for crossing in script.crossings}
        return script.with_threads(
            {
                index: replace(
                    child,
                    added_tokens=child.added_tokens
                    + calibration.added_tokens(child.agent, group - {child.agent}),
                )
                for index, child in script.of(self.agents)
                if index in children
            }
        )

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        for parent, group in _usual_groups(context).items():
            failing = tuple(member for member in group if (parent, member) not in context.kept)
            yield tuple(
                cls(agents) for agents in dict.fromkeys([group, failing]) if _may_merge(agents, context)
            )

    def evidence(self, context: ChangeContext) -> EvidenceName:
        return "restructuring"

    def title(self, context: ChangeContext) -> str:
        return f"Merge {context.named(self.agents)} into one subagent with a checklist"

    def detail(self, context: ChangeContext) -> str:
        parents = set.intersection(
            *({edge[0] for edge in context.graph.into.get(agent, ())} for agent in self.agents)
        )
        starts = f"{briefly(sorted(parents))} starts them together. " if parents else ""
        return f"{starts}One context would do their steps in turn, and answer once."


def _usual_groups(context: ChangeContext) -> dict[str, tuple[str, ...]]:
    """Map each parent to the group of subagents that it most often starts in a single model call.

    A parent is left out unless that group accounts for at least half of each member's threads.
    """
    seen: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    # `apply` does not merge a child that has children, so leave out the agents that usually have some.
    leaves = {
        agent
        for agent, threads in context.threads.items()
        if 2 * sum(map(_delegates, threads)) < len(threads)
    }
    for parent, threads in context.threads.items():
        for step in (step for thread in threads for step in thread.steps if len(step.starts) > 1):
            group = sorted(
                {crossing.edge[1] for crossing in step.starts if crossing.logged.kind == "call"} & leaves
            )
            if len(group) > 1:
                seen[parent][tuple(group)] += 1
    commonest = {parent: groups.most_common(1)[0] for parent, groups in seen.items()}
    # A pairing that happens now and then is no reason to give every crossing both sets of instructions.
    return {
        parent: group
        for parent, (group, times) in commonest.items()
        if all(2 * times >= len(context.threads[agent]) for agent in group)
    }


def _may_merge(agents: tuple[str, ...], context: ChangeContext) -> bool:
    """Whether the agents use one model, and merging them joins no permissions that should stay apart."""
    models = {
        step.engine.name for name in agents for thread in context.threads[name] for step in thread.steps
    }
    credentials = {context.permissions.holdings(agent).credentials for agent in agents}
    if len(agents) < 2 or len(models) > 1 or len(credentials) > 1:
        return False
    return not context.permissions.unsafe(agents[0], agents[1:])


def _is_plain(crossing: CrossingScript, script: Script) -> bool:
    """Whether the child answered and has no children of its own."""
    child = None if crossing.child is None else script.threads[crossing.child]
    if child is None or not child.sized or crossing.logged.kind != "call" or crossing.logged.outcome != "ok":
        return False
    return not _delegates(child)


def _delegates(thread: ThreadScript) -> bool:
    return any(thread.started())


def _merged(siblings: list[CrossingScript], script: Script) -> dict[int, ThreadScript | None]:
    """Return new threads for the children of `siblings`, by their index in the script.

    The first child's thread makes the calls of all of them. The others map to `None`, which removes them.
    """
    children = {
        sibling.child or 0: thread for sibling in siblings if (thread := script.threads[sibling.child or 0])
    }
    chain = Chain()
    for crossing, child in zip(siblings, children.values(), strict=True):
        steps = child.steps
        if crossing is not siblings[0]:
            steps = [steps[0].joining(crossing.brief_tokens + crossing.loaded_tokens), *steps[1:]]
        for step in steps[:-1]:
            chain.make(step)
        chain.defer(steps[-1])
    first = next(iter(children))
    return {**dict.fromkeys(children), first: replace(children[first], steps=chain.finish())}
