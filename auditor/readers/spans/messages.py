"""Parse prompts, replies and tool results in the shapes that providers and frameworks give them.

The shapes are told apart by their keys, since any of them can turn up under any tracing convention.
"""

from typing import Any

from msgspec import Struct

from auditor.probes.text import as_text
from auditor.readers.spans.values import as_list, as_mapping, as_name, dig, parsed, pick

REDACTED = "__REDACTED__"
_MAX_DEPTH = 16
_ROLES = {
    **dict.fromkeys(("system", "developer", "SystemMessage"), "system"),
    **dict.fromkeys(("user", "human", "HumanMessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "tool-call", "AIMessage", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "tool-response", "ToolMessage"), "tool"),
}
_ENVELOPES = ("messages", "contents", "choices", "candidates", "generations", "message", "output", "input")
_CALL_TYPES = frozenset({"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call"})
_RESULT_TYPES = frozenset({"tool_call_response", "tool-result", "tool_result", "function_call_output"})
_THINKING_TYPES = frozenset({"reasoning", "thinking", "redacted_thinking"})
# Parts that are named by their only key, with the type that stands for it.
_WRAPPED_PARTS = {
    **dict.fromkeys(("tool_call", "function_call", "functionCall", "toolUse"), "tool_call"),
    **dict.fromkeys(("function_response", "functionResponse", "toolResult"), "tool_result"),
    "reasoningContent": "reasoning",
    "message_content": None,
}


class Message(Struct, gc=False):
    role: str
    texts: list[str] = []
    calls: list[tuple[str | None, str, Any]] = []  # id, name and arguments
    others: list[str] = []  # thinking and tool results


class Conversation:
    """The messages in a request or a response, and the tool definitions found beside them.

    The constructor's `role` is given to content that states none.
    """

    __slots__ = ("messages", "tools")

    def __init__(self, value: Any, role: str) -> None:
        self.messages: list[Message] = []
        self.tools: list[Any] = []
        value = parsed(value)
        # JSON that does not parse was cut by the exporter, and what is left of it would give wrong sizes.
        if not (type(value) is str and value.startswith(('[{"', '{"'))):
            self._add(value, role, 0)

    def _add(self, value: Any, role: str, depth: int) -> None:
        if value is None or depth > _MAX_DEPTH:
            return
        if type(value) is list:
            if len(value) == 2 and type(value[0]) is str and value[0] in _ROLES:
                self._add(value[1], _ROLES[value[0]], depth + 1)
                return
            for item in value:
                self._add(item, role, depth + 1)
        elif type(value) is not dict:
            self._add_part(self._open(role), value, depth)
        elif "kwargs" in value and "lc" in value:
            self._add(value["kwargs"], _ROLES.get(str(dig(value, "id", -1)), role), depth + 1)
        elif said := _ROLES.get(str(value.get("role") or value.get("type")).lower()):
            self._add_message(data if type(data := value.get("data")) is dict else value, said, depth)
        else:
            self._add_roleless(value, role, depth)

    def _add_roleless(self, value: dict[str, Any], role: str, depth: int) -> None:
        kind = str(value.get("type"))
        if kind in _CALL_TYPES or kind in _THINKING_TYPES or kind in _RESULT_TYPES:
            self._add_part(self._open("tool" if kind in _RESULT_TYPES else "assistant"), value, depth)
        elif type(inner := pick(value, *_ENVELOPES, "prompt")) in (list, dict, str):
            if role == "user":
                self._add_settings(value, depth)
            # `generations` and `choices` may hold alternatives, which were all paid for.
            self._add(inner, role, depth + 1)
        elif type(content := value.get("content")) is dict and "parts" in content:
            self._add(content, role, depth + 1)
        elif "content" in value or "parts" in value or "tool_calls" in value:
            self._add_message(value, role, depth)
        else:
            self._add_part(self._open(role), value, depth)

    def _add_settings(self, request: dict[str, Any], depth: int) -> None:
        for settings in (request, as_mapping(request.get("config"))):
            if system := pick(settings, "system", "instructions", "system_instruction", "systemInstruction"):
                self._add_message(system if type(system) is dict else {"content": system}, "system", depth)
            self.tools += as_list(settings.get("tools"))

    def _open(self, role: str) -> Message:
        self.messages.append(message := Message(role))
        return message

    def _add_message(self, value: dict[str, Any], role: str, depth: int) -> None:
        content = value.get("parts") or value.get("contents") or value.get("content")
        if role == "tool" and dig(content, "function", "name"):
            self.tools.append(content)  # how Langfuse lists the tools that LangChain offered
            return
        message = self._open(role)
        self._add_part(message, content, depth + 1)
        if not message.calls:  # LangChain lists the calls that are already among Anthropic's parts
            for call in as_list(value.get("tool_calls") or dig(value, "additional_kwargs", "tool_calls")):
                if type(call) is dict:
                    _add_call(message, as_mapping(call.get("tool_call")) or call)
        if type(thinking := value.get("reasoning_content")) is str:
            message.others.append(thinking)

    def _add_part(self, message: Message, part: Any, depth: int) -> None:
        if type(part) is dict:
            _add_typed_part(message, part)
        elif type(part) is list:
            for item in part if depth <= _MAX_DEPTH else ():
                self._add_part(message, item, depth + 1)
        elif part and part != REDACTED:
            message.texts.append(str(part))


def _add_typed_part(message: Message, part: dict[str, Any]) -> None:
    kind = as_name(part.get("type"))
    if kind is None:
        for key in part:
            if key in _WRAPPED_PARTS and type(part[key]) is dict:
                part = part[key]
                kind = _WRAPPED_PARTS[key] or as_name(part.get("type"))
                break
    if kind in _CALL_TYPES or ("toolName" in part and kind is None) or "tool.name" in part:
        _add_call(message, part)
    elif kind in _RESULT_TYPES:
        message.role = "tool"
        message.others.append(_text(pick(part, "response", "result", "output", "content")))
    elif kind in _THINKING_TYPES or part.get("thought"):
        message.others.append(_text(pick(part, "content", "text", "thinking", "reasoningText")))
    elif type(text := pick(part, "text", "content")) is str:
        if text and text != REDACTED:
            message.texts.append(text)
    elif kind is None and part and not {"inline_data", "inlineData", "image", "document"} & part.keys():
        message.texts.append(as_text(part))  # a structured input or output


def _add_call(message: Message, call: dict[str, Any]) -> None:
    function = inner if type(inner := call.get("function")) is dict else call
    if name := as_name(pick(function, "name", "toolName", "tool.name")):
        arguments = pick(function, "arguments", "args", "input", "tool.args")
        call_id = as_name(pick(call, "call_id", "id", "toolCallId", "toolUseId"))
        message.calls.append((call_id, name, None if arguments == REDACTED else arguments))


def _text(value: Any) -> str:
    return as_text(value) if value and value != REDACTED else ""


def tool_definitions(value: Any) -> list[dict[str, Any]]:
    """Return the tool definitions without provider-specific wrappers, so that sizes agree between formats."""
    found: list[Any] = []
    for tool in map(parsed, as_list(value)):
        if type(tool) is dict:
            several = pick(tool, "function_declarations", "functionDeclarations")
            found += as_list(several) or [parsed(dig(tool, "tool", "json_schema")) or tool]
    definitions = (as_mapping(pick(tool, "function", "toolSpec")) or tool for tool in map(as_mapping, found))
    return [tool for tool in definitions if as_name(tool.get("name") or tool.get("type"))]


class ToolResult(Struct, gc=False):
    content: Any
    call_id: str | None = None
    failed: bool = False
    hands_off: bool = False


def tool_result(value: Any) -> ToolResult:
    """Extract what the model saw of a tool's result. LangChain wraps it in a message or a command."""
    if type(value) is str and '"tool_call_id"' not in value:
        return ToolResult(value)
    outer = as_mapping(value)
    outer = inner if type(inner := outer.get("output")) is dict else outer
    message = as_mapping(dig(outer, "update", "messages", -1)) or outer
    message = as_mapping(pick(message, "data", "kwargs")) or message
    if "tool_call_id" not in message or "content" not in message:
        return ToolResult(value)
    failed, hands_off = message.get("status") == "error", bool(outer.get("goto") and outer.get("graph"))
    return ToolResult(message["content"], as_name(message["tool_call_id"]), failed, hands_off)
