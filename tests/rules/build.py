"""Small runs for the rules' tests, made through the real probes."""

from dataclasses import dataclass, field

from auditor.model import Crossing, ModelCall, Run, Thread
from auditor.probes import Probes

MODEL = "test-model"  # priced at $1 for a million tokens, in or out


@dataclass
class Use:
    """A tool call. `None` for its arguments or result is a trace without content."""

    name: str
    arguments: object = field(default_factory=dict)
    result: object = "ok"
    outcome: str = "ok"


@dataclass
class Ask:
    """A crossing. A stage is asked for by code, after its parent's last call."""

    child: "Agent"
    answer: object = "The answer."
    brief: object = "The task."
    kind: str = "call"
    outcome: str = "ok"
    background: bool = False
    collected: bool = True
    logged: bool = True
    tool: str | None = None  # by default it is named after the child


class Person:
    """A person's message, before the next call."""


class Agent:
    """Each step is one model call: a `Use`, an `Ask`, or a list of those. A closing call follows."""

    def __init__(self, name, *steps, first_tokens=1_000, growth=100, reply_chars=None, **thread):
        self.name, self.steps, self.first_tokens, self.growth = name, steps, first_tokens, growth
        self.reply_chars, self.thread = reply_chars, thread


@dataclass
class Task:
    root: Agent
    expected_route: str | None = None
    workdir: str | None = None
    prompt_print: int | None = None
    timed: bool = True


def build(task, system, run_id="run"):
    task = task if isinstance(task, Task) else Task(task)
    run = Run(run_id, [f"{run_id}.jsonl"], [], expected_route=task.expected_route, workdir=task.workdir)
    run.prompt_print = task.prompt_print
    _Builder(run, Probes(system), task.timed).thread(task.root)
    return run


class _Builder:
    def __init__(self, run, probes, timed):
        self.run, self.probes, self.timed, self.ticks = run, probes, timed, 0

    def now(self):
        self.ticks += 1
        return float(self.ticks) if self.timed else None

    def thread(self, agent):
        index, thread = len(self.run.threads), Thread(agent.name, **agent.thread)
        self.run.threads.append(thread)
        stages = [step for step in agent.steps if isinstance(step, Ask) and step.kind == "stage"]
        steps = [step for step in agent.steps if step not in stages]
        hands_off = steps and isinstance(steps[-1], Ask) and steps[-1].kind == "handoff"
        prompted = False
        for step in steps if hands_off else [*steps, []]:
            if step is Person:
                prompted = True
                continue
            tokens = agent.first_tokens + agent.growth * len(thread.calls)
            call = ModelCall(MODEL, None, self.now(), self.now(), tokens, output_tokens=0, prompted=prompted)
            call.line, prompted = self.ticks, False
            thread.calls.append(call)
            for each in step if isinstance(step, list) else [step]:
                call.tools.append(self.use(each) if isinstance(each, Use) else self.delegate(index, each))
        thread.calls[-1].output_chars = agent.reply_chars
        for stage in stages:
            self.cross(index, stage)
        return index

    def use(self, use):
        tool = self.probes.tool_call(use.name, use.arguments)
        if use.result is not None:
            self.probes.tool_result(tool, use.result)
        tool.outcome, tool.start_s, tool.end_s, tool.line = use.outcome, self.now(), self.now(), self.ticks
        return tool

    def delegate(self, parent, ask):
        tool = self.probes.tool_call(ask.tool or ask.child.name, {"input": ask.brief})
        tool.role, tool.outcome, tool.start_s = "delegate", ask.outcome, self.now()
        calls = self.run.threads[parent].calls
        crossing = self.cross(parent, ask)
        crossing.asked_at, crossing.tool_at = len(calls) - 1, len(calls[-1].tools)
        crossing.returned_at = len(calls) if ask.collected and ask.kind != "handoff" else None
        tool.end_s = self.now()
        return tool

    def cross(self, parent, ask):
        crossing = Crossing(parent, ask.child.name, None, ask.kind, ask.outcome, background=ask.background)
        self.run.crossings.append(crossing)
        crossing.start_s, crossing.line = self.now(), self.ticks
        crossing.brief = None if ask.brief is None else self.probes.brief(ask.brief)
        crossing.child = self.thread(ask.child) if ask.logged else None
        crossing.answer = None if ask.answer is None else self.probes.answer(ask.answer)
        crossing.end_s = self.now()
        return crossing


PASSED, NOT_CHECKED = ("passed", {}), ("not_checked", {})


def pair(child="", lead="", tools=""):
    """A description of `lead` and its `child`, each given by the inside of a YAML flow map."""
    lead = ", ".join(filter(None, ["delegates: [child]", lead]))
    return f"tools: {{{tools}}}\nagents:\n  lead: {{{lead}}}\n  child: {{{child}}}\n"


def crossing(*steps, **ask):
    """A run in which `lead` asks `child`, which takes these steps."""
    return Agent("lead", Ask(Agent("child", *steps), **ask))
