"""Read the lines of a Codex rollout (one thread's log) in order, and build the thread's model calls.

A response's items are logged one by one. A `token_usage_record` ends the response, and a `token_count` event
repeats its counts. Older versions have only the event. For a compaction, newer ones have only the record.
"""

import re

from msgspec.structs import astuple

from auditor.model import ModelCall, ToolCall, price_tier
from auditor.probes import fingerprint
from auditor.readers.codex import items
from auditor.readers.codex.children import ROLES, Children
from auditor.readers.codex.opening import Opening
from auditor.readers.codex.records import CodexUsage, Info, Item, Payload, Rollout
from auditor.readers.format import Context
from auditor.readers.transcripts import check_total, include_cache

_PRICED_PROVIDERS = ("openai", "azure", "ollama", "lmstudio")  # any other is a name from the user's settings
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7").match
_UUID7_TIME_CHARS = 13


class Cursor:
    """A state machine that builds the record of one Codex thread (a `Rollout`) from its log's lines.

    `meta` is the payload of the log's `session_meta` line.
    """

    def __init__(self, rollout: Rollout, meta: Payload, context: Context) -> None:
        self.rollout = rollout
        self._probes, self._gaps = context.probes, context.gaps
        self._provider = meta.model_provider if meta.model_provider in _PRICED_PROVIDERS else None
        self._may_hold_copies = bool(rollout.parent or rollout.forked_from)
        self._model: str | None = None
        self._tier: str | None = None
        self._opening = Opening(items.text_of([meta.base_instructions]))
        # The last token counts, kept until both the usage record and the event have given them.
        self._last: tuple[str, tuple[int, ...]] | None = None
        self._bare: str | None = None  # the key of the last call, if it had no output items
        self._running: ToolCall | None = None
        self._next = ModelCall()  # the response that is being logged, or else the one to come
        # The key of a call whose counts came before its items, as in some versions.
        self._counted_early: str | None = None
        self._total: tuple[int, ...] = (0, 0, 0, 0, 0)
        self._in_copied_turn = False
        self._tools: dict[str, ToolCall] = {}
        self._children = Children(rollout, context.probes)
        self._messages: set[tuple[float | None, int]] = set()
        self._uncounted: list[str] = []

    @property
    def _before_first_call(self) -> bool:
        return len(self.rollout.calls) == len(self.rollout.inherited)

    def take(self, kind: str | None, payload: Payload, time_s: float | None, line: int) -> None:
        """Record one of the thread's own lines. `kind` is the line's `type`, and `line` its number."""
        if kind == "response_item":
            if self._before_first_call and (self._in_copied_turn or not self._next.line):
                self._open_with(payload, self._in_copied_turn)
            self._item(payload, time_s, line)
        elif kind == "token_usage_record" and payload.usage:
            self._record(payload, payload.usage, time_s, line)
        elif kind == "event_msg":
            self._event(payload, time_s, line)
        elif kind == "turn_context":
            self._model = payload.model or self._model
            self._tier = _tier(payload.service_tier) if payload.service_tier else self._tier
        elif kind == "compacted":
            self._compacted(payload, time_s)
        elif kind == "inter_agent_communication":
            self._mail(payload, time_s)

    def inherit(self, kind: str | None, payload: Payload) -> None:
        """Record a line that a fork copied from its parent. `kind` is the line's `type`.

        It adds no call: it only counts towards the first prompt, or sets the current model.
        """
        if kind == "response_item":
            self._open_with(payload, True)
        elif kind == "turn_context":
            self._model = payload.model or self._model

    def _open_with(self, item: Payload, copied: bool) -> None:
        """Add an item to the thread's first prompt. `copied` says that it came from the parent's history."""
        if item.type == "additional_tools":
            self._opening.offer(item.tools)
        elif item.role in ("developer", "system"):
            self._opening.instruct(item.content)
        elif copied or item.role == "user" or item.type == "agent_message":
            self._opening.tell(item.content or item.output or item.arguments or item.input)

    def _compacted(self, payload: Payload, time_s: float | None) -> None:
        key = str(payload.compaction_response_id or self._bare)
        if summary := self.rollout.calls.get(key):
            self.rollout.compactions.append(key)
            self._next.prompted |= summary.prompted
            self._children.request_was_a_summary(key)
            summary.prompted = False
            self._input(time_s)
        self._next.compacted, self._counted_early, self._bare = True, None, None

    def _event(self, payload: Payload, time_s: float | None, line: int) -> None:
        thread = self.rollout.thread
        thread.window_tokens = (payload.info or payload).model_context_window or thread.window_tokens
        if payload.type == "token_count" and payload.info:
            self._count(payload.info, time_s, line)
        elif payload.type == "item_completed" and payload.item:
            self._note_script_action(payload.item)
        elif payload.type == "task_started":
            self._start_turn(str(payload.turn_id))
        elif payload.type == "task_complete":
            thread.ending = "error" if payload.error else thread.ending or "closed"
        elif payload.type == "turn_aborted":
            thread.ending = "interrupted"
        elif payload.type == "thread_settings_applied":
            settings = items.as_object(payload.thread_settings)
            self._model = items.text_of(settings.get("model")) or self._model
            self._tier = _tier(settings.get("service_tier"))
        elif payload.type in ("error", "stream_error") and self._is_new(time_s, payload.type):
            thread.failed_requests += 1
            thread.ending = "error" if payload.type == "error" else thread.ending
        elif payload.new_thread_id and (spawn := self.rollout.spawns.get(payload.call_id or "")):
            spawn.names.append(payload.new_thread_id)

    def _start_turn(self, turn_id: str) -> None:
        own_id = self.rollout.id
        # These ids begin with their time, which a copy keeps even when its timestamps are new.
        timed = bool(_UUID7(turn_id) and _UUID7(own_id))
        copied = timed and turn_id[:_UUID7_TIME_CHARS] < own_id[:_UUID7_TIME_CHARS]
        if self._in_copied_turn and not copied:  # items that were copied without their counts
            self._children.request_was_copied()
            self._next, self._counted_early = ModelCall(), None
        self._in_copied_turn, self.rollout.thread.ending = copied, None

    def _note_script_action(self, item: Item) -> None:
        """Note on the running `exec` tool call whether a command in its code failed, or what file it changed.

        The tool's own result does not give these.
        """
        if (tool := self._running) and tool.name == "exec":
            if item.type == "CommandExecution":
                tool.outcome = "error" if item.exit_code else "unfinished"
            elif item.type == "FileChange":
                items.note_changed_file(tool, item.changes)

    def _item(self, payload: Payload, time_s: float | None, line: int) -> None:
        kind = payload.type or ""
        if kind.endswith("_output"):
            self._tool_result(payload, time_s)
        elif kind.endswith("_call"):
            self._tool_call(payload, time_s, line)
        elif kind == "agent_message":
            self._mail(payload, time_s)
        elif kind == "reasoning" or payload.role == "assistant":
            text = items.text_of(payload.content or payload.summary)
            if self._is_new(time_s, text):
                self._response(time_s, line, len(text))
        elif payload.role == "user" and self._is_new(time_s, text := items.text_of(payload.content)):
            self._user_message(text, time_s)

    def _is_new(self, time_s: float | None, text: str) -> bool:
        """Whether no message with this time and text has been seen yet. It is remembered as seen."""
        key = time_s, fingerprint(text)
        is_new = time_s is None or key not in self._messages
        self._messages.add(key)
        return is_new

    def _response(self, time_s: float | None, line: int, chars: int) -> ModelCall:
        """Add `chars` characters of output, such as a message or a tool call, to the current model call.

        Return that call. `time_s` and `line` are the output's time and line number.
        """
        call = self.rollout.calls[self._counted_early] if self._counted_early else self._next
        if not self._counted_early:
            self._begin(line)
            call.end_s = time_s or call.end_s
        call.output_chars = (call.output_chars or 0) + chars
        return call

    def _begin(self, line: int) -> None:
        if not self._next.line:
            self._next.line, self._next.model, self._next.provider = line, self._model, self._provider
            self._next.price_tier, self._bare = self._tier, None
            self._children.request_began()

    def _input(self, time_s: float | None) -> None:
        """Set the next call's start to `time_s`, when a message or a tool result arrived for the model.

        Nothing changes if that call's response has already begun.
        """
        if not self._next.line:
            self._next.start_s = time_s

    def _record(self, record: Payload, usage: CodexUsage, time_s: float | None, line: int) -> None:
        """End the current call with the counts of a `token_usage_record` line, unless they are a repeat.

        `record` is the line's payload, `usage` its counts, and `line` its number.
        """
        own = _counts(usage)
        key = str(record.response_id or f"{own} {time_s}")
        if key in self.rollout.calls or not any(own):
            return
        if self._last == ("token_count", own):
            self._last = None
            return
        bare = not self._next.line
        call = self._bill(key, own, time_s, line)
        check_total(call, usage.total_tokens, self.rollout.file, self._gaps)
        call.model = record.model or call.model
        call.price_tier = _tier(record.service_tier) if record.service_tier else call.price_tier
        self._last, self._bare, self._counted_early = ("record", own), key if bare else None, None
        is_copy = record.thread_id not in (None, self.rollout.id) and self._may_hold_copies
        if is_copy and key not in self.rollout.inherited[-1:]:
            self.rollout.inherited.append(key)

    def _count(self, info: Info, time_s: float | None, line: int) -> None:
        """End the current call with the counts of a `token_count` event, unless they are a repeat.

        `info` has the last request's counts, or only running totals, whose increase is then used.
        """
        rollout, before = self.rollout, self._total
        total = _counts(info.total_token_usage) if info.total_token_usage else None
        if info.last_token_usage:
            own = _counts(info.last_token_usage)
        else:
            own = tuple(max(0, now - then) for now, then in zip(total or before, before, strict=True))
        key = f"{own} {total or time_s}"
        # The event is sent again whenever the rate limits change, and with no counts after a compaction.
        if total == before or key in rollout.calls or not any(own):
            return
        self._total = total or before
        if self._last == ("record", own):
            self._last = None
            rollout.echoes.append(key)
            return
        self._last, self._counted_early = ("token_count", own), None if self._next.line else key
        # Without per-request counts, a fork's first total may be mostly its parent's, so it is unknown.
        known = info.last_token_usage or any(before) or not self._may_hold_copies
        call = self._bill(key, own if known else None, time_s, line)
        if info.last_token_usage:
            check_total(call, info.last_token_usage.total_tokens, rollout.file, self._gaps)

    def _bill(self, key: str, own: tuple[int, ...] | None, time_s: float | None, line: int) -> ModelCall:
        """Store the current call under `key` in the thread's calls, and return it.

        `own` is its (input, cache read, cache write, output, reasoning) token counts, or None if they are
        unknown. A call that a fork copied from its parent is noted as inherited.
        """
        rollout = self.rollout
        self._begin(line)
        call = self._close(key)
        call.end_s = call.end_s or time_s
        if own:
            call.input_tokens, call.cache_read_tokens, call.cache_write_tokens = own[:3]
            call.output_tokens, call.reasoning_tokens = own[3:]
            include_cache(call, rollout.file, self._gaps)
        is_older = bool(time_s and rollout.start_s and time_s < rollout.start_s)
        if self._may_hold_copies and (is_older or self._in_copied_turn):
            rollout.inherited.append(key)
        return call

    def _close(self, key: str) -> ModelCall:
        call = self.rollout.calls[key] = self._next
        self._children.request_closed(key)
        # Tools may end before the counts of the response that asked for them are logged.
        self._next = ModelCall(start_s=max(filter(None, (tool.end_s for tool in call.tools)), default=None))
        return call

    def _tool_call(self, payload: Payload, time_s: float | None, line: int) -> None:
        if payload.call_id in self._tools:
            return
        name = payload.name or (payload.type or "").removesuffix("_call")
        arguments = payload.arguments or payload.input or payload.action
        tool = self._probes.tool_call(name, arguments if isinstance(arguments, str | dict | list) else None)
        tool.role, tool.start_s, tool.line = ROLES.get(name, "work"), time_s, line
        call = self._response(time_s, line, tool.arguments_chars or 0)
        call.tools.append(tool)
        if payload.call_id is None:  # the provider ran it
            tool.outcome = "ok"
            return
        self._tools[payload.call_id] = self._running = tool
        if name == "apply_patch":
            items.note_patched_file(tool, arguments)
        elif tool.role != "work":
            self._children.ask(payload.call_id, tool, arguments, len(call.tools) - 1, self._counted_early)

    def _tool_result(self, payload: Payload, time_s: float | None) -> None:
        call_id = payload.call_id or ""
        tool = self._tools.get(call_id)
        if tool is None or tool.result_chars is not None:
            return
        text = items.text_of(payload.output)
        self._probes.tool_result(tool, text)
        outcome, self._running = items.outcome_of(text), None
        tool.outcome, tool.end_s = "error" if (outcome, tool.outcome) == ("ok", "error") else outcome, time_s
        self._input(time_s)
        self._children.take_result(call_id, tool, text)

    def _mail(self, payload: Payload, time_s: float | None) -> None:
        self._input(time_s)
        self._children.hear(
            items.mailed_endings(str(payload.author), items.text_of(payload.content), time_s, self._probes)
        )

    def _user_message(self, text: str, time_s: float | None) -> None:
        if items.is_context(text):
            self._children.hear(items.notified_endings(text, time_s, self._probes))
        else:
            self._close_uncounted()
            self._counted_early, self._next.prompted = None, self.rollout.parent is None
            if self._before_first_call:
                self.rollout.prompt_print = self._probes.brief(text).fingerprint
        self._input(time_s)

    def _close_uncounted(self) -> None:
        """Store the response in progress, if there is one, as a call with no token counts.

        A response lacks them after an interrupt, or in an old version.
        """
        if self._next.line:
            key = f"uncounted {self._next.end_s or self._next.line}"
            self._uncounted.append(key)
            self._close(key)

    def finish(self) -> Rollout:
        """Return the completed rollout. Calls with no token counts are dropped, unless no call has any."""
        self._close_uncounted()
        rollout = self.rollout
        self._opening.describe(rollout.thread)
        rollout.task = self._opening.task
        if len(self._uncounted) < len(rollout.calls):
            for call in map(rollout.calls.pop, dict.fromkeys(self._uncounted)):
                rollout.thread.loose_tools += call.tools
                reason = "a response has no token counts, as happens on an interrupt, so it is not billed"
                self._gaps.add("doubtful_records", rollout.file, reason, call.line)
        return rollout


def _counts(usage: CodexUsage) -> tuple[int, ...]:
    """Return the token counts as (input, cache read, cache write, output, reasoning), with 0 if missing."""
    return tuple(count or 0 for count in astuple(usage)[:-1])


def _tier(logged: object) -> str | None:
    """Return the price tier for a logged service tier, or None for the standard one.

    Codex's `fast` is sent to the provider as `priority`.
    """
    return price_tier("priority" if logged == "fast" else logged)
