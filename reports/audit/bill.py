"""The audit's breakdown of cost and time. Dollars include estimates for gaps, as in `plan.before`."""

from msgspec import Struct

OTHER = "(other)"  # names the row that sums the rest of a truncated list


class Cause(Struct, frozen=True):
    cause: str  # an open set of names, such as first_prompt or tool_results
    cost_usd: float


class Share(Struct, frozen=True):
    name: str
    cost_usd: float


class AgentShare(Struct, frozen=True):
    name: str
    cost_usd: float
    model_calls: int
    causes: list[Cause] = []


class TaskShare(Struct, frozen=True):
    name: str  # a slash command, a skill or an eval case
    cost_usd: float
    runs: int


class PromptShare(Struct, frozen=True):
    """The cost of one part of the agents' first prompts, such as a tool definition or a memory file."""

    kind: str  # instructions, tool, memory, listing, or rest for the task and what the traces do not show
    name: str
    cost_usd: float


class ExpensiveRun(Struct, frozen=True):
    id: str
    task: str | None
    cost_usd: float
    model_calls: int
    peak_tokens: int  # the size of the run's largest prompt
    causes: list[Cause] = []


class TimeShare(Struct, frozen=True):
    name: str
    wall_s: float


class Time(Struct, frozen=True):
    """The runs' wall time, split by cause, by agent and by tool.

    It follows the critical path: a child counts for as long as its parent waited for it.
    """

    causes: list[TimeShare] = []  # model_calls, tools and other; adds up to the runs' time
    by_agent: list[TimeShare] = []  # also adds up to the runs' time
    by_tool: list[TimeShare] = []  # adds up to the cause `tools`


class Bill(Struct, frozen=True):
    """The runs' total cost, split by cause, agent, task and tool.

    Every list has the most expensive first. All are empty if no call is priced.
    """

    causes: list[Cause] = []  # this list, `by_agent` and `by_task` each add up to the bill
    by_agent: list[AgentShare] = []
    by_task: list[TaskShare] = []
    by_tool: list[Share] = []  # this list and `by_file` each add up to the cause `tool_results`
    by_file: list[Share] = []
    first_prompt: list[PromptShare] = []  # adds up to the cause `first_prompt`
    to_do_calls: int = 0  # calls that only updated a to-do list; their cost is spread over the causes
    to_do_usd: float = 0.0
    dearest_runs: list[ExpensiveRun] = []
    time: Time = Time()
