"""What a tool span says, without its text."""

import ast
from typing import Any

from auditor.model import Outcome
from auditor.probes import Probes
from auditor.probes.phrases import phrases
from auditor.probes.text import as_text
from auditor.readers.spans.messages import REDACTED, tool_result
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import ToolUse
from auditor.readers.spans.values import as_name, parsed, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# Arguments by which one tool serves many agents: Claude's and Deep Agents' `task`, and CrewAI's two.
_DELEGATE_ARGUMENTS = ("subagent_type", "coworker")
_MAX_LITERAL_CHARS = 100_000


def tool_use(span: RawSpan, words: Vocabulary, name: str, outcome: Outcome, probes: Probes) -> ToolUse:
    arguments = _arguments(first(words.arguments, span))
    call = probes.tool_call(as_name(first(words.tool, span)) or name, arguments)
    use = ToolUse(call, as_name(first(words.tool_id, span)), type(arguments) is dict)
    result = tool_result(first(words.result, span))
    has_result = result.content is not None and result.content != REDACTED
    if has_result:
        probes.tool_result(call, result.content)
        use.phrases = phrases([as_text(result.content)])
    failed = result.failed or first(words.tool_failed, span)
    call.outcome = "error" if failed and outcome == "ok" else outcome
    use.id, use.hands_off = use.id or result.call_id, result.hands_off
    if type(arguments) is dict and (delegate := as_name(pick(arguments, *_DELEGATE_ARGUMENTS))):
        use.delegate = delegate.strip()
        use.brief = probes.brief(arguments.get("prompt") or arguments)
        use.answer = probes.answer(result.content) if has_result else None
    return use


def handoff(span: RawSpan, words: Vocabulary, probes: Probes) -> ToolUse:
    """Its status is left out: a framework also marks as an error a handoff that went ahead."""
    target = as_name(first(words.delegate, span))
    call = probes.tool_call(f"transfer_to_{target or 'agent'}", None)
    call.outcome = "ok"
    return ToolUse(call, hands_off=True)


def _arguments(logged: Any) -> Any:
    """The arguments as the model gave them, out of what instrumentation wraps them in."""
    value = parsed(logged)
    if type(value) is str:
        return None if value == REDACTED else _python_object(value) or value
    if type(value) is dict:
        if "calling" in value and "tool_string" in value:  # CrewAI
            return _python_object(str(value["calling"]).partition(" arguments=")[2]) or value["calling"]
        if "kwargs" in value and "args" in value:  # a decorated function
            return value["kwargs"] or value["args"] or {}
    return value


def _python_object(text: str) -> Any:
    """Some instrumentation logs `str(arguments)`."""
    if not text.startswith("{'") or len(text) > _MAX_LITERAL_CHARS:
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return value if type(value) is dict and all(type(key) is str for key in value) else None
