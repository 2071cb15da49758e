from auditor.rules.grants import approver_of
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from auditor.system.harness import MAIN
from gates.permission import TRIFECTA, in_words
from gates.words import listed
from reports.audit.findings import Shared
from reports.numbers import count

_ALL_THREE = "private data, untrusted input and a way out"
# Most such agents are meant to have the web, so advice to take it away would not be followed.
_NARROW_THE_WEB = (
    "If it does not need the web, take that out of its tools. If it does, allow WebFetch only for named "
    "domains in the settings, and sandbox any shell."
)


def _judge(subject: Subject) -> Judgement:
    name, effects = subject.name, subject.case.effects
    held = subject.case.permissions.holdings(name)
    if not held.effects >= TRIFECTA:
        possible = held.effects.union(*(effects.of(tool).possible for tool in held.unknown_tools))
        return Mark.UNCHECKED if possible >= TRIFECTA or held.basis in ("used", "unseen") else Mark.CLEAR
    legs = {leg: [t for t in sorted(held.tools) if leg in effects.of(t).effects] for leg in sorted(TRIFECTA)}
    parts = listed([f"{in_words([leg])} ({', '.join(tools[:3])})" for leg, tools in legs.items()])
    if held.basis == "harness":
        return _by_default(subject, parts)
    if all(approver_of(effects, tool) for tool in legs["send"]):
        return Problem(
            f"{name} holds {parts} in one loop. Only an approval guards the way out.", "note", keys=("tools",)
        )
    # A coding agent may ask before it uses such a tool, which its definition does not show.
    coding = subject.case.in_coding_session(name)
    certain = subject.case.has_contract(name) and not coding
    message = f"{name} holds {parts} in one loop, so text that it reads can make it leak data."
    if coding and name == MAIN:  # every default session has this, so it says nothing about this project
        remedy = "Keep the harness's permission prompts on, or run it in a sandbox with no network."
        return Problem(message, "note", remedy, keys=("tools",), undeclared="approval")
    origin = subject.agent.origin
    return Problem(
        message,
        None if certain else "warning",
        _NARROW_THE_WEB if origin and origin.claude_code else None,
        keys=("tools",),
        shared=Shared(f"Text that they read can make these agents leak data, as each holds {_ALL_THREE}"),
    )


def _by_default(subject: Subject, parts: str) -> Judgement:
    """Report that an agent lists no tools, so inherits private data, untrusted input and a way to send.

    `parts` is a phrase that names those three with their tools. Return `None` for the top-level agent: the
    coding agent sets its tools, and a person watches it.
    """
    name, seen = subject.name, subject.case.presence.get(subject.name)
    if name == MAIN:
        return None
    message = f"No tools are listed for {name}, so it inherits {parts} in one loop."
    remedy = "List the tools that each subagent needs, and keep the harness's permission prompts on."
    cause = "ineffective-restriction" if _has_ignored_keys(subject) else None
    used = seen.tools if seen and seen.threads >= PATTERN_CROSSINGS else set()
    # The finding is more than a note only if the traces show that the agent needs fewer tools.
    if not (seen and used) or {e for tool in used for e in subject.case.effects.of(tool).effects} >= TRIFECTA:
        return Problem(message, "note", remedy, undeclared="tools", follows_from=cause, accepted_with=MAIN)
    called = f"called only {listed(sorted(used), 8)} in {count(seen.threads, 'use')}"
    return Problem(
        f"{message} It {called}.",
        "note",
        remedy,
        shared=Shared(f"These agents list no tools, so each inherits {_ALL_THREE}", called),
        follows_from=cause,
        accepted_with=MAIN,
    )


def _has_ignored_keys(subject: Subject) -> bool:
    origin = subject.agent.origin
    return origin is not None and any("tools" in key.lower() for key in origin.ignored_keys)


RULE = Rule(
    summary="One loop that holds private data, untrusted input and a way out",
    needs="a description of the agent's tools and their effects",
    severity="error",
    remedy="Take one of the three away, for example by reading untrusted input in a child that cannot act.",
    scope="described",
    judge=_judge,
)
