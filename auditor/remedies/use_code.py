"""Code in place of a model that always delegates in the same order."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import Script, Threads, ThreadScript


def propose(ground: Ground) -> Iterator[Proposal]:
    for agent, threads in ground.threads.items():
        orders = {_order(thread) for thread in threads}
        if len(orders) != 1 or not (order := orders.pop()):
            continue
        runs = sum(
            any(logged_thread.agent == agent for logged_thread in script.run.threads)
            for script in ground.scripts
        )
        if runs >= ground.system.gates.many_runs:
            children = list(dict.fromkeys(child for together in order for child in together))
            yield Proposal(
                "use_code",
                [agent],
                f"Let code, not {agent}, call {ground.named(children)}",
                f"{agent} chose the same subagents in the same order in all {runs} runs. "
                "Its calls that only delegate go away, and the briefs become templates.",
                partial(_apply, agent),
            )


def _order(thread: ThreadScript) -> tuple[tuple[str, ...], ...]:
    chosen = (
        [crossing.edge[1] for crossing in step.starts if crossing.logged.asked_at is not None]
        for step in thread.steps
    )
    return tuple(tuple(sorted(together)) for together in chosen if together)


def _apply(agent: str, script: Script) -> Threads:
    return [
        _coded(thread) if thread and thread.sized and thread.agent == agent else thread
        for thread in script.threads
    ]


def _coded(thread: ThreadScript) -> ThreadScript:
    chain, unsaid_tokens = Chain(), 0
    chain.start(thread.opening)
    for step in thread.steps:
        step, unsaid_tokens = shrunk(step, unsaid_tokens) if unsaid_tokens else step, 0
        if any(crossing.asked for crossing in step.starts) and not step.works:
            chain.skip(step)
            chain.start(step.starts)
            unsaid_tokens = step.kept_tokens
        else:
            chain.make(step)
    return replace(thread, steps=chain.finish(), opening=chain.opening)
