"""Collapse a made-up application, and then run it on stand-ins for the frameworks to see what it builds."""

import importlib
import sys
import textwrap
from types import ModuleType
from unittest import mock

from msgspec.structs import replace

import auditor
from auditor.fixing import make_fix
from auditor.system.load import load_system
from tests.fixing.build import Project, git_apply

FRAMEWORKS = (
    *("agents", "pydantic_ai", "strands", "deepagents", "dotenv", "langchain", "langchain.agents"),
    *("langchain.tools", "langchain_core", "langchain_core.messages", "langchain_core.tools", "google"),
    *("google.adk", "google.adk.agents", "google.adk.tools", "google.adk.tools.agent_tool"),
)


class Built:
    """Any object of a framework. It keeps its arguments, and the functions that are registered with it."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs
        self.tools = list(kwargs.get("tools", next((given for given in args if isinstance(given, list)), ())))
        self.computed = []

    def as_tool(self, tool_name=None, *_, **__):
        return Built(name=tool_name or self.kwargs["name"])

    def tool(self, function=None, **_):
        if function is None:
            return self.tool
        self.tools.append(function)
        return function

    tool_plain = tool

    def instructions(self, function):
        self.computed.append(function)
        return function

    system_prompt = instructions

    @property
    def prompt(self):
        keywords = ("system_prompt", "instructions", "instruction", "prompt")
        given = next((self.kwargs[keyword] for keyword in keywords if keyword in self.kwargs), "")
        return given.args[0] if isinstance(given, Built) else given() if callable(given) else given

    @property
    def tool_names(self):
        return sorted(map(_name, self.tools))


def _name(tool):
    if not isinstance(tool, Built):
        return tool.__name__
    return tool.kwargs.get("name") or _name(tool.kwargs.get("agent") or tool.args[0])


def _decorator(function=None, **_):
    return function if callable(function) else _decorator


def _stand_in(name):
    module = ModuleType(name)
    module.__path__ = []
    module.__getattr__ = lambda attribute: _decorator if attribute in ("tool", "function_tool") else Built
    return module


class App(Project):
    def __init__(self, folder, files):
        dedented = {name: textwrap.dedent(text).lstrip("\n") for name, text in files.items()}
        super().__init__(folder, dedented)

    def ask(self, children):
        """The tools' effects are not declared, so the permission gate's doubts are set aside."""
        before = self.files()
        audit = auditor.audit(system=self.folder, collapse=children, jobs=1)
        audit = replace(audit, plan=replace(audit.plan, unsafe=[]))
        fix = make_fix(audit, load_system([self.folder]), steps=())
        assert self.files() == before
        return fix

    def collapse(self, children="style"):
        fix = self.ask(children)
        assert [step.reason for step in fix.by_hand] == []
        git_apply(fix.patch, fix.folder)
        return fix

    def refused(self, children="style"):
        fix = self.ask(children)
        assert fix.patch == b""
        (step,) = fix.by_hand
        return step

    def load(self, target="team:lead"):
        """Import one of the application's modules, and evaluate an expression in it."""
        module, _, expression = target.partition(":")
        with (
            mock.patch.dict(sys.modules, {name: _stand_in(name) for name in FRAMEWORKS}),
            mock.patch.object(sys, "path", [str(self.folder), *sys.path]),
            mock.patch.object(sys, "dont_write_bytecode", True),
        ):
            importlib.invalidate_caches()
            return eval(expression, vars(importlib.import_module(module)))

    def source(self):
        return "\n".join(text.decode() for name, text in self.files().items() if name.endswith(".py"))


TOOLS = {
    "tools.py": '''
    def diff(pr: int) -> str:
        """Return the diff."""


    def lint(pr: int) -> str:
        """Return the warnings."""


    def one():
        return "One."


    def two():
        return "Two."
    '''
}
