"""One child with a checklist, in place of siblings that are started together."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.edit.chain import Chain
from auditor.replay.script import CrossingScript, Script, Threads, ThreadScript


def propose(ground: Ground) -> Iterator[Proposal]:
    for parent, group in _usual_groups(ground).items():
        for agents in dict.fromkeys(
            [group, tuple(each for each in group if (parent, each) not in ground.kept)]
        ):
            models = {
                step.engine.name
                for each in agents
                for thread in ground.threads[each]
                for step in thread.steps
            }
            if len(agents) < 2 or len(models) > 1 or _keeps_powers_apart(agents, ground):
                continue
            added_tokens = {
                agent: ground.standing.added_tokens(agent, set(agents) - {agent}) for agent in agents
            }
            yield Proposal(
                "merge_siblings",
                list(agents),
                f"Merge {ground.named(agents)} into one subagent with a checklist",
                f"{parent} starts them together. One context would do their steps in turn, and answer once.",
                partial(_apply, parent, added_tokens),
                instead_of=f"siblings of {parent}",
            )


def _usual_groups(ground: Ground) -> dict[str, tuple[str, ...]]:
    seen: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    # One that mostly has children of its own would be named in the title, and not merged in the price.
    leaves = {
        agent for agent, threads in ground.threads.items() if 2 * sum(map(_delegates, threads)) < len(threads)
    }
    for parent, threads in ground.threads.items():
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
        if all(2 * times >= len(ground.threads[agent]) for agent in group)
    }


def _keeps_powers_apart(agents: tuple[str, ...], ground: Ground) -> bool:
    credentials = {ground.permissions.holdings(agent).credentials for agent in agents}
    return len(credentials) > 1 or bool(ground.permissions.unsafe(agents[0], agents[1:]))


def _apply(parent: str, added_tokens: dict[str, int], script: Script) -> Threads:
    threads = list(script.threads)
    for index, thread in enumerate(threads):
        if thread is None or thread.agent != parent:
            continue
        steps = []
        for step in thread.steps:
            siblings = [
                crossing
                for crossing in step.starts
                if crossing.edge[1] in added_tokens and _is_plain(crossing, threads)
            ]
            if len(siblings) > 1:
                _merge(siblings, threads)
                step = replace(
                    step, starts=tuple(crossing for crossing in step.starts if crossing not in siblings[1:])
                )
            steps.append(step)
        threads[index] = replace(thread, steps=steps)
    # One that is started without the others now carries their instructions too.
    for crossing in script.crossings:
        child = None if crossing.child is None else threads[crossing.child]
        if child and child.sized and crossing.edge[0] == parent and child.agent in added_tokens:
            threads[crossing.child or 0] = replace(child, added_tokens=added_tokens[child.agent])
    return threads


def _is_plain(crossing: CrossingScript, threads: Threads) -> bool:
    """A child that answered and has no children of its own."""
    child = None if crossing.child is None else threads[crossing.child]
    if child is None or not child.sized or crossing.logged.kind != "call" or crossing.logged.outcome != "ok":
        return False
    return not _delegates(child)


def _delegates(thread: ThreadScript) -> bool:
    return bool(thread.opening) or any(step.starts for step in thread.steps)


def _merge(siblings: list[CrossingScript], threads: Threads) -> None:
    children: list[ThreadScript] = [
        thread for crossing in siblings if (thread := threads[crossing.child or 0])
    ]
    chain = Chain()
    for crossing, child in zip(siblings, children, strict=True):
        steps = child.steps
        if crossing is not siblings[0]:
            steps = [steps[0].joining(crossing.brief_tokens + crossing.loaded_tokens), *steps[1:]]
        for step in steps[:-1]:
            chain.make(step)
        chain.defer(steps[-1])
        threads[crossing.child or 0] = None
    threads[siblings[0].child or 0] = replace(children[0], steps=chain.finish())
