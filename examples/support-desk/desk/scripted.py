"""A script that stands in for a model. It calls no provider, and reports four characters as a token.

An instruction "Use TOOL to settle the TOPIC." makes it call that tool, and then answer "TOPIC: settled".
It also calls every tool that consults a colleague, and passes on what they settled.
"""

import os
import random
import re

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

_DUTY = re.compile(r"Use (\w+) to settle the (\w+)\.")
_SETTLED = re.compile(r"\w+: settled")


async def _respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    parts = [part for message in messages for part in message.parts]
    prompt = " ".join(str(getattr(part, "content", None) or getattr(part, "args", "")) for part in parts)
    ticket = int(re.findall(r"ticket (\d+)", prompt)[0])
    offered = {tool.name for tool in info.function_tools}
    results = {part.tool_name: str(part.content) for part in parts if isinstance(part, ToolReturnPart)}
    duties = [(tool, topic) for tool, topic in _DUTY.findall(info.instructions or "") if tool in offered]

    if unread := sorted({tool for tool, _ in duties} - results.keys()):
        reply = [ToolCallPart(tool, {"ticket": ticket}) for tool in unread]
    elif unasked := sorted(tool for tool in offered - results.keys() if tool.startswith("consult")):
        reply = [
            ToolCallPart(tool, {"question": f"What do you make of ticket {ticket}?"}) for tool in unasked
        ]
    else:
        if os.environ.get("DESK_FORGETFUL") and len(duties) > 1 and random.random() < 0.5:
            duties.pop()
        lines = [f"{topic}: settled" for _, topic in duties] + _SETTLED.findall("\n".join(results.values()))
        filler = "Thank you for your patience while we look into this. " * random.randint(8, 30)
        reply = [TextPart("\n".join([*lines, filler]))]

    read = (
        prompt + (info.instructions or "") + "".join(tool.description or "" for tool in info.function_tools)
    )
    written = "".join(str(getattr(part, "content", None) or part.args) for part in reply)
    return ModelResponse(
        reply, usage=RequestUsage(input_tokens=len(read) // 4, output_tokens=len(written) // 4)
    )


model = FunctionModel(_respond, model_name="scripted-model")
