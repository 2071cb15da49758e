from collections import Counter, defaultdict

from auditor.evidence.repeats import Repeat, repeats
from auditor.model import Thread
from auditor.rules.cost import Waste
from auditor.rules.grants import is_harmless
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import ranked
from gates.permission import ACTS
from gates.words import listed
from reports.numbers import count

_MIN_SHARE = 0.2  # of a child's tool calls; less is the overlap that any two tasks have


def _watch(scene: Scene, tallies: Tallies) -> None:
    if not scene.into:
        return
    for child, crossing in scene.into.items():
        shown = all(tool.arguments_print is not None for tool in scene.work.get(child, ()))
        for name in (crossing.agent, scene.parent(crossing).agent):
            tallies[name].checked += shown
            tallies[name].blind += not shown
    for (index, child), found in _by_crossing(scene).items():
        if len(found) >= _MIN_SHARE * len(scene.work[child]):
            thread = scene.threads[index]
            firsts = Counter(scene.run.threads[each.first_thread].agent for each in found)
            first = firsts.most_common(1)[0][0]
            waste = Waste(tool_calls=tuple(_place(thread, each) for each in found))
            tallies[thread.agent].hit(first, scene.place(found[0].tool), waste, size=len(found))


def _by_crossing(scene: Scene) -> dict[tuple[int, int], list[Repeat]]:
    """Keyed by the thread that repeated, and the child whose crossing it counts against."""
    grouped = defaultdict(list)
    edited: dict[int, set[str | None]] = {}
    for repeat in repeats(scene.run):
        index, first, tool = repeat.thread, repeat.first_thread, repeat.tool
        if index not in scene.threads or first not in scene.threads:
            continue
        # To run something again is to check it again, and a file must be read by whoever edits it.
        if scene.effects.of(tool.name).effects & ACTS or is_harmless(scene.effects, tool.name):
            continue
        if index not in edited:
            edited[index] = {each.path for each in scene.work[index] if each.edits}
        if tool.path in edited[index]:
            continue
        own, firsts = scene.into.get(index), scene.into.get(first)
        if firsts and firsts.parent == index:
            grouped[index, first].append(repeat)
        elif own and (own.kind == "stage" or (firsts and firsts.parent == own.parent)):
            grouped[index, index].append(repeat)
    return grouped


def _place(thread: Thread, repeat: Repeat) -> tuple[int, int, int]:
    tools = thread.calls[repeat.call].tools
    return repeat.thread, repeat.call, next(at for at, tool in enumerate(tools) if tool is repeat.tool)


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    firsts = [f"another {name}" if name == subject.name else name for name in ranked(tally.hits)]
    return Problem(
        f"In {count(tally.count, 'crossing')}, {subject.name} repeated {count(tally.size, 'tool call')} "
        f"that {listed(firsts)} had already made."
    )


RULE = Rule(
    summary="Tool calls repeated by a sibling, by a later stage, or by a parent redoing its child's work",
    needs="three crossings that show the arguments of tool calls",
    severity="warning",
    remedy="Fetch it once and pass on what matters, or give the agents scopes that do not overlap.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
