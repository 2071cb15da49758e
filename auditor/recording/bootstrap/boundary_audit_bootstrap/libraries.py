"""The libraries whose needs we know. Any other is traced if its instrumentor is installed."""

from __future__ import annotations

from typing import NamedTuple


class Library(NamedTuple):
    name: str  # as in its instrumentors' package names
    module: str  # the library is in use once this is imported
    # A model request made from inside one of these modules gets a span from this library's tracing.
    model_modules: tuple[str, ...] = ()
    is_native: bool = False  # it makes spans without an instrumentor
    is_client: bool = False  # it calls models, and has no agents

    @property
    def package(self) -> str:
        return f"openinference-instrumentation-{self.name}"


def _client(name: str, module: str) -> Library:
    return Library(name, module, (module,), is_client=True)


LIBRARIES = (
    Library("pydantic-ai", "pydantic_ai.agent", ("pydantic_ai.models",), is_native=True),
    Library("google-adk", "google.adk", ("google.adk.models",), is_native=True),
    Library("strands-agents", "strands.agent", ("strands.models",), is_native=True),
    Library("agent-framework", "agent_framework", ("agent_framework",), is_native=True),
    Library("langchain", "langchain_core", ("langchain_core.language_models",)),
    # Many projects have a package of their own called `agents`.
    Library("openai-agents", "agents.tracing.provider", ("agents.models", "agents.extensions.models")),
    Library("smolagents", "smolagents", ("smolagents.models",)),
    Library("llama-index", "llama_index.core", ("llama_index.llms",)),
    Library("agno", "agno.agent", ("agno.models",)),
    Library("dspy", "dspy", ("dspy.clients",)),
    Library("haystack", "haystack", ("haystack.components.generators",)),
    Library("autogen-agentchat", "autogen_agentchat", ("autogen_ext.models",)),
    Library("crewai", "crewai"),
    _client("litellm", "litellm"),
    _client("openai", "openai"),
    _client("anthropic", "anthropic"),
    _client("google-genai", "google.genai"),
)
BY_NAME = {library.name: library for library in LIBRARIES}
