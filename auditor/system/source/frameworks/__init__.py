"""The supported frameworks. To add one, write its file and list it here."""

from auditor.system.source.framework import Framework
from auditor.system.source.frameworks.adk import Adk
from auditor.system.source.frameworks.clients import Clients
from auditor.system.source.frameworks.crewai import CrewAi
from auditor.system.source.frameworks.langchain import LangChain
from auditor.system.source.frameworks.langgraph import LangGraph
from auditor.system.source.frameworks.openai_agents import OpenAiAgents
from auditor.system.source.frameworks.pydantic_ai import PydanticAi
from auditor.system.source.frameworks.strands import Strands

FRAMEWORKS: list[Framework] = [
    OpenAiAgents(),
    Adk(),
    CrewAi(),
    PydanticAi(),
    Strands(),
    LangGraph(),
    LangChain(),
    Clients(),
]
