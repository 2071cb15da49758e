"""A support agent with one subagent. Its models are scripted, so it needs no key and no network."""

import os

from pydantic_ai import Agent, ModelMessage, ModelResponse, TextPart, ToolCallPart, UsageLimits
from pydantic_ai.models.function import AgentInfo, FunctionModel

# Stands for a pull request: try 8, which costs more, or 12, which is over the researcher's limit.
PAGES = int(os.environ.get("SUPPORT_PAGES", "2"))


def lead_model(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("research", {"topic": "the customer's question"})])
    return ModelResponse([TextPart("See the handbook.")])


def researcher_model(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    if (page := len(messages) // 2) < PAGES:
        return ModelResponse([ToolCallPart("read_page", {"page": page})])
    return ModelResponse([TextPart("The handbook covers it.")])


lead = Agent(FunctionModel(lead_model, model_name="gpt-4.1"), name="lead")
researcher = Agent(FunctionModel(researcher_model, model_name="gpt-4.1"), name="researcher")


@lead.tool_plain
async def research(topic: str) -> str:
    return (await researcher.run(topic, usage_limits=UsageLimits(request_limit=10))).output


@researcher.tool_plain
def read_page(page: int) -> str:
    return f"Page {page} of the handbook. " * 100


async def answer(question: str) -> str:
    return (await lead.run(question)).output
