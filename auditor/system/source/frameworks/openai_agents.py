"""The OpenAI Agents SDK: https://openai.github.io/openai-agents-python/"""

from functools import partial

from auditor.system.source.found import UNRESOLVED, Found, Part, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import UNKNOWN, Thing, Value, members
from auditor.system.source.settings import model_of, type_of

_AGENTS = ("Agent", "RealtimeAgent", "SandboxAgent")


class OpenAiAgents(Framework):
    name = "openai-agents"
    packages = {"agents": ("guardrail.py", "function_schema.py", "run.py")}  # noqa: RUF012

    def notice(self, call: Thing, resolver: Resolver) -> None:
        if call.name == "clone" and (original := call.receiver) and self.makes(original):
            call.path, call.args, call.receiver = original.path, original.args, None
            call.kwargs = original.kwargs | original.attributes | call.kwargs

    def makes(self, made: Thing) -> bool:
        return made.package == "agents" and made.name in _AGENTS

    def part(self, made: Thing, wires: Wires) -> Part:
        agent = wires.agent(self.name, made, made.get("name", 0), made.get("instructions"))
        if not agent:
            return UNRESOLVED
        agent.model = model_of("model", made.get("model"))
        agent.returns = type_of(made.get("output_type"), made.at)
        agent.tools_known &= not members(made.get("mcp_servers")) and made.name != "SandboxAgent"
        wires.give_tools(agent, made.get("tools"), made.at)
        wires.later(partial(_hand_off, agent, made, wires))
        for guardrail in members(made.get("input_guardrails")) + members(made.get("output_guardrails")):
            function = guardrail.get("guardrail_function", 0) if isinstance(guardrail, Thing) else guardrail
            wires.follow_later(agent, [function or UNKNOWN])
        return Part.of(agent)

    def run(self, call: Thing) -> Run | None:
        if call.package != "agents":
            return None
        is_runner = call.path.endswith(("Runner.run", "Runner.run_sync", "Runner.run_streamed"))
        if not is_runner and call.name not in ("run_demo_loop", "RealtimeRunner", "SingleAgentVoiceWorkflow"):
            return None
        target = call.get("starting_agent", 0) or call.get("agent") or UNKNOWN
        return Run(target, call.name != "run", limit("max_turns", call.get("max_turns")))

    def agent_as_tool(self, tool: Value, holder: Found, wires: Wires) -> bool:
        if not isinstance(tool, Thing) or tool.name != "as_tool" or holder.framework != self.name:
            return False
        part = wires.part_of(tool.receiver, tool.at, "the agent behind this tool")
        wires.link([holder], part.first, "call", tool.at)
        for child in part.first:
            child.run_limits.append(limit("max_turns", tool.get("max_turns")))
        return True


def _hand_off(agent: Found, made: Thing, wires: Wires) -> None:
    for each in members(made.get("handoffs")):
        is_wrapped = isinstance(each, Thing) and each.name in ("handoff", "realtime_handoff")
        target, at = (
            (each.get("agent", 0), each.at) if isinstance(each, Thing) and is_wrapped else (each, made.at)
        )
        wires.link([agent], wires.part_of(target, at, "an agent that this hands off to").first, "handoff", at)
