"""The reader of CrewAI's `agents.yaml`: https://docs.crewai.com/concepts/agents"""

import glob
import re

from auditor.system.description import Data
from auditor.system.kinds import Flag, Kind, ListOf, Name, Number, Place, Text
from auditor.system.nodes import Node

_PLACEHOLDER = re.compile(r"\{[\w-]+\}")
_KINDS: dict[str, Kind] = {
    "role": Text(),
    "goal": Text(),
    "backstory": Text(),
    "tools": ListOf(Name()),
    "allow_delegation": Flag(),
    "max_iter": Number(1, whole=True),
    "max_execution_time": Number(above=True),
}
_MORE_TOOLS = ("allow_code_execution", "apps", "mcps")  # each brings tools that the file does not name
_BUDGET = {"max_iter": "turns", "max_execution_time": "seconds"}


def is_crew(root: Node) -> bool:
    return bool(_entries_with(root, "role"))


def is_tasks(root: Node) -> bool:
    return bool(_entries_with(root, "expected_output"))


def _entries_with(root: Node, key: str) -> dict[str, tuple[int, dict[str, Node]]]:
    """Map each top-level YAML key whose mapping contains `key` to (its line, its non-null fields).

    The result is empty for a file with a top-level `agents` key, which is a description and not CrewAI's.
    """
    if not isinstance(root.value, dict) or "agents" in root.value:
        return {}
    return {
        name: (node.key_line, {inner: field for inner, field in node.value.items() if not field.is_null})
        for name, node in root.value.items()
        if isinstance(node.value, dict) and key in node.value
    }


def read_crew(root: Node, place: Place) -> Data:
    members = _entries_with(root, "role")
    agents, roles = {}, {}
    for name, (line, given) in members.items():
        read = {
            key: kind.read(given[key], place.at(name).at(key)) for key, kind in _KINDS.items() if key in given
        }
        prompt = "".join(read.get(key) or "" for key in ("role", "goal", "backstory"))
        agent: Data = {
            "delegates": [other for other in members if other != name and read.get("allow_delegation")],
            "origin": {
                "file": place.file,
                "line": line,
                "has_contract": False,
                "defined_in": place.file,
                "instructions_chars": len(prompt),
            },
        }
        has_more_tools = any(key in given and given[key].data() for key in _MORE_TOOLS)
        if read.get("tools") is not None and not has_more_tools:
            agent["tools"] = read["tools"]
        # CrewAI's default of 25 turns is not assumed, since code may change it.
        if budget := {ours: read[theirs] for theirs, ours in _BUDGET.items() if read.get(theirs)}:
            agent["budget"] = budget
        if "llm" in given and isinstance(given["llm"].value, str):
            agent["model"] = given["llm"].value
        agents[name] = agent
        # Traces name an agent by its role, with the placeholders filled in.
        fixed = _PLACEHOLDER.split((read.get("role") or "").strip())
        if "".join(fixed).strip() and fixed != [name]:
            roles["*".join(map(glob.escape, fixed))] = name
    # The first match counts, so `* Senior Analyst` has to come before `* Analyst`.
    merge = dict(sorted(roles.items(), key=lambda role: -len(role[0])))
    return {"agents": agents, "traces": {"merge": merge}}
