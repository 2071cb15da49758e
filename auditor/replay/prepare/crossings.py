"""Find the parent's steps at which each crossing starts and returns, and the size of its brief and report."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import cached_property

from msgspec.structs import replace

from auditor.model import Crossing, Run, Thread
from auditor.replay.learn.fits import Fits
from auditor.replay.prepare.tools import CALL_SYNTAX_CHARS
from auditor.replay.resumed import may_hold_history
from auditor.replay.script import CrossingScript, Step, ThreadScript

_TEMPLATE_TOKENS = 500  # a first prompt may exceed its brief by this much without holding any material
_FRAMING_TOKENS = 50  # what a provider adds around a few messages


def attach_crossings(run: Run, threads: list[ThreadScript], fits: Fits) -> list[CrossingScript]:
    """Return a `CrossingScript` for each of the run's crossings, and link them into `threads` in place.

    Each goes into `starts` of the parent's step that started it, or into the thread's `opening` if it came
    before any step. It also goes into `receives` of the first step that saw its result.
    """
    crossings = [CrossingScript(logged, run.boundary(logged), logged.child) for logged in run.crossings]
    by_parent: dict[int, list[CrossingScript]] = defaultdict(list)
    for crossing in crossings:
        by_parent[crossing.logged.parent].append(crossing)
    resumed = may_hold_history(run)
    for parent, outgoing in by_parent.items():
        steps = threads[parent].steps
        clock = _Clock(steps)
        opening, received_at = [], set()
        asked_at = [clock.asked_at(crossing.logged) for crossing in outgoing]
        for crossing, asked in zip(outgoing, asked_at, strict=True):
            if asked < 0:
                opening.append(crossing)
            else:
                steps[asked].starts += (crossing,)
        for asked in set(asked_at) - {-1}:
            _measure_briefs(steps[asked])
        for crossing, asked in zip(outgoing, asked_at, strict=True):
            if (returned := clock.returned_at(crossing, asked)) < len(steps):
                steps[returned].receives += (crossing,)
                crossing.received = True
                received_at.add(returned)
            child = None if crossing.child is None else threads[crossing.child]
            _estimate_report(crossing, child, steps[0].call.model if steps else None, fits)
            crossing.loaded_tokens = _loaded_tokens(crossing, run, threads[parent], asked, fits)
            if crossing.loaded_tokens and _only_continues(crossing, run, resumed.get(crossing.child or 0)):
                crossing.loaded_tokens = 0
        for returned in received_at:
            if returned > 0:
                _derive_reports(steps[returned - 1], steps[returned], fits)
        if opening:
            threads[parent] = replace(threads[parent], opening=tuple(opening))
    return crossings


class _Clock:
    """Locates crossings among a parent's steps: by the logged indices, or else by their times."""

    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps

    @cached_property
    def _starts_s(self) -> list[float]:
        return [step.call.start_s or step.call.end_s or 0.0 for step in self._steps]

    def asked_at(self, logged: Crossing) -> int:
        """Return the index of the parent's step that started the crossing `logged`.

        It is -1 if the crossing began before the first step. If the log gives neither an index nor a time,
        the result is the last step.
        """
        if logged.asked_at is not None:
            return min(logged.asked_at, len(self._steps) - 1)
        if logged.start_s is None:
            return len(self._steps) - 1
        return bisect_right(self._starts_s, logged.start_s) - 1

    def returned_at(self, crossing: CrossingScript, asked: int) -> int:
        """Return the index of the first step that saw the result, or the number of steps if none did."""
        logged = crossing.logged
        if logged.returned_at is not None:
            return max(logged.returned_at, asked + 1)
        if logged.background:
            return len(self._steps)
        if logged.asked_at is None and logged.end_s is not None:
            return max(bisect_left(self._starts_s, logged.end_s), asked + 1)
        return asked + 1


def _measure_briefs(step: Step) -> None:
    """Set `brief_tokens` and `tool` on the crossings that the step's model call asked for.

    `brief_tokens`, the size of the task written for a child, is its tool call's share of the step's output.
    The children of one tool call divide that share. `tool` is that tool's name.
    """
    asked = [crossing for crossing in step.starts if crossing.asked]
    tools, written = step.call.tools, max(0, step.output_tokens - step.call.reasoning_tokens)
    places = [crossing.logged.tool_at for crossing in asked]
    sharing = Counter(places)
    # Where the model wrote code that calls the child, only the child's side shows how long the brief was.
    briefs = {
        crossing.logged.tool_at: crossing.logged.brief.chars for crossing in asked if crossing.logged.brief
    }
    chars = [(tool.arguments_chars or briefs.get(at, 0)) + CALL_SYNTAX_CHARS for at, tool in enumerate(tools)]
    all_chars = max(sum(chars), (step.call.output_chars or 0) + CALL_SYNTAX_CHARS * len(tools))
    for crossing, at in zip(asked, places, strict=True):
        if at is None or at >= len(tools):
            crossing.brief_tokens = written // max(len(asked), len(tools))
        else:
            crossing.tool, crossing.brief_tokens = (
                tools[at].name,
                written * chars[at] // all_chars // sharing[at],
            )


def _estimate_report(
    crossing: CrossingScript, child: ThreadScript | None, model: str | None, fits: Fits
) -> None:
    """Set `crossing.reported_tokens`, the size of the child's answer, or leave it unset if it is unknown.

    It is estimated from the logged answer's length, in the tokens of the parent's `model`. Otherwise it is
    the last output of `child`, the child's thread, if that is logged and succeeded.
    """
    last = child.steps[-1].call if child and child.steps else None
    if crossing.logged.answer is not None:
        crossing.reported_tokens = fits.text_tokens(crossing.logged.answer.chars, model)
    elif last and last.output_tokens is not None and crossing.logged.outcome == "ok":
        crossing.reported_tokens = fits.output_tokens(last) - last.reasoning_tokens


def _derive_reports(before: Step, step: Step, fits: Fits) -> None:
    """Correct the sizes of the children's reports that `step` receives, from how much its prompt grew.

    `before` is the previous step. The estimates stay if reports and tool results cannot explain the growth.
    """
    if step.prompt_tokens is not None or step.call.prompted or step.call.estimated or before.call.estimated:
        return
    if any(crossing.logged.answer_in_parts for crossing in step.receives):
        return
    kept_tokens = before.kept_tokens
    grown = step.grown_tokens - kept_tokens
    others = [tool.result_chars for tool in before.call.tools if tool.role == "work"]
    if grown <= 0 or not before.call.output_final or None in others:
        return
    other_tokens = fits.text_tokens(sum(chars or 0 for chars in others), before.call.model)
    known = sum(crossing.reported_tokens or 0 for crossing in step.receives) + other_tokens
    if unknown := [crossing for crossing in step.receives if crossing.reported_tokens is None]:
        for crossing in unknown:
            crossing.reported_tokens = max(0, grown - known) // len(unknown)
    elif known and (known / 2 <= grown <= 2 * known + 100 or not step.receives[0].returns):
        for crossing in step.receives:
            crossing.reported_tokens = (crossing.reported_tokens or 0) * grown // known
    elif (
        abs(grown - known - kept_tokens) < kept_tokens / 5
    ):  # the history holds code both as a reply and as a tool call
        for crossing in step.receives:
            crossing.echoed_tokens = crossing.brief_tokens if crossing in before.starts else 0


def _loaded_tokens(crossing: CrossingScript, run: Run, parent: ThreadScript, asked: int, fits: Fits) -> int:
    """Estimate the tokens that code put into the child's first prompt, and that its parent did not have.

    `asked` is the index of the parent's step that started the child, or -1 if the child started before the
    first step.
    """
    logged = crossing.logged
    opening = None if crossing.child is None else fits.opening_tokens(run.threads[crossing.child])
    if opening is None or logged.kind in ("fork", "handoff"):
        return 0
    parent_tokens = 0
    if asked >= 0 and parent.sized:
        first, last = parent.steps[0], parent.steps[asked]
        parent_tokens = (fits.opening_tokens(run.threads[logged.parent]) or 0) + last.kept_tokens
        history = parent_tokens + (last.call.input_tokens or 0) - (first.call.input_tokens or 0)
        if abs(opening - history) < history / 10:
            return 0  # it was given the parent's conversation
    if logged.asked_at is not None and logged.kind == "call":
        parent_tokens = crossing.brief_tokens
    return opening - parent_tokens if opening - parent_tokens > _TEMPLATE_TOKENS else 0


def _only_continues(crossing: CrossingScript, run: Run, earlier: Thread | None) -> bool:
    """Whether the child's first prompt is just the whole context of the thread `earlier`, plus the brief.

    `earlier` is the thread that the child may be resuming. If there is none, the result is False.
    """
    if earlier is None or crossing.child is None:
        return False
    last = earlier.calls[-1]
    history_tokens = (last.input_tokens or 0) + (last.output_tokens or 0)
    # Two tasks that each start from material of the same size would otherwise match by chance.
    if history_tokens - (earlier.calls[0].input_tokens or 0) <= _TEMPLATE_TOKENS:
        return False
    new_tokens = (run.threads[crossing.child].calls[0].input_tokens or 0) - history_tokens
    return -last.reasoning_tokens - _FRAMING_TOKENS <= new_tokens <= crossing.brief_tokens + _FRAMING_TOKENS
