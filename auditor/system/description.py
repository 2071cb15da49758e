"""Read and check a description file in boundary-audit's own format."""

from collections.abc import Iterator
from typing import Any

from auditor.system.catalogue import well_known
from auditor.system.effects import EFFECTS
from auditor.system.grants import is_pattern, unscoped
from auditor.system.harness import BUILT_IN_AGENTS, CODING_STACKS, MAIN, built_in_agents
from auditor.system.keys import DESCRIPTION, VERSION
from auditor.system.kinds import Place
from auditor.system.nodes import Node, as_number
from auditor.system.problems import UnreadableError, did_you_mean, nearest, quoted
from gates.thresholds import Thresholds

Data = dict[str, Any]  # the keys that one source gives, in the shape of `System`

_TYPO_CUTOFF = 0.85  # stricter than for keys, since any name may be right


def read_description(root: Node, place: Place) -> Data:
    if not isinstance(root.value, dict):
        raise UnreadableError(
            "is not a description, which is a mapping with `agents`. `boundary-audit init` drafts one.",
            root.line,
        )
    version = root.value.get("version")
    if version and (number := as_number(str(version.value))) and number > VERSION:
        raise UnreadableError(
            f"is a version {number:g} description, and this release reads version {VERSION}. "
            "Upgrade boundary-audit.",
            version.line,
        )
    # `x-` keys are ignored, so that users have a place for YAML anchors.
    entries = {
        key: child for key, child in root.value.items() if key != "$schema" and not key.startswith("x-")
    }
    data = DESCRIPTION.read(Node(root.line, entries), place) or {}
    gates = Thresholds(**data.get("gates", {}))
    if gates.few_crossings > gates.many_crossings:
        place.at("gates").error(
            root.value["gates"].key_line,
            f"few_crossings ({gates.few_crossings}) is above many_crossings ({gates.many_crossings}). "
            "Set both.",
        )
    for name, node in _under(root, "agents").items():
        if name in data.get("agents", {}):
            keys = node.value if isinstance(node.value, dict) else {}
            data["agents"][name]["origin"] = {
                "file": place.file,
                "line": node.key_line,
                "has_contract": True,
                "described_lines": {key: child.key_line for key, child in keys.items()},
            }
    return data


def check_names(root: Node, merged: Data, place: Place) -> None:
    """Report to `place` the agents, tools and `denied` items that a description names but nothing defines.

    `root` is the parsed description file. `merged` is the data of all `--system` paths, since another file
    may define a name. Keys that still start with `guessed_` get a warning too.
    """
    agents, tools = merged.get("agents", {}), merged.get("tools", {})
    if "agents" not in merged and not nearest("agents", _under(root)):
        place.error(root.line, "`agents` is missing. Add it, as `agents: {}` if there are none to describe.")
    known = {*agents, *_under(root, "agents")}
    held = {
        name for agent in agents.values() for name in agent.get("tools", []) + agent.get("credentials", [])
    }
    for name, agent in _under(root, "agents").items():
        here = place.at("agents").at(name)
        built_in = BUILT_IN_AGENTS.union(*map(built_in_agents, CODING_STACKS if MAIN in known else ()))
        for key in ("delegates", "handoffs", "after", "reads_from", "expects"):
            for child, line in _names(agent, key, agents.get(name, {})):
                if child not in known and child not in built_in:
                    match = nearest(child, known - {name})
                    remedy = f"Did you mean {quoted(match)}? If not, add" if match else "Add"
                    here.at(key).error(line, f"there is no agent {quoted(child)}. {remedy} it to `agents`.")
        for entry, line in _names(agent, "denied", agents.get(name, {})):
            if entry not in {*EFFECTS, *tools, *held}:
                _check_denial(entry, {*tools, *held}, here.at("denied"), line)
        for tool, line in _names(agent, "tools", agents.get(name, {})):
            if _is_unrecognised(tool) and tool not in tools and (match := nearest(tool, tools, _TYPO_CUTOFF)):
                here.at("tools").warn(
                    line, f"{quoted(tool)} is not under `tools`. Did you mean {quoted(match)}?"
                )
    mentions = [(name, node.key_line) for name, node in _under(root, "policy", "max_agent_cost_usd").items()]
    mentions += [
        (str(node.value), node.line)
        for ignored in _items(root, "ignore")
        if (node := _under(ignored).get("agent"))
    ]
    for name, line in mentions:
        if name not in known and (match := nearest(name, known, _TYPO_CUTOFF)):
            place.problems.warn(
                place.file, line, f"no agent {quoted(name)} is described. Did you mean {quoted(match)}?"
            )
    _warn_of_guesses(root, merged, place)


def _check_denial(entry: str, known: set[str], place: Place, line: int) -> None:
    """Report an item of an agent's `denied` list that may be misspelt, since it would then deny nothing.

    A near miss of an effect's name, such as `write`, is an error, and anything else a warning. Patterns, MCP
    tools and well-known tools pass. `known` has the tools and credentials to suggest instead.
    """
    if not _is_unrecognised(entry):
        return
    if match := nearest(entry, EFFECTS, _TYPO_CUTOFF):
        place.error(line, f"{quoted(entry)} is no effect, tool or credential. Did you mean {quoted(match)}?")
    else:
        remedy = did_you_mean(entry, {*EFFECTS, *known}, "Check that the traces spell it so.")
        place.warn(line, f"{quoted(entry)} is no effect, nor a described tool or credential. {remedy}")


def _is_unrecognised(tool: str) -> bool:
    return not is_pattern(tool) and not tool.startswith("mcp__") and well_known(unscoped(tool)) is None


def _warn_of_guesses(root: Node, merged: Data, place: Place) -> None:
    lines = [
        guess.key_line
        for section, key in (("tools", "effects"), ("agents", "tools"))
        for name, entry in _under(root, section).items()
        if (guess := _under(entry).get(f"guessed_{key}"))
        and merged[section].get(name, {}).keys().isdisjoint((key, "inherits_tools"))
    ]
    lines += [
        guess.key_line
        for name in _under(root, "agents")
        for key, guess in _under(root, "agents", name, "workload").items()
        if key.startswith("guessed_")
        and key.removeprefix("guessed_") not in merged["agents"].get(name, {}).get("workload", {})
    ]
    if lines:
        count = "1 guess is" if len(lines) == 1 else f"{len(lines)} guesses are"
        place.problems.warn(
            place.file,
            min(lines),
            f"{count} not confirmed, and so not used. Check each and delete its `guessed_`.",
        )


def _under(node: Node, *keys: str) -> dict[str, Node]:
    """Return the mapping that is reached from `node` by following `keys`, or `{}` if there is none."""
    found = node.value if isinstance(node.value, dict) else {}
    if not keys:
        return found
    return _under(found[keys[0]], *keys[1:]) if keys[0] in found else {}


def _items(node: Node, key: str) -> list[Node]:
    found = _under(node).get(key)
    return found.value if found and isinstance(found.value, list) else []


def _names(agent: Node, key: str, merged: Data) -> Iterator[tuple[str, int]]:
    """Yield (name, line) for each name under `key`, such as `delegates`, in an agent's parsed YAML.

    Only the names that are also in `merged[key]`, the agent's data from all `--system` paths, are yielded.
    """
    node = _under(agent).get(key)
    if node is None:
        return
    lines = {str(item.value): item.line for item in _items(agent, key)}
    lines |= {name: child.key_line for name, child in _under(node).items()}
    for name in merged.get(key, ()):
        if name in lines or (isinstance(node.value, str) and name in node.value):
            yield name, lines.get(name, node.line)
