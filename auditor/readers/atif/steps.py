"""Turn the steps of an ATIF trajectory into a thread."""

from typing import Any

from auditor.model import Crossing, ModelCall, PromptPart, ToolCall, price_tier
from auditor.probes import blocks, fingerprint
from auditor.probes.text import as_text
from auditor.readers.atif.records import (
    AtifAgent,
    AtifStep,
    Call,
    Document,
    Lifetimes,
    Link,
    Metrics,
    Ref,
    Result,
)
from auditor.readers.format import Context
from auditor.readers.stamps import seconds
from auditor.readers.transcripts import MOST_CHARS_PER_TOKEN, include_cache

_DELEGATING = ("Task", "Agent", "task", "spawn_agent")
_CONTROLS = (
    "TaskOutput",
    "TaskStop",
    "SendMessage",
    "wait_agent",
    "close_agent",
    "mark_task_complete",
    "finish",
)
_SUMMARY = "This session is being continued from a previous conversation"


class Walker:
    """A builder that fills in a `Document`'s thread and child references from a trajectory's steps."""

    def __init__(self, document: Document, agent: AtifAgent, line: int, context: Context) -> None:
        self._document, self._agent, self._line = document, agent, line
        self._probes, self._gaps = context.probes, context.gaps
        self._next = ModelCall()

    def walk(self, steps: list[AtifStep]) -> None:
        document = self._document
        has_counts = any(step.metrics for step in steps)
        seen = set()
        for step in steps:
            text = _text(step.message)
            key = fingerprint(
                f"{step.step_id} {seconds(step.timestamp)} {step.source} {_counts(step)} {text}"
            )
            if key in seen and step.step_id is not None:
                continue
            seen.add(key)
            document.steps.append(key)
            if step.is_copied_context:
                document.has_copied_context = True
            elif step.source != "agent" and not any(_counts(step)):
                self._input(step, text)
            elif step.model_name != "<synthetic>":
                self._response(step, text, has_counts)
        calls = document.thread.calls
        if any(call.cache_read_tokens for call in calls):  # writers leave out a count of zero
            for call in calls:
                call.cache_read_tokens = call.cache_read_tokens or (None if call.input_tokens is None else 0)

    def _input(self, step: AtifStep, text: str) -> None:
        """Record a user or system step: a prompt, a compaction or the agent's instructions."""
        document, thread = self._document, self._document.thread
        refs = [ref for result in _results(step) for ref in _refs(result)]
        document.links += map(Link, refs)
        self._next.start_s = seconds(step.timestamp) or self._next.start_s
        if refs or text.startswith(_SUMMARY) or "context_management" in (step.extra or {}):
            self._next.compacted = True
        elif step.source == "user":
            self._next.prompted = True
            if document.prompt_print is None:
                document.prompt_print = self._probes.brief(text).fingerprint
        elif len(document.steps) == 1 and self._agent.tool_definitions:
            thread.standing, thread.harness_prompt = blocks(text, [*self._agent.tool_definitions]), False
            thread.prompt_parts.insert(0, PromptPart("instructions", "", len(text)))

    def _response(self, step: AtifStep, text: str, has_counts: bool) -> None:
        """Record an agent's step as a new model call, or as more of the last response if it lacks counts.

        If the step says that it called no model, only its tool calls are recorded. `has_counts` says whether
        any step of the trajectory has token counts.
        """
        thread, time_s = self._document.thread, seconds(step.timestamp)
        if step.llm_call_count == 0:  # code took this step
            self._tools(step, thread.loose_tools, None, time_s)
            return
        if has_counts and not (step.metrics or step.llm_call_count or self._next.prompted) and thread.calls:
            # Converters give each block of a response a step, and the counts to the first.
            reason = "a step has no token counts, so it is taken as part of the response before it"
            self._gaps.add("doubtful_records", self._document.file, reason, self._line)
            call = thread.calls[-1]
        else:
            call, self._next = self._next, ModelCall()
            call.model, call.line = step.model_name or self._agent.model_name, self._line
            call.aggregate = (step.llm_call_count or 1) > 1
            _take_counts(call, step.metrics or Metrics())
            self._note_passes(call, step.metrics and step.metrics.extra and step.metrics.extra.iterations)
            include_cache(call, self._document.file, self._gaps)
            thread.calls.append(call)
        asked_before = len(call.tools)
        self._tools(step, call.tools, len(thread.calls) - 1, time_s)
        chars = len(text) + len(step.reasoning_content or "")
        chars += sum(tool.arguments_chars or 0 for tool in call.tools[asked_before:])
        call.output_chars, call.end_s = (call.output_chars or 0) + chars, time_s or call.end_s
        if call.output_tokens is not None:
            call.output_final = call.output_chars <= call.output_tokens * MOST_CHARS_PER_TOKEN

    def _note_passes(self, call: ModelCall, iterations: object) -> None:
        """Mark the call's counts as a sum of requests if `iterations` lists several of type `message`.

        `iterations` is Anthropic's list of the server-side requests behind one response. Its counts add up
        only that type, so a request to an advisor model or for a compaction is unbilled and gets a gap.
        """
        if isinstance(iterations, list):
            kinds = [iteration.get("type") for iteration in iterations if isinstance(iteration, dict)]
            call.aggregate |= kinds.count("message") > 1
            if "advisor_message" in kinds or "compaction" in kinds:
                reason = "an advisor or a compaction is not billed; give the log that this was converted from"
                self._gaps.add("doubtful_records", self._document.file, reason, self._line)

    def _tools(
        self, step: AtifStep, tools: list[ToolCall], asked_at: int | None, time_s: float | None
    ) -> None:
        """Append the step's tool calls to `tools`, and record a crossing for each subagent that it started.

        `asked_at` is the index of the model call that asked for them, or None if code did.
        """
        asked = step.tool_calls or []
        results: dict[str | None, list[Result]] = {}
        for result in _results(step):
            own_id = asked[0].tool_call_id if len(asked) == 1 else None
            results.setdefault(result.source_call_id or own_id, []).append(result)
        for request in asked:
            own_results = results.pop(request.tool_call_id, [])
            tool = self._tool(request, own_results, time_s)
            refs = [ref for result in own_results for ref in _refs(result)]
            if refs or tool.name in _DELEGATING:
                tool.role = "delegate"
                for ref in refs or [Ref()]:
                    ref.tool_call_id = request.tool_call_id
                    crossing = self._crossing(request, tool, own_results, asked_at)
                    crossing.tool_at = None if asked_at is None else len(tools)
                    self._document.links.append(Link(ref, crossing))
            tools.append(tool)
        for result in (result for rest in results.values() for result in rest):
            for ref in _refs(result):
                crossing = self._crossing(
                    Call(), ToolCall("", outcome="ok", start_s=time_s), [result], asked_at
                )
                self._document.links.append(Link(ref, crossing))

    def _tool(self, request: Call, results: list[Result], time_s: float | None) -> ToolCall:
        tool = self._probes.tool_call(request.function_name or "unnamed", request.arguments)
        tool.start_s, tool.line = time_s, self._line
        if tool.name in _CONTROLS:
            tool.role = "control"
        if results:
            text = _result_text(results)
            self._probes.tool_result(tool, text)
            failed = text.startswith(("<tool_use_error>", "[ERROR]"))
            tool.outcome = (
                "error" if failed or any((r.extra or {}).get("is_error") for r in results) else "ok"
            )
        return tool

    def _crossing(
        self, request: Call, tool: ToolCall, results: list[Result], asked_at: int | None
    ) -> Crossing:
        given: dict[str, Any] = request.arguments if isinstance(request.arguments, dict) else {}
        agent = _text(given.get("subagent_type") or given.get("agent_type"))  # else the child names itself
        crossing = Crossing(0, agent, outcome=tool.outcome, asked_at=asked_at, start_s=tool.start_s)
        crossing.line = self._line
        if brief := _text(given.get("prompt") or given.get("message") or request.arguments):
            crossing.brief = self._probes.brief(brief)
        crossing.background = tool.name == "spawn_agent" or given.get("run_in_background") is True
        # For a background child, the result only confirms the launch.
        if not crossing.background and any(result.content is not None for result in results):
            crossing.answer = self._probes.answer(_result_text(results))
        return crossing


def _take_counts(call: ModelCall, metrics: Metrics) -> None:
    call.output_tokens, call.cache_read_tokens = metrics.completion_tokens, metrics.cached_tokens
    if metrics.prompt_tokens is None:
        return
    call.cache_write_tokens = metrics.cache_creation_tokens or 0
    call.input_tokens = metrics.prompt_tokens + call.cache_write_tokens
    call.stated_usd = metrics.cost_usd or None
    if (extra := metrics.extra) is None:
        return
    reasoning_tokens = extra.reasoning_tokens or extra.reasoning_output_tokens or 0
    call.reasoning_tokens = min(reasoning_tokens, call.output_tokens or 0)
    call.price_tier = price_tier(extra.service_tier, extra.speed, extra.inference_geo)
    lifetimes = extra.cache_creation or Lifetimes()
    long_lived = lifetimes.ephemeral_1h_input_tokens or 0
    written = extra.written_tokens or long_lived + (lifetimes.ephemeral_5m_input_tokens or 0)
    if written and not call.cache_write_tokens:
        # Writers differ on whether `prompt_tokens` includes cache writes. Assume so if they fit in it.
        fits = (metrics.cached_tokens or 0) + written <= metrics.prompt_tokens
        call.cache_write_tokens, call.input_tokens = written, metrics.prompt_tokens + (0 if fits else written)
    call.cache_write_1h_tokens = min(long_lived, call.cache_write_tokens)


def _counts(step: AtifStep) -> tuple[int, int]:
    metrics = step.metrics or Metrics()
    return metrics.prompt_tokens or 0, metrics.completion_tokens or 0


def _results(step: AtifStep) -> list[Result]:
    return (step.observation.results if step.observation else None) or []


def _refs(result: Result) -> list[Ref]:
    found = result.subagent_trajectory_ref
    return [found] if isinstance(found, Ref) else found or []


def _result_text(results: list[Result]) -> str:
    return "\n".join(_text(result.content) for result in results)


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(_text(part.get("text") if isinstance(part, dict) else part) for part in content)
    return as_text(content) if isinstance(content, str | dict) else ""
