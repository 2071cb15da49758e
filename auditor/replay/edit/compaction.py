"""Insert compactions into a thread."""

from msgspec.structs import replace

from auditor.replay.reads import reads_file
from auditor.replay.script import REREAD_CALLS, SUMMARY_TOKENS, Step, ThreadScript, ToolUse, Window

_ASKING_TOKENS = 60  # the output of a call that only asks for a file
_NEARLY = 0.9  # a logged compaction stays if the prompt still reaches this share of its logged size
_NOTHING_WRITTEN = 2**53  # as a step's `plain_tokens`, this value keeps its request from writing to the cache


def within_window(thread: ThreadScript) -> ThreadScript:
    """Return the thread with compactions added or postponed to suit its prompt sizes and its window.

    The result is the same object if the thread still fits, and still compacts where its log does.
    """
    window = thread.window
    if (
        window is None
        or not thread.steps
        or not (thread.was_compacted or max(thread.prompt_sizes()) > window.tokens)
    ):
        return thread
    return compacted(thread, window, is_planned=False)


def compacted(
    thread: ThreadScript, window: Window, *, is_planned: bool, reread_tokens: int = 0
) -> ThreadScript:
    """Return the thread with a summarising call inserted wherever its prompt would outgrow `window`.

    After each summary, the thread rereads a file before it edits it, and its prompt regains up to
    `reread_tokens` over the next calls. `is_planned` says that a change asked for the compactions, rather
    than an overflow forcing them.
    """
    compactor = _Compactor(thread, window, is_planned, reread_tokens)
    for step in thread.steps:
        compactor.add(step)
    return replace(thread, steps=compactor.steps) if compactor.is_changed else thread


class _Compactor:
    """Copies a thread's steps in order, tracking the prompt's size and compacting when it is full."""

    def __init__(self, thread: ThreadScript, window: Window, is_planned: bool, reread_tokens: int) -> None:
        self.steps: list[Step] = []
        self.is_changed = False
        self._thread, self._window, self._is_planned = thread, window, is_planned
        self._size = 0
        self._reread_tokens = reread_tokens
        self._owed_tokens = 0  # the tokens still to be read again since the last summary
        self._restart_tokens = thread.first_tokens + window.left_tokens
        self._min_tokens = 1
        self._postponed: list[int] = []  # the prompt sizes of logged compactions that are not due yet
        self._files: dict[str | None, ToolUse] = {}  # the latest read of each file
        self._lost: dict[str | None, ToolUse] = {}  # the reads that a summary has replaced

    def add(self, step: Step) -> None:
        """Append the step, after any summary call and any rereading of files that must come before it."""
        if step.prompt_tokens is not None and 0 < self._size < _NEARLY * step.compacted_from_tokens:
            step = self._postpone_compaction(step)
        if step.prompt_tokens is not None:
            self._min_tokens = 1
            self._lost.clear()  # the log already has the reads that this compaction caused
            self._owed_tokens = 0
        elif self._is_full(step):
            step = self._summarise(step)
        elif self._size + step.grown_tokens < self._min_tokens:
            # An inlined child's own compaction cannot drop again what a summary has dropped.
            step = replace(step, grown_tokens=self._min_tokens - self._size)
        if self._owed_tokens > 0 and step.prompt_tokens is None:
            tokens = min(self._owed_tokens, -(-self._reread_tokens // REREAD_CALLS))
            step = replace(step, grown_tokens=step.grown_tokens + tokens)
            self._owed_tokens -= tokens
        self._append(self._reread_files(step) if self._lost else step)
        for use in step.uses:
            if reads_file(use.logged):
                self._files[use.logged.path] = use
                self._lost.pop(use.logged.path, None)

    def _append(self, step: Step) -> None:
        whole = step.prompt_tokens
        self._size = self._size + step.grown_tokens if whole is None else whole + self._thread.added_tokens
        self.steps.append(step)

    def _is_full(self, step: Step) -> bool:
        """Whether the context must be compacted before `step`, and a summary would make it smaller."""
        point_tokens = self._window.tokens
        if self._postponed:
            point_tokens = min(point_tokens, round(self._postponed[0] / _NEARLY))
        return self._size + step.grown_tokens > point_tokens and self._size > self._restart_tokens

    def _postpone_compaction(self, step: Step) -> Step:
        """Return the step as if the compaction that the log shows before it had not happened yet.

        It is called when a change has made the context too small to need it. The logged size is remembered,
        so that the compaction happens later if the context grows that large.
        """
        self._postponed.append(step.compacted_from_tokens)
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
        """Compact before the step, and return the step with its new short, mostly uncached prompt."""
        self.is_changed = True
        if self._postponed:  # a logged compaction, so it adds no cost
            self._postponed.pop(0)
        else:
            summary = step.beside(0, SUMMARY_TOKENS)
            summary.compacts = "as planned" if self._is_planned else "to fit"
            summary.plain_tokens = _NOTHING_WRITTEN
            summary.since_s, summary.miss_read_tokens = step.since_s, step.miss_read_tokens
            summary.expired = step.expired
            self._append(summary)
            self._lost = dict(self._files)
            self._owed_tokens = min(self._reread_tokens, self._size - self._restart_tokens)
        self._min_tokens = self._restart_tokens
        prompt_tokens = self._restart_tokens + max(0, step.grown_tokens) - self._thread.added_tokens
        warm_tokens = self._thread.cache.warm_tokens
        return replace(
            step, prompt_tokens=prompt_tokens, miss_read_tokens=warm_tokens, expired=False, since_s=0.0
        )

    def _reread_files(self, step: Step) -> Step:
        """Insert a call that rereads the files that the step edits, if a summary has dropped them.

        Return the step, adjusted to follow the inserted call.
        """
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
        self._owed_tokens -= asking.result_tokens
        return replace(step.joining(_ASKING_TOKENS + asking.result_tokens), expired=False)
