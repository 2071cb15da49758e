"""The known agent frameworks and model clients, and how each is traced.

Any other library is traced if its instrumentor is installed.
"""

from __future__ import annotations

import sys
from typing import NamedTuple


class Library(NamedTuple):
    name: str  # as in its instrumentors' package names
    module: str  # the library is in use once this is imported
    packages: tuple[str, ...]  # the packages that hold its code
    is_native: bool = False  # it makes spans without an instrumentor
    is_client: bool = False  # it calls models, and has no agents
    traces_models: bool = True  # its spans include its model calls

    @property
    def instrumentor(self) -> str:
        return f"openinference-instrumentation-{self.name}"

    def owns(self, module: str) -> bool:
        return self.module in sys.modules and f"{module}.".startswith(
            tuple(f"{name}." for name in self.packages)
        )


def _client(name: str, module: str) -> Library:
    return Library(name, module, (module,), is_client=True)


LIBRARIES = (
    Library("pydantic-ai", "pydantic_ai.agent", ("pydantic_ai",), is_native=True),
    Library("google-adk", "google.adk", ("google.adk",), is_native=True),
    Library("strands-agents", "strands.agent", ("strands",), is_native=True),
    Library("agent-framework", "agent_framework", ("agent_framework",), is_native=True),
    Library("langchain", "langchain_core", ("langchain_core", "langgraph")),
    # Many projects have a package of their own called `agents`.
    Library("openai-agents", "agents.tracing.provider", ("agents",)),
    Library("smolagents", "smolagents", ("smolagents",)),
    Library("llama-index", "llama_index.core", ("llama_index",)),
    Library("agno", "agno.agent", ("agno",)),
    Library("dspy", "dspy", ("dspy",)),
    Library("haystack", "haystack", ("haystack",)),
    Library("autogen-agentchat", "autogen_agentchat", ("autogen_agentchat", "autogen_ext")),
    Library("crewai", "crewai", ("crewai",), traces_models=False),
    _client("litellm", "litellm"),
    _client("openai", "openai"),
    _client("anthropic", "anthropic"),
    _client("google-genai", "google.genai"),
)
BY_NAME = {library.name: library for library in LIBRARIES}
