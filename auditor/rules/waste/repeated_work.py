from collections import Counter, defaultdict

from auditor.evidence.repeats import Repeat, repeats
from auditor.evidence.waste import Waste
from auditor.model import Thread
from auditor.rules.grants import is_harmless
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import ranked
from gates.permission import ACTS
from gates.words import listed
from reports.audit.findings import Shared
from reports.numbers import count

# The share of a child's tool calls that must be repeats. It is lower for a stage, since code can pass a stage
# any result, while tasks that a model writes always overlap a little.
_STAGE_SHARE, _CALL_SHARE = 0.2, 0.5


def _watch(scene: Scene, tallies: Tallies) -> None:
    if not scene.into:
        return
    for child, crossing in scene.into.items():
        shown = all(tool.arguments_print is not None for tool in scene.work.get(child, ()))
        for name in (crossing.agent, scene.parent(crossing).agent):
            tallies[name].checked += shown
            tallies[name].blind += not shown
    for (index, child), found in _by_crossing(scene).items():
        share = _STAGE_SHARE if scene.into[child].kind == "stage" else _CALL_SHARE
        if len(found) >= share * len(scene.work[child]):
            thread = scene.threads[index]
            firsts = Counter(scene.run.threads[repeat.first_thread].agent for repeat in found)
            # If the parent did the repeating, it needs that material itself, so the child's work is the
            # waste.
            waste = _asking_calls(thread, found) if index == child else Waste(threads=(child,))
            tallies[thread.agent].hit(
                firsts.most_common(1)[0][0], scene.place(found[0].tool), waste, len(found)
            )


def _by_crossing(scene: Scene) -> dict[tuple[int, int], list[Repeat]]:
    """Group repeated reads by the indices (thread that repeated them, child whose boundary caused that).

    A new context cannot skip a read just because another made it, so only avoidable repeats count. A parent's
    after its child is blamed on that child. One by a later agent in a pipeline, or by a sibling that runs at
    the same time, is blamed on the repeating thread.
    """
    grouped = defaultdict(list)
    edited: dict[int, set[str | None]] = {}
    for repeat in repeats(scene.run):
        index, first, tool = repeat.thread, repeat.first_thread, repeat.tool
        if index not in scene.threads or first not in scene.threads:
            continue
        # Rerunning a command is a new check and not a repeat, and an agent must read any file that it edits.
        if scene.effects.of(tool.name).effects & ACTS or is_harmless(scene.effects, tool.name):
            continue
        if index not in edited:
            edited[index] = {call.path for call in scene.work[index] if call.edits or call.refused_unread}
        if tool.path and tool.path in edited[index]:
            continue
        own, firsts = scene.into.get(index), scene.into.get(first)
        if own and own.kind == "stage":
            if not tool.path:  # a file is how one stage hands its work to the next
                grouped[index, index].append(repeat)
        elif firsts and firsts.parent == index:
            grouped[index, first].append(repeat)
        elif own and firsts and any(own in wave and firsts in wave for wave in scene.waves(own.parent)):
            grouped[index, index].append(repeat)
    return grouped


def _asking_calls(thread: Thread, found: list[Repeat]) -> Waste:
    """Return as waste the thread's model calls whose tool calls are all among the repeated reads `found`.

    The tools' results are not waste, since the thread would otherwise be given the same text by another
    agent.
    """
    asked = Counter((repeat.thread, repeat.call) for repeat in found)
    return Waste(model_calls=tuple(at for at in asked if asked[at] == len(thread.calls[at[1]].tools)))


def _judge(subject: Subject) -> Judgement:
    name, tally, case = subject.name, subject.tally, subject.case
    firsts = listed([f"another {agent}" if agent == name else agent for agent in ranked(tally.hits)])
    calls, crossings = count(tally.size, "tool call"), count(tally.count, "use")
    message = f"In {crossings}, {name} repeated {calls} that {firsts} had already made."
    detail = f"{calls} of {firsts}, in {crossings}"
    if any(visit.kind == "stage" for visit in case.visits.get(name, ())):
        return Problem(
            message,
            remedy="Hand the results on with the task, and take from each stage the tools of another's job.",
            shared=Shared("These stages repeat tool calls that an earlier one had made", detail),
        )
    if any(visit.parent == name for visit in case.visits.get(ranked(tally.hits)[0], ())):
        return Problem(
            message, remedy="Do not delegate what the parent must see for itself, or have the child quote it."
        )
    return Problem(message, shared=Shared("These agents start together and mostly do the same work", detail))


RULE = Rule(
    summary="Tool calls repeated by a later stage, by a sibling at the same time, or by the parent",
    needs="three uses that show the arguments of tool calls",
    severity="warning",
    remedy="Give the agents scopes that do not overlap, or make them one.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
