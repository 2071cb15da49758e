from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from auditor.system.grants import denies, unscoped
from auditor.system.model import Agent
from gates.words import listed
from reports.audit.findings import Shared
from reports.numbers import count

_HOOK = "a PreToolUse hook that refuses the commands that write"
_RENAME = "Use the keys that the harness applies: for Claude Code, tools, disallowedTools and maxTurns."
_OUT_OF_PLUGIN = "A plugin's agent cannot set that. Put it in the settings, or move the agent to the project."
_SANDBOX = "a read-only sandbox or a list of allowed commands"


def _is_kept_from_writing(agent: Agent) -> bool:
    return (
        "write" in agent.denied
        or (denies(agent.denied, "Write") and denies(agent.denied, "Edit"))
        or (agent.paths is not None and agent.paths.write == [])
    )


def _restraint(agent: Agent) -> str | None:
    """Return a phrase if the agent's settings or its own text mean it to be read-only, or else `None`."""
    if _is_kept_from_writing(agent):
        return "kept from writing"
    return "described as read-only" if agent.origin and agent.origin.claims_read_only else None


def _watch(scene: Scene, tallies: Tallies) -> None:
    for index, thread, agent in scene.described():
        for tool in scene.work[index] if _restraint(agent) else ():
            if tool.outcome == "ok" and (writer := tool.writer or (tool.edits and tool.name)):
                tallies[thread.agent].hit(writer, scene.place(tool))


def _judge(subject: Subject) -> Judgement:
    if problem := _ignored_keys(subject) or _wrote(subject) or _ignored_scopes(subject) or _shell(subject):
        return problem
    in_doubt = subject.case.permissions.holdings(subject.name).basis in ("used", "unseen")
    return (
        Mark.UNCHECKED
        if (in_doubt or _has_hooks(subject.agent)) and _restraint(subject.agent)
        else Mark.CLEAR
    )


def _ignored_keys(subject: Subject) -> Problem | None:
    name, agent, hits = subject.name, subject.agent, subject.tally.hits
    if not (agent.origin and (keys := agent.origin.ignored_keys)):
        return None
    inherits = agent.tools is None and any("tools" in key.lower() for key in keys)
    wrote = f"wrote to files with {commonest(hits)}" if hits else ""
    return Problem(
        f"The harness ignores {listed(keys)} in the definition of {name}"
        + (", so it inherits every tool." if inherits else ".")
        + (f" It {wrote}." if wrote else ""),
        remedy=_OUT_OF_PLUGIN if set(keys) <= {"hooks", "permissionMode"} else _RENAME,
        count=len(keys),
        evidence=[
            *dict.fromkeys(subject.case.defined_at(name, key) for key in keys),
            *subject.tally.evidence,
        ],
        shared=Shared(
            f"The harness ignores {listed(keys)}"
            + (", so these agents inherit every tool" if inherits else " in the definitions of"),
            wrote,
        ),
    )


def _wrote(subject: Subject) -> Problem | None:
    tally = subject.tally
    if not tally.hits:
        return None
    return Problem(
        f"{subject.name} is {_restraint(subject.agent)}, but wrote to files in {count(tally.count, 'call')}, "
        f"with {commonest(tally.hits)}.",
        remedy=f"If it should, stop calling it read-only. If not, give it {_guard(subject.agent)}.",
    )


def _ignored_scopes(subject: Subject) -> Problem | None:
    origin = subject.agent.origin
    if not (origin and origin.ignored_scopes) or _has_hooks(subject.agent):
        return None
    scopes = listed(origin.ignored_scopes, 3)
    return Problem(
        f"The harness ignores the scope of {scopes}, so {subject.name} gets the whole tool.",
        remedy="Allow only those uses with a PreToolUse hook, or with the permissions in the settings.",
        keys=("tools",),
        shared=Shared("The harness ignores a scope under tools, so these agents get the whole tool", scopes),
    )


def _shell(subject: Subject) -> Problem | None:
    name, agent, case = subject.name, subject.agent, subject.case
    if not (restraint := _restraint(agent)) or _has_hooks(agent):
        return None
    held = case.permissions.holdings(name).tools
    shells = sorted(t for t in held if "execute" in case.effects.of(t).effects and unscoped(t) == t)
    if not shells:
        return None
    return Problem(
        f"{name} is {restraint}, but holds a shell ({listed(shells)}), which can write.",
        severity=None if _is_kept_from_writing(agent) else "note",
        remedy=f"Confine the shell with {_guard(agent)}.",
        keys=("tools", "disallowedTools", "denied"),
        shared=Shared("These agents are meant to be read-only, but hold a shell, which can write"),
    )


def _has_hooks(agent: Agent) -> bool:
    """Whether the agent's definition has Claude Code `hooks`, which may block tool calls.

    Only the traces can show which calls they allow.
    """
    return agent.origin is not None and "hooks" in agent.origin.key_lines


def _guard(agent: Agent) -> str:
    return _HOOK if agent.origin and agent.origin.claude_code else _SANDBOX


RULE = Rule(
    summary="A restriction that the harness ignores, or a read-only agent that can write or did",
    needs="a description of the agent and its tools",
    severity="warning",
    remedy=f"Confine the shell with {_SANDBOX}.",
    scope="described",
    watch=_watch,
    judge=_judge,
)
