"""Edits for the readings of a collapse: assumptions about how much of a child's work its parent redoes."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from auditor.replay.edit.tools import without_uses
from auditor.replay.reads import ContextContents, writes_file
from auditor.replay.script import CrossingScript, Script, Step, ThreadScript, ToolUse
from auditor.system.effects import Effects

_SEARCH_TOOL = re.compile(
    r"(?:^|__)(?:glob|grep|ls|list_(?:dir|directory|files)|directory_tree)$", re.IGNORECASE
)


def without_held_reads(thread: ThreadScript, index: int) -> ThreadScript:
    """Return a thread with inlined children, less the tool calls that read what its context already holds.

    `index` is the parent's thread index. Where the parent repeats one of its own reads, the repeat stays.
    """
    contents, window = ContextContents(), thread.window
    summarised_tokens = 0  # what compactions, which are inserted later, will have dropped
    restart_tokens = thread.first_tokens + (window.left_tokens if window else 0)

    def choose(step: Step, size: int) -> list[ToolUse]:
        nonlocal summarised_tokens
        if step.prompt_tokens is not None:
            summarised_tokens = 0
        if window and size - summarised_tokens > window.tokens:
            summarised_tokens = size - restart_tokens - step.grown_tokens
            contents.clear()
        elif step.prompt_tokens is not None or step.call.compacted:
            contents.clear()
        return contents.take(step.uses, step.thread, may_repeat=step.thread == index)

    return without_uses(thread, choose)


def without_detours(thread: ThreadScript, index: int, effects: Effects) -> ThreadScript:
    """Return `thread`, which has children inlined, without the tool calls with which those children explored.

    These are searches, listings, read-only commands, and commands rerun with no write in between. `effects`
    says which tools write or execute. `index` is the parent's thread index, and the parent's own calls all
    stay.
    """
    ran: set[tuple[str, int | None]] = set()

    def choose(step: Step, _: int) -> list[ToolUse]:
        dropped = []
        for use in step.uses:
            tool, is_detour = use.logged, False
            if writes_file(tool, effects):
                ran.clear()
            elif tool.only_looks or _SEARCH_TOOL.search(tool.name):
                is_detour = True
            elif "execute" in effects.of(tool.name).effects and tool.arguments_print is not None:
                is_detour = (tool.name, tool.arguments_print) in ran
                ran.add((tool.name, tool.arguments_print))
            if is_detour and step.thread != index:
                dropped.append(use)
        return dropped

    return without_uses(thread, choose)


def in_one_pass(siblings: Sequence[CrossingScript], script: Script) -> dict[int, ThreadScript]:
    """Return new threads, by index, for the children of `siblings`, where the first does the work of all.

    It makes all their tool calls in one model call, and writes all their answers in a second. The other
    children get no steps.
    """
    children = {
        crossing.child or 0: thread
        for crossing in siblings
        if (thread := script.threads[crossing.child or 0])
    }
    first, *_ = children.values()
    steps = [step for child in children.values() for step in child.steps]
    uses = tuple(use for step in steps for use in step.uses)
    answers = [child.steps[-1] for child in children.values() if not child.steps[-1].uses]
    loaded_tokens = sum(crossing.loaded_tokens for crossing in siblings[1:])
    closing = first.steps[-1].beside(0, sum(step.output_tokens for step in answers))
    closing.unkept_tokens = sum(step.unkept_tokens for step in answers)
    pass_steps = [closing]
    if uses:
        asking = replace(first.steps[0].beside(0, sum(use.asked_tokens for use in uses)), uses=uses)
        asking.after_s = max(step.after_s for step in steps if step.uses)
        closing.grown_tokens = asking.kept_tokens + asking.result_tokens + loaded_tokens
        closing.since_s = first.steps[0].duration_s + asking.after_s
        pass_steps.insert(0, asking)
    idle = {index: replace(child, steps=[]) for index, child in children.items()}
    return idle | {next(iter(children)): replace(first, steps=pass_steps, tail_tokens=closing.kept_tokens)}
