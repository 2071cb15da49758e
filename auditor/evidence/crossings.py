"""Measure each crossing for the compression and containment gates."""

from collections import Counter, defaultdict

from msgspec import Struct

from auditor.evidence.limits import is_spared, turns_of
from auditor.evidence.trouble import troubles
from auditor.model import Kind, Thread
from auditor.replay.baseline import Baseline
from auditor.replay.calibration import Calibration
from auditor.replay.edit.inline import can_inline
from auditor.replay.reads import ContextContents
from auditor.replay.script import CrossingScript, Edge, Script, ThreadScript
from auditor.system.effects import Effects

MAX_FILES = 10  # the most written files that are listed for a crossing or a boundary


class Crossed(Struct, gc=False, array_like=True):
    """The measurements of one crossing: what its child read, reported and cost, and how it ended."""

    edge: Edge
    kind: Kind
    file: str
    line: int
    replayable: bool
    parent_went_on: bool  # the parent made another call after the child, or a later stage ran
    # What went wrong; never a runaway, which only the boundary's other crossings reveal.
    trouble: str | None = None
    never_started: bool = False
    model_calls: int | None = None  # None where the child left no log
    cost_usd: float | None = None
    read_tokens: int | None = None  # the growth of the child's context, plus material that code loaded
    reported_tokens: int | None = None
    overlap_tokens: int = 0  # read again, and so not counted in `read_tokens`
    # The tokens of the parent's context that the child did not take over; set only if it reports to no one.
    shed_tokens: int | None = None
    guessed: bool = False  # some of its token counts are estimates
    lacks_output: bool = False
    files_written: list[str] = []
    turns: int | None = None  # model calls, as a turn limit counts them
    is_spared: bool = True  # the child succeeded or may have, so a suggested limit must not cut it off
    used: tuple[int, int, float] = (0, 0, 0.0)  # tool calls, tokens and seconds
    saw_parents_answer: bool = False

    @property
    def left_out_of_replay(self) -> bool:
        """Whether the child ran, but the replay cannot inline it."""
        return not self.replayable and not self.never_started


def crossed(baseline: Baseline, calibration: Calibration) -> list[Crossed]:
    """Measure every crossing of the baseline's run, in order."""
    script, bills = baseline.script, baseline.bills
    effects, thresholds = calibration.effects, calibration.system.gates
    run = script.run
    overlap = _overlap_tokens(script)
    has_next_stage = {
        crossing.logged.parent for crossing in script.crossings if crossing.logged.kind == "stage"
    }
    last_start = {crossing.logged.parent: crossing for crossing in script.crossings}
    trouble = dict(zip(map(id, run.crossings), troubles(run, thresholds), strict=True))
    records = []
    for crossing in script.crossings:
        logged = crossing.logged
        if logged.kind == "stage":
            went_on = crossing.child in has_next_stage or last_start[logged.parent] is not crossing
        else:
            went_on = crossing.received
        record = Crossed(
            crossing.edge,
            logged.kind,
            run.files[logged.file] if run.files else "",
            logged.line,
            can_inline(crossing, script),
            went_on and logged.outcome not in ("interrupted", "unfinished"),
            trouble[id(logged)],
            logged.never_started,
        )
        records.append(record)
        if crossing.child is None or (child := script.threads[crossing.child]) is None or not child.steps:
            continue
        thread, bill = run.threads[crossing.child], bills[crossing.child].ledger
        record.model_calls, record.turns = len(child.steps), turns_of(thread)
        record.saw_parents_answer = logged.parent in (thread.saw_answers_of or ())
        record.is_spared = is_spared(logged.outcome)
        record.used = _used(child, bill.tokens)
        record.cost_usd = None if bill.unpriced_calls or not bill.input_tokens else bill.cost_usd
        record.files_written = _files_written(thread, effects)
        if not child.sized:
            continue
        record.lacks_output = any(call.lacks_output for call in thread.calls)
        record.guessed = record.lacks_output or any(step.call.estimated for step in child.steps)
        if crossing.returns or (logged.kind == "stage" and crossing.child in has_next_stage):
            _measure_reading(record, crossing, child, overlap[crossing.child])
        else:
            record.shed_tokens = _shed_tokens(script, crossing, child)
    return records


def _used(child: ThreadScript, tokens: int) -> tuple[int, int, float]:
    """Return the child's (tool calls, tokens, seconds), to compare with a budget. `tokens` is its total."""
    seconds = sum([step.since_s for step in child.steps]) + child.steps[-1].duration_s
    return sum([len(step.uses) for step in child.steps]), tokens, seconds


def _overlap_tokens(script: Script) -> Counter[int]:
    """Map each child thread's index to the tokens of its tool results that had been read before.

    A read counts if the parent's context already contained it, or if it was made earlier in this run across
    the same boundary.
    """
    overlap: Counter[int] = Counter()
    read_before: dict[Edge, ContextContents] = defaultdict(ContextContents)

    def measure(crossings: tuple[CrossingScript, ...], parent_contents: ContextContents) -> None:
        for crossing in crossings:
            if crossing.child is None or not (child := script.threads[crossing.child]):
                continue
            earlier = read_before[crossing.edge]
            for use in [use for step in child.steps for use in step.uses]:
                if not (parent_contents.has(use) or earlier.has(use)):
                    earlier.add(use, crossing.child)
                else:
                    overlap[crossing.child] += use.result_tokens

    for index in sorted({crossing.logged.parent for crossing in script.crossings}):
        if parent := script.threads[index]:
            parent_contents = ContextContents()
            measure(parent.opening, parent_contents)
            for step in parent.steps:
                if step.prompt_tokens is not None:
                    parent_contents.clear()
                if step.starts:
                    measure(step.starts, parent_contents)
                for use in step.uses:
                    parent_contents.add(use, index)
    return overlap


def _measure_reading(
    record: Crossed, crossing: CrossingScript, child: ThreadScript, overlap_tokens: int
) -> None:
    """Set on `record` the tokens that the child took in and the size of its answer, if it succeeded.

    It took in its prompt's growth, and any data that code put into its first prompt. `overlap_tokens`, which
    the parent or an earlier child had already read, are subtracted and recorded separately.
    """
    if crossing.logged.outcome != "ok":
        return  # an error message is no report
    grown = segment = 0
    for step in child.steps:
        if step.prompt_tokens is None:
            segment += step.grown_tokens
        else:
            grown, segment = grown + max(0, segment), 0
    read = grown + max(0, segment) + crossing.loaded_tokens
    record.overlap_tokens = min(read, overlap_tokens)
    record.read_tokens, record.reported_tokens = read - record.overlap_tokens, crossing.reported_tokens


def _shed_tokens(script: Script, crossing: CrossingScript, child: ThreadScript) -> int | None:
    """Return how many tokens smaller the child's first prompt is than its parent's context at that point.

    Material that code loaded into the child does not count. Return `None` if the parent's sizes are unknown.
    """
    parent = script.threads[crossing.logged.parent]
    if parent is None or not parent.sized:
        return None
    asked = next((step for step in reversed(parent.steps) if crossing in step.starts), parent.steps[0])
    parent_tokens = (asked.call.input_tokens or 0) + asked.kept_tokens
    return max(0, parent_tokens - ((child.steps[0].prompt_tokens or 0) - crossing.loaded_tokens))


def _files_written(thread: Thread, effects: Effects) -> list[str]:
    paths = {
        tool.path
        for tool in thread.tool_calls()
        if tool.path and tool.outcome == "ok" and "write" in effects.of(tool.name).effects
    }
    return sorted(paths)[:MAX_FILES]
