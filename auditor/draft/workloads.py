"""The workloads of a draft: measured where there are traces, and guessed where there is only source."""

from typing import Any

from auditor.design.loads import DEFAULTS
from auditor.design.measure import measure_workloads
from auditor.draft.spelling import given
from auditor.draft.survey import Survey
from auditor.replay.calibration import calibrate
from auditor.system.keys import WORKLOAD
from auditor.system.model import Agent, System

Entry = dict[str, Any]


def draft_workloads(survey: Survey, system: System, names: list[str]) -> dict[str, tuple[Entry, str]]:
    """By agent, its entry and a note on it."""
    if not survey.runs:
        agents = system.agents.items()
        return {
            name: _guessed(name, each, system) for name, each in agents if each.origin and each.origin.code
        }
    learnt, scripts = calibrate(survey.sample, system)
    measured = measure_workloads(scripts, learnt)
    found = {}
    for name in names if measured else ():
        entry = given(measured[name], WORKLOAD) if name in measured else {}
        entry["per_run"] = float(f"{survey.starts[name] / survey.runs:.3g}")
        found[name] = (entry, "the mean in the traces" if name in measured else "no sizes in the traces")
    return found


def _guessed(name: str, agent: Agent, system: System) -> tuple[Entry, str]:
    code = agent.origin.code if agent.origin else None
    uses_tools = agent.tools != []
    is_passed_to = any(child == name and kind != "call" for (_, child), kind in system.boundaries().items())
    least = 1 + uses_tools + bool(agent.delegates)
    most = min(least + 4 * uses_tools, (agent.budget and agent.budget.turns) or 1000)
    entry: Entry = {"guessed_turns": [least, most] if least < most else most}
    for key, span in DEFAULTS.items():
        if (key != "reads_tokens" or uses_tools) and (key != "brief_tokens" or not is_passed_to):
            entry[f"guessed_{key}"] = list(span)
    if not code or not code.instructions_tokens:
        return entry, "its instructions are only known at run time"
    del entry["guessed_instructions_tokens"]
    how = (
        "counted by tiktoken"
        if code.instructions_counted
        else "from its length; see `boundary-audit tokenizer`"
    )
    note = f"instructions: their fixed text without tool definitions, {how}"
    return {"instructions_tokens": code.instructions_tokens, **entry}, note
