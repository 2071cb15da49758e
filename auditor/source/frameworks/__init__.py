"""One file for each framework, and one line here."""

from auditor.source.framework import Framework
from auditor.source.frameworks.adk import Adk
from auditor.source.frameworks.clients import Clients
from auditor.source.frameworks.crewai import CrewAi
from auditor.source.frameworks.langchain import LangChain
from auditor.source.frameworks.langgraph import LangGraph
from auditor.source.frameworks.openai_agents import OpenAiAgents
from auditor.source.frameworks.pydantic_ai import PydanticAi
from auditor.source.frameworks.strands import Strands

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
