"""Write the YAML text of a drafted description.

What a source declares is copied. What is only inferred goes under a `guessed_` key, or into a comment.
"""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from auditor.draft.guess import guess_effects, guess_merges
from auditor.draft.priorities import check_first, deciding_numbers, deciding_tools
from auditor.draft.spelling import can_be_written, given, spelt
from auditor.draft.survey import Survey
from auditor.draft.workloads import draft_workloads
from auditor.evidence.permission import Permissions
from auditor.pricing.pricer import Pricer
from auditor.system.effects import EFFECTS, Effects, ToolEffects
from auditor.system.grants import is_pattern, unscoped
from auditor.system.harness import CLAUDE, built_in_agents
from auditor.system.keys import DESCRIPTION, VERSION
from auditor.system.model import System
from gates.words import listed
from reports.numbers import count

_WIDTH = 100
_HEADER = """\
# A draft by `boundary-audit init`. Give it to an audit with --system.
#
# A key that starts with `guessed_` is not used. Check it, correct it, and delete the `guessed_`.
"""
_LEGEND = """\
#
# Effects:  read_private    reads data that must not leak
#           read_untrusted  reads text that an outsider could have written
#           write           changes something
#           send            can get data out: a post, a mail, a request to an address that it chooses
#           execute         a shell, which counts as read_private, write and send too
#
# Traces cannot show these, and left out they mean none. Add them to each agent that has them:
#     credentials: [billing-db]
#     denied: [read_untrusted, send_email]    # what it must never hold
#     budget: {turns: 12, seconds: 90}        # only limits that code enforces
#
# A `workload` prices the system with no traces. To price one more agent, add it with a workload of its own.
"""
_KEEP_SOURCES = """\
#
# Keep giving the agents' own definitions too: --system THEIR-FOLDER --system THIS-FILE. Only they show
# the length of each agent's instructions, which a saving depends on, and restrictions that do nothing.
"""


def draft_description(survey: Survey, system: System) -> str:
    return _Draft(survey, system).text()


class _Draft:
    def __init__(self, survey: Survey, system: System) -> None:
        self._survey, self._system = survey, system
        self._given: dict[str, Any] = given(system, DESCRIPTION)
        self._effects = Effects(system)
        used: dict[str, set[str]] = {agent: set() for agent in survey.threads}
        for agent, tool in survey.used:
            used[agent].add(tool)
        offered = {agent: tools - survey.not_work for agent, tools in survey.offered.items()}
        self._permissions = Permissions(system, used, offered, survey.edges, survey.stages)
        self._seen = set(survey.threads).union(*survey.edges)
        self._seen_tools = set[str]().union(*used.values(), *offered.values())
        children = {child for _, child in (*survey.edges, *system.boundaries())} - survey.roots
        self._agents = sorted(self._seen | set(system.agents), key=lambda name: (name in children, name))
        self._workloads, self._check = draft_workloads(survey, system, self._agents)

    def text(self) -> str:
        parts = [
            self._top(),
            self._tools(),
            self._agent_entries(),
            self._models(),
            self._rest(),
            self._left_out(),
        ]
        blocks = ["".join(f"{line}\n" for line in part) for part in parts]
        return "\n".join(
            [_HEADER + self._check_first() + _LEGEND + self._keep_sources(), *filter(None, blocks)]
        )

    def _check_first(self) -> str:
        survey, permissions = self._survey, self._permissions
        edges = sorted(survey.edges if survey.runs else self._system.boundaries())
        joined = sorted({name for edge in edges for name in edge if can_be_written(name)})
        unseen = [name for name in joined if permissions.holdings(name).basis == "unseen"]
        tools = [tool for tool in deciding_tools(permissions, edges) if self._needs_effects(tool)]
        guessed = {name: entry for name, (entry, _) in self._workloads.items()}
        numbers = deciding_numbers(self._system, guessed) if guessed and not survey.runs else []
        lines = list(check_first(tools, numbers, unseen))
        return "".join(f"{line}\n" for line in ["#", *lines]) if lines else ""

    def _needs_effects(self, tool: str) -> bool:
        """Whether the drafted description should ask the user what the tool can do, such as write or send.

        It does not for a tool that only delegates, or whose name cannot be written as a key.
        """
        delegates = tool in self._survey.not_work and all(tool != used for _, used in self._survey.used)
        return self._is_writable_tool(tool) and not delegates

    def _keep_sources(self) -> str:
        origins = [agent.origin for agent in self._system.agents.values() if agent.origin]
        return _KEEP_SOURCES if any(origin.instructions_chars for origin in origins) else ""

    def _top(self) -> Iterator[str]:
        yield f"version: {VERSION}"
        for key in ("name", "runs_per_month", "blocked_tools"):
            if key in self._given:
                yield from _entry(key, self._given[key], 0)
        if "runs_per_month" not in self._given:
            yield "# runs_per_month: 1000    # for savings by the month"

    def _tools(self) -> Iterator[str]:
        holders, callers = defaultdict(set), defaultdict(set)
        for agent in self._agents:
            for tool in self._permissions.holdings(agent).tools:
                holders[tool if tool in self._system.tools else unscoped(tool)].add(agent)
        for agent, tool in self._survey.used:
            callers[tool].add(agent)
        declared = {name: entry for name, entry in self._given.get("tools", {}).items() if entry}
        well_known, lines = defaultdict(list), []
        for tool in sorted(filter(self._is_writable_tool, holders.keys() | declared.keys())):
            found, entry = self._effects.of(tool), declared.get(tool, {})
            if found.source in ("hints", "unknown") and self._needs_effects(tool):
                entry, note = _with_guess(tool, entry, found)
                if users := callers[tool] or holders[tool]:
                    note += f"; {'called' if callers[tool] else 'held'} by {_some(users)}"
                lines.append(f"  {spelt(tool)}: {spelt(entry)}  # {note}")
            elif entry:
                lines.append(f"  {spelt(tool)}: {spelt(entry)}")
            if found.source == "catalogue" and found.effects:
                well_known[", ".join(_in_order(found.effects))].append(tool)
        if lines or well_known:
            yield "tools:" if lines else "tools: {}"
        if any("guessed_effects" in line for line in lines):
            yield "  # A name seldom shows read_untrusted. Ask of each tool who can write what it returns."
        yield from lines
        if well_known:
            yield "  # These are taken for the well-known tools. If one does more or less, give it an entry."
        for effects, tools in sorted(well_known.items()):
            yield from _comment(f"{effects}: {', '.join(map(spelt, tools))}", lead="#   ")

    def _is_writable_tool(self, tool: str) -> bool:
        """Whether the tool's name can be written as a YAML key in the drafted description.

        A name from the traces that looks like a glob pattern cannot, since it would match other tools.
        """
        return can_be_written(tool) and not (tool in self._seen_tools and is_pattern(tool))

    def _agent_entries(self) -> Iterator[str]:
        harness = self._permissions.harness
        not_redefined = built_in_agents(self._survey.stack) - self._system.agents.keys()
        built_in = [name for name in self._agents if harness and name in not_redefined]
        names = [name for name in self._agents if can_be_written(name)]
        names = [name for name in names if name not in built_in or name in self._workloads]
        yield "agents:" if names else "agents: {}"
        yield from _comment(self._check)
        if built_in:
            yield from _comment(f"Built into {harness}, so they need no tools: {', '.join(built_in)}")
        undefined = [name for name in names if self._permissions.holdings(name).basis in ("used", "unseen")]
        if undefined and harness == CLAUDE.name:
            yield "  # Definitions spare the guessing: draft again with --system PROJECT-OR-PLUGIN-FOLDER."
        for name in names:
            yield from self._agent(name)

    def _agent(self, name: str) -> Iterator[str]:
        entry = dict(self._given.get("agents", {}).get(name, {}))
        held = self._permissions.holdings(name)
        seen_tools = sorted(filter(self._is_writable_tool, held.tools | held.delegation_tools))
        for key, seen in self._observed_boundaries(name).items():
            if others := [*entry.get(key, []), *sorted(filter(can_be_written, seen))]:
                entry[key] = list(dict.fromkeys(others))

        notes = {}
        if name in self._workloads and "workload" not in entry:
            entry["workload"], notes["workload"] = self._workloads[name]
        if (
            held.basis == "unseen"
            and (in_source := self._tools_in_source(name))
            and "guessed_tools" not in entry
        ):
            entry = {"guessed_tools": in_source, **entry}
            notes["guessed_tools"] = "those that the source shows; add any others"
        if held.basis in ("used", "offered"):
            # An agent that a person has described does not get guessed tools again.
            origin = self._system.agents[name].origin if name in self._system.agents else None
            if not (origin and origin.has_contract) or "guessed_tools" in entry:
                entry = {"guessed_tools": seen_tools, **entry}
                shown = held.basis == "offered"
                notes["guessed_tools"] = (
                    "what its model was shown" if shown else "what it called; add any others"
                )
        yield f"  {spelt(name)}:{self._summary(name)}"
        for key, value in entry.items():
            yield from _entry(key, value, 4, notes.get(key, ""))
        if held.basis == "unseen" and "guessed_tools" not in entry:
            yield "    # Nothing shows its tools. List them under `tools`."
        if self._lacks_a_model(name):
            yield "    # The source does not show its model. Add `model`, or it is priced on its parent's."

    def _lacks_a_model(self, name: str) -> bool:
        agent = self._system.agents.get(name)
        return bool(agent and agent.origin and agent.origin.code and not (agent.model or self._survey.runs))

    def _observed_boundaries(self, name: str) -> dict[str, list[str]]:
        """Return the agents that the traces connect to the agent `name`, under a description's three keys.

        `delegates` are those that it calls, `handoffs` those it hands off to, and `after` those run just
        before it.
        """
        survey = self._survey
        calls = survey.edges - survey.stages - survey.handoffs
        return {
            "delegates": [child for parent, child in calls if parent == name],
            "handoffs": [child for parent, child in survey.handoffs if parent == name],
            "after": [parent for parent, child in survey.stages if child == name],
        }

    def _tools_in_source(self, name: str) -> list[str]:
        origin = self._system.agents[name].origin if name in self._system.agents else None
        return list(filter(can_be_written, origin.code.tools_at)) if origin and origin.code else []

    def _summary(self, name: str) -> str:
        agent = self._system.agents.get(name)
        facts = (
            [f"from {spelt(Path(agent.origin.defined_in).name)}"]
            if agent and agent.origin and agent.origin.defined_in
            else []
        )
        if agent and agent.origin and (code := agent.origin.code):
            facts = [f"from {spelt(f'{Path(code.at.file).name}:{code.at.line}')}"]
            facts += [f"returns {spelt(code.return_type)}"] if code.return_type else []
        if threads := self._survey.threads[name]:
            calls = self._survey.most_calls[name]
            longest = f", with at most {count(calls, 'model call')}" if calls else ""
            facts.append(f"ran {count(threads, 'time')}{longest}")
        elif self._survey.runs:
            facts.append("left no log" if name in self._seen else "not in the traces")
        return f"  # {'; '.join(facts)}" if facts else ""

    def _models(self) -> Iterator[str]:
        pricer, declared = Pricer(self._system.models), self._given.get("models", {})
        unpriced = sorted(
            {model for model, provider in self._survey.models if not pricer.rates(model, provider)}
        )
        if declared or unpriced:
            yield "models:"
        for name, entry in declared.items():
            yield f"  {spelt(name)}: {spelt(entry)}"
        if unpriced:
            yield "  # Unpriced. Name the public model, or give input_usd_per_mtok and output_usd_per_mtok."
        for name in unpriced:
            yield f"  # {spelt(name)}: {{alias: PUBLIC-MODEL}}"

    def _rest(self) -> Iterator[str]:
        for section in ("gates", "policy", "traces"):
            if section in self._given:
                yield f"{section}:"
                for key, value in self._given[section].items():
                    yield from _entry(key, value, 2)
        if merges := guess_merges(self._seen, self._system.agents):
            yield "# These names may stand for one agent. If so, put them under `traces` and draft again."
            yield f"#   merge: {spelt(merges)}"
        if "ignore" in self._given:
            yield "ignore:"
            yield from (f"  - {spelt(entry)}" for entry in self._given["ignore"])

    def _left_out(self) -> Iterator[str]:
        odd = sum(not can_be_written(name) for name in self._seen)
        odd += sum(not self._is_writable_tool(tool) for tool in self._seen_tools)
        for gap in self._system.unresolved:
            yield f"# Not resolved: {spelt(f'{Path(gap.file).name}:{gap.line}')}: {gap.reason}"
        if odd:
            yield f"# Left out: {count(odd, 'name')} from the traces: blank, too long, damaged or a pattern."


def _entry(key: str, value: Any, indent: int, note: str = "") -> Iterator[str]:
    start, end = f"{' ' * indent}{key}:", f"  # {note}" if note else ""
    if len(start) + len(spelt(value)) < _WIDTH or not isinstance(value, list | dict):
        yield f"{start} {spelt(value)}{end}"
        return
    yield start + end
    if isinstance(value, list):
        yield from (f"{' ' * indent}  - {spelt(item)}" for item in value)
    else:
        for inner_key, inner_value in value.items():
            yield from _entry(spelt(inner_key), inner_value, indent + 2)


def _with_guess(tool: str, entry: dict[str, Any], found: ToolEffects) -> tuple[dict[str, Any], str]:
    """Return a tool's description entry, plus `guessed_effects` if possible, and a comment on the guess.

    An earlier guess in `entry` stays. Otherwise it comes from `found`, what the MCP server's annotations say,
    or else from the tool's name.
    """
    if "guessed_effects" in entry:
        return entry, "from the earlier draft"
    if found.effects:
        return {"guessed_effects": _in_order(found.effects), **entry}, "from its server's hints"
    guess = guess_effects(tool)
    # A hint that the tool only reads rules out any other guess.
    if guess is None or not found.possible.issuperset(guess):
        return entry, "no guess: add its `effects`"
    return {"guessed_effects": guess, **entry}, "from its name"


def _comment(text: str, lead: str = "# ") -> list[str]:
    start = f"  {lead}"
    return textwrap.wrap(
        text, _WIDTH, initial_indent=start, subsequent_indent=f"{start}  ", break_on_hyphens=False
    )


def _in_order(effects: Collection[str]) -> list[str]:
    return ["execute"] if "execute" in effects else [effect for effect in EFFECTS if effect in effects]


def _some(names: set[str]) -> str:
    return listed([spelt(name) for name in sorted(names)], most=3)
