"""Putting compactions into a thread."""

from msgspec.structs import replace

from auditor.replay.held import reads_file
from auditor.replay.script import SUMMARY_TOKENS, Step, ThreadScript, ToolUse, Window

_ASKING_TOKENS = 60  # for a call that only asks for a file
_NEARLY = 0.9  # of the size at which a logged compaction happened
_NOTHING_WRITTEN = 2**53


def within_window(thread: ThreadScript) -> ThreadScript:
    """The same thread, if it still fits its window and compacts where its log does."""
    window = thread.window
    if (
        window is None
        or not thread.steps
        or not (thread.was_compacted or max(thread.prompt_sizes()) > window.tokens)
    ):
        return thread
    return compacted(thread, window, is_planned=False)


def compacted(thread: ThreadScript, window: Window, *, is_planned: bool) -> ThreadScript:
    """It is summarised whenever it would outgrow the window, and then reads again the files that it edits."""
    work = _Compactor(thread, window, is_planned)
    for step in thread.steps:
        work.add(step)
    return replace(thread, steps=work.steps) if work.is_changed else thread


class _Compactor:
    def __init__(self, thread: ThreadScript, window: Window, is_planned: bool) -> None:
        self.steps: list[Step] = []
        self.is_changed = False
        self._thread, self._window, self._is_planned = thread, window, is_planned
        self._size = 0
        self._restart_tokens = thread.first_tokens + window.left_tokens
        self._least_tokens = 1
        self._put_off: list[int] = []  # logged compactions that are not due yet, by their sizes
        self._files: dict[str | None, ToolUse] = {}  # as last read
        self._lost: dict[str | None, ToolUse] = {}  # those of them that a summary has replaced

    def add(self, step: Step) -> None:
        if step.prompt_tokens is not None and 0 < self._size < _NEARLY * step.compacted_from_tokens:
            step = self._without_its_compaction(step)
        if step.prompt_tokens is not None:
            self._least_tokens = 1
            self._lost.clear()  # what the logged compaction made it read again is in the log
        elif self._is_full(step):
            step = self._summarise(step)
        elif self._size + step.grown_tokens < self._least_tokens:
            # An inlined child's own compaction cannot drop again what a summary has dropped.
            step = replace(step, grown_tokens=self._least_tokens - self._size)
        self._append(self._after_reading_again(step) if self._lost else step)
        for use in step.uses:
            if reads_file(use.logged):
                self._files[use.logged.path] = use
                self._lost.pop(use.logged.path, None)

    def _append(self, step: Step) -> None:
        whole = step.prompt_tokens
        self._size = self._size + step.grown_tokens if whole is None else whole + self._thread.added_tokens
        self.steps.append(step)

    def _is_full(self, step: Step) -> bool:
        point_tokens = self._window.tokens
        if self._put_off:
            point_tokens = min(point_tokens, round(self._put_off[0] / _NEARLY))
        return self._size + step.grown_tokens > point_tokens and self._size > self._restart_tokens

    def _without_its_compaction(self, step: Step) -> Step:
        """A context that is smaller than it was is compacted later, or never."""
        self._put_off.append(step.compacted_from_tokens)
        self.is_changed = True
        before = self.steps[-1]
        grown_tokens = before.kept_tokens + before.result_tokens + step.reported_tokens
        return replace(
            step,
            prompt_tokens=None,
            grown_tokens=grown_tokens,
            miss_read_tokens=None,
            compacted_from_tokens=0,
        )

    def _summarise(self, step: Step) -> Step:
        """Returns the step as it is after the summary: short, and with a cold cache."""
        self.is_changed = True
        if self._put_off:  # the log has paid for this one
            self._put_off.pop(0)
        else:
            summary = step.beside(0, SUMMARY_TOKENS)
            summary.compacts = "as planned" if self._is_planned else "to fit"
            summary.plain_tokens = _NOTHING_WRITTEN
            summary.since_s, summary.miss_read_tokens = step.since_s, step.miss_read_tokens
            summary.expired = step.expired
            self._append(summary)
            self._lost = dict(self._files)
        self._least_tokens = self._restart_tokens
        prompt_tokens = self._restart_tokens + max(0, step.grown_tokens) - self._thread.added_tokens
        warm_tokens = self._thread.cache.warm_tokens
        return replace(
            step, prompt_tokens=prompt_tokens, miss_read_tokens=warm_tokens, expired=False, since_s=0.0
        )

    def _after_reading_again(self, step: Step) -> Step:
        """A new call fetches the lost files that the step edits."""
        paths = dict.fromkeys(use.logged.path for use in step.uses if use.logged.edits)
        again = tuple(self._lost.pop(path) for path in paths if path in self._lost)
        if not again:
            return step
        asking = replace(
            step.beside(step.grown_tokens, _ASKING_TOKENS),
            prompt_tokens=step.prompt_tokens,
            miss_read_tokens=step.miss_read_tokens,
            expired=step.expired,
            since_s=step.since_s,
            uses=again,
        )
        self._append(asking)
        return replace(step.joining(_ASKING_TOKENS + asking.result_tokens), expired=False)
