"""Build the attributes of an agent's, a request's or a tool's span, in the GenAI conventions."""

from typing import Any

from auditor.readers.spans.raw import Attributes
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.vocabularies import stored


def operation(name: str, stack: str) -> Attributes:
    return {"gen_ai.operation.name": name, stored.STACK: stack}


def agent(stack: str, name: Any, agent_id: Any = None) -> Attributes:
    return operation("invoke_agent", stack) | {"gen_ai.agent.name": name, "gen_ai.agent.id": agent_id}


def request(stack: str, model: Any, usage: SpanUsage | None, reply: Any, **more: Any) -> Attributes:
    """Return OpenTelemetry GenAI span attributes for a model request that was read from a database.

    `stack` names the agent framework, and `reply` holds the output messages. `more` may hold the `provider`,
    the input messages as `prompt`, and the tool definitions as `tools`.
    """
    return operation("chat", stack) | {
        "gen_ai.request.model": model,
        "gen_ai.provider.name": more.get("provider"),
        "gen_ai.input.messages": more.get("prompt"),
        "gen_ai.tool.definitions": more.get("tools"),
        "gen_ai.output.messages": reply,
        stored.USAGE: usage,
    }


def tool(stack: str, name: Any, call_id: Any, arguments: Any, result: Any = None) -> Attributes:
    return operation("execute_tool", stack) | {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    }
