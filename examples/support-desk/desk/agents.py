"""The desk and its subagents."""

from pydantic_ai import Agent

from desk.records import read_handbook, read_ticket
from desk.scripted import model

tone_checker = Agent(
    model,
    name="tone_checker",
    instructions="Use read_ticket to settle the tone. Say how upset the customer is.",
    tools=[read_ticket],
)

urgency_checker = Agent(
    model,
    name="urgency_checker",
    instructions="Use read_ticket to settle the urgency. Say how soon the customer needs an answer.",
    tools=[read_ticket],
)

policy_researcher = Agent(
    model,
    name="policy_researcher",
    instructions="Use read_handbook to settle the policy. Quote only the rule that applies.",
    tools=[read_handbook],
)

desk = Agent(
    model,
    name="desk",
    instructions="Use read_ticket to settle the request. Consult your colleagues, then write the reply.",
    tools=[read_ticket],
)


@desk.tool_plain
async def consult_on_tone(question: str) -> str:
    """Consult a colleague on the tone of a ticket."""
    result = await tone_checker.run(question)
    return result.output


@desk.tool_plain
async def consult_on_urgency(question: str) -> str:
    """Consult a colleague on the urgency of a ticket."""
    result = await urgency_checker.run(question)
    return result.output


@desk.tool_plain
async def consult_on_policy(question: str) -> str:
    """Consult a colleague on the policy that applies to a ticket."""
    result = await policy_researcher.run(question)
    return result.output
