"""The OpenAI Agents SDK: https://openai.github.io/openai-agents-python/"""

from functools import partial

from auditor.system.source.agents import UNRESOLVED, AgentSite, Component, RunCall, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import UNKNOWN, CallResult, Value, members
from auditor.system.source.settings import model_of, type_of

_AGENTS = ("Agent", "RealtimeAgent", "SandboxAgent")


class OpenAiAgents(Framework):
    name = "openai-agents"
    packages = {"agents": ("guardrail.py", "function_schema.py", "run.py")}  # noqa: RUF012

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        if call.name == "clone" and (original := call.receiver) and self.recognises(original):
            call.path, call.args, call.receiver = original.path, original.args, None
            call.kwargs = original.kwargs | original.attributes | call.kwargs

    def recognises(self, instance: CallResult) -> bool:
        return instance.package == "agents" and instance.name in _AGENTS

    def component(self, instance: CallResult, wires: Wires) -> Component:
        agent = wires.agent(self.name, instance, instance.get("name", 0), instance.get("instructions"))
        if not agent:
            return UNRESOLVED
        agent.model = model_of("model", instance.get("model"))
        agent.returns = type_of(instance.get("output_type"), instance.at)
        agent.tools_known &= not members(instance.get("mcp_servers")) and instance.name != "SandboxAgent"
        wires.give_tools(agent, instance.get("tools"), instance.at)
        wires.later(partial(_hand_off, agent, instance, wires))
        for guardrail in members(instance.get("input_guardrails")) + members(
            instance.get("output_guardrails")
        ):
            function = (
                guardrail.get("guardrail_function", 0) if isinstance(guardrail, CallResult) else guardrail
            )
            wires.follow_later(agent, [function or UNKNOWN])
        return Component.of(agent)

    def run(self, call: CallResult) -> RunCall | None:
        if call.package != "agents":
            return None
        is_runner = call.path.endswith(("Runner.run", "Runner.run_sync", "Runner.run_streamed"))
        if not is_runner and call.name not in ("run_demo_loop", "RealtimeRunner", "SingleAgentVoiceWorkflow"):
            return None
        target = call.get("starting_agent", 0) or call.get("agent") or UNKNOWN
        return RunCall(target, call.name != "run", limit("max_turns", call.get("max_turns")))

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        if not isinstance(tool, CallResult) or tool.name != "as_tool" or holder.framework != self.name:
            return False
        component = wires.component_of(tool.receiver, tool.at, "the agent behind this tool")
        wires.delegate(holder, component.first, tool, tool.at)
        for child in component.first:
            child.run_limits.append(limit("max_turns", tool.get("max_turns")))
        return True


def _hand_off(agent: AgentSite, instance: CallResult, wires: Wires) -> None:
    for handoff in members(instance.get("handoffs")):
        is_wrapped = isinstance(handoff, CallResult) and handoff.name in ("handoff", "realtime_handoff")
        target, at = (
            (handoff.get("agent", 0), handoff.at)
            if isinstance(handoff, CallResult) and is_wrapped
            else (handoff, instance.at)
        )
        wires.link(
            [agent], wires.component_of(target, at, "an agent that this hands off to").first, "handoff", at
        )
