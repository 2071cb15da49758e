"""Classify spans by their names: placeholders, loop nodes, hooks and transfers."""

import re
from functools import lru_cache

UNNAMED_ROOT = "main"

# What frameworks call an agent, or the wrapper around one, when its author gave no name.
_PLACEHOLDERS = frozenset(
    {"", "agentworkflow", "agentexecutor", "langgraph", "openaiagent", "claudeagentsdkquery", "invokeagent"}
    | {"beeaiframeworkmain", "anthropicmessagestoolrunner"}
)
# Default names that suffice for a root. A child takes the name of the tool that starts it instead.
_DEFAULTS = frozenset(
    {"agent", "codeagent", "toolcallingagent", "strandsagents", "claudeagentsdkagent"}
    | {"agentrun", "agentarun", "teamrun", "teamarun"}
)
# Usual names of the node that calls the model in an agent's own loop.
_LOOP_NODES = frozenset(
    {"agent", "model", "llm", "callmodel", "callllm", "llmcall", "chatbot", "assistant", "modelrequest"}
)
_HOOK = re.compile(r"\.(before|after)_(model|agent)$|_model_hook$")
_TRANSFER = re.compile(r"transfer_(back_)?to_|hand_?off", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\W_]+")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Normalise a name for comparison, since frameworks respell names: `Helm-Agent` is `helm_agent`."""
    return _PUNCTUATION.sub("", name).lower()


def is_placeholder(name: str) -> bool:
    return plain(name) in _PLACEHOLDERS


def is_default(name: str) -> bool:
    return plain(name) in _DEFAULTS or is_placeholder(name)


def is_loop_node(name: str) -> bool:
    return plain(name) in _LOOP_NODES or name == "generate_structured_response"


def is_hook(name: str) -> bool:
    return _HOOK.search(name) is not None


def is_transfer(tool: str) -> bool:
    """Whether a tool's name suggests a handoff. It is one only if another agent then takes over."""
    return _TRANSFER.match(tool) is not None
