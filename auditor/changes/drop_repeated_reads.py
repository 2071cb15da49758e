"""Skip reads of what the same context still holds. A new context still has to read for itself."""

from collections.abc import Iterator
from typing import ClassVar, Self

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.replay.calibration import Calibration
from auditor.replay.edit.tools import without_uses
from auditor.replay.reads import is_read
from auditor.replay.script import Script, ThreadScript, ToolUse
from auditor.system.effects import Effects
from reports.numbers import count


class DropRepeatedReads(Change, frozen=True):
    kind: ClassVar[str] = "drop-repeated-reads"
    order_title: ClassVar[str] = "Stop {agents} reading again"
    order_result: ClassVar[str] = "no `repeated-work` finding for {agents}"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        changed = {}
        for index, thread in script.of(self.agents):
            if repeats := _repeats(thread, calibration.effects):
                changed[index] = _without(thread, repeats)
        return script.with_threads(changed)

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        if agents := tuple(agent for agent in context.threads if _count(agent, context)):
            yield (cls(agents),)

    def title(self, context: ChangeContext) -> str:
        return f"Tell {context.named(self.agents)} not to read again what is already in the context"

    @property
    def detail_has_counts(self) -> bool:
        return True

    def detail(self, context: ChangeContext) -> str:
        repeats = sum(_count(agent, context) for agent in self.agents)
        return (
            f"{count(repeats, 'tool call')} got a result that the "
            "same context already held. This is the most that it can save."
        )


def _without(thread: ThreadScript, repeats: set[ToolUse]) -> ThreadScript:
    return without_uses(thread, lambda step, _: [use for use in step.uses if use in repeats])


def _count(agent: str, context: ChangeContext) -> int:
    return sum(
        len(_repeats(thread, context.calibration.effects)) for thread in context.threads.get(agent, ())
    )


def _repeats(thread: ThreadScript, effects: Effects) -> set[ToolUse]:
    """Return the tool calls that repeat a read whose result is still in the thread's context.

    A read does not count if, since the earlier one, a command may have changed the result, or the coding
    agent refused a tool call because a file had not been read.
    """
    seen: set[tuple[str, int | None, int]] = set()
    found = set()
    for step in thread.steps:
        if step.prompt_tokens is not None:
            seen.clear()
        for use in step.uses:
            tool = use.logged
            if tool.refused_unread or ("execute" in effects.of(tool.name).effects and not tool.only_looks):
                seen.clear()
            elif tool.result_print is not None and tool.outcome != "error" and is_read(tool, effects):
                if (key := (tool.name, tool.arguments_print, tool.result_print)) in seen:
                    found.add(use)
                seen.add(key)
    return found
