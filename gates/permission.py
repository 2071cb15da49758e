"""Gate 2, permission scope: does the boundary keep apart powers that should not meet?"""

from collections.abc import Collection, Iterable
from itertools import combinations
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gates.result import Confidence, GateResult, Measurement, Status
from gates.words import listed

# How an agent's tools are known. `used` shows only the tools that it called, and `unseen` shows none.
Basis = Literal["declared", "offered", "harness", "used", "unseen"]
Effects = frozenset[str]
Separation = Literal["credential", "denied tool", "denied access", "trifecta", "untrusted input"]

TRIFECTA = frozenset({"read_private", "read_untrusted", "send"})
ACTS = frozenset({"write", "send", "execute"})
_SHELL_EFFECTS = frozenset({"read_private", "write", "send"})
_CONFIRM = "Check the guesses in the description, and take guessed_ off their keys."
_WORDS = {
    "read_private": "private data",
    "read_untrusted": "untrusted input",
    "write": "write access",
    "send": "a way out",
    "execute": "a shell",
}


class Side(Struct, frozen=True):
    """What one of the two agents at a boundary may do."""

    name: str
    basis: Basis
    effects: Effects = frozenset()  # the effects that its tools are known to have
    credentials: frozenset[str] = frozenset()
    delegates: bool = False  # it starts other agents; for the parent, this child does not count
    described: bool = False  # it has a description, so what it is denied is known


class Doubt(Struct, frozen=True):
    """Tools whose capabilities are not fully known, and those that they might have, such as "write"."""

    possible: Effects = frozenset()
    tools: list[str] = []  # empty for an agent whose tools are unseen


class Doubts(Struct, frozen=True):
    """A boundary's tools of uncertain capability, split by who holds them: the child, the parent or both."""

    child: Doubt = Doubt()
    both: Doubt = Doubt()
    parent: Doubt = Doubt()

    def tools(self) -> list[str]:
        return self.child.tools + self.both.tools + self.parent.tools


class PermissionEvidence(Struct, frozen=True):
    """The permission gate's input for one boundary: what each agent may do, and what the parent is denied."""

    parent: Side
    child: Side
    gained_tools: list[str] = []  # the child's tools that the parent lacks
    denied_tools: list[str] = []  # the child's tools that the parent is denied
    denied_effects: Effects = frozenset()  # every effect that the parent is denied
    doubts: Doubts = Doubts()
    sources: dict[str, list[str]] = {}  # both agents' tools, by the source of their effects
    drafted: bool = False  # the description has unconfirmed guesses about these two agents
    harness: str | None = None  # the coding agent whose defaults the basis `harness` assumes
    # Whether the child has a source of untrusted input that the parent does not read. None is unknown.
    reads_alone: bool | None = True
    read_by_both: list[str] = []  # the child's sources of untrusted input that the parent reads too


def permission(evidence: PermissionEvidence) -> GateResult:
    """Score the permission gate, which passes if the boundary keeps apart powers that should not meet.

    The result is `unknown` if it depends on tools whose capabilities are not known, or if a parent that has
    no description would gain the power to write, send or execute.
    """
    parent, child = evidence.parent, evidence.child
    if parent.name == child.name:
        return _result(evidence, "fail", f"{child.name} calls a copy of itself, which holds the same tools")
    # The answer has to be the same whatever the tools of unknown effect turn out to do.
    reads_alone_cases = [True, False] if evidence.reads_alone is None else [evidence.reads_alone]
    answers = {
        _answer(replace(evidence, reads_alone=alone), *case)
        for alone in reads_alone_cases
        for case in _possible_pairs(evidence)
    }
    if len(answers) > 1:
        return _undecided(evidence)
    if answers == {"pass"}:
        code, sentence = _separation(evidence, parent.effects, child.effects) or (None, "")
        result = _result(evidence, "pass", sentence)
        return replace(result, measurements={"keeps_apart": code} | result.measurements)
    if answers == {"fail"}:
        return _result(evidence, "fail", _why_it_fails(evidence))
    return _result(
        evidence,
        "unknown",
        f"{parent.name} would gain {in_words((child.effects - parent.effects) & ACTS)}, "
        "and nothing says whether it may have that",
        f"Describe {parent.name}: list its tools, and what it is denied.",
    )


def _answer(evidence: PermissionEvidence, parent_has: Effects, child_has: Effects) -> Status:
    """Return the permission gate's status if the parent and the child have exactly these capabilities."""
    if _separation(evidence, parent_has, child_has):
        return "pass"
    return "unknown" if not evidence.parent.described and (child_has - parent_has) & ACTS else "fail"


def _separation(
    evidence: PermissionEvidence, parent_has: Effects, child_has: Effects
) -> tuple[Separation, str] | None:
    """Return a code and a sentence for the powers that the boundary keeps apart, or `None` if there are none.

    `parent_has` and `child_has` are the capabilities, such as "write", that the two agents are supposed to
    have.
    """
    parent, child = evidence.parent, evidence.child

    # (a) The child holds what the parent must not.
    if credentials := child.credentials - parent.credentials:
        noun = "credential" if len(credentials) == 1 else "credentials"
        return (
            "credential",
            f"{child.name} holds the {noun} {listed(sorted(credentials))}, which {parent.name} lacks",
        )
    if evidence.denied_tools:
        return (
            "denied tool",
            f"{child.name} holds {listed(evidence.denied_tools)}, which {parent.name} is denied",
        )
    if denied := child_has & evidence.denied_effects:
        breach = f", although {parent.name} has it today" if denied <= parent_has else ""
        return "denied access", f"{child.name} has {in_words(denied)}, which {parent.name} is denied{breach}"

    # (b) Only together would they have private data, untrusted input and a way out.
    if assembles_trifecta([parent_has, child_has]):
        return "trifecta", (
            f"Merging would add {child.name}'s {_without_article(TRIFECTA - parent_has)} to {parent.name}'s "
            f"{_without_article(TRIFECTA & parent_has)}, and neither has all three today"
        )

    # (c) Only the child reads some untrusted input. It cannot act on that input, and the parent could.
    parent_powers = _powers(parent_has, parent.delegates)
    is_shield = "read_untrusted" in child_has and evidence.reads_alone
    if is_shield and not _powers(child_has, child.delegates) and parent_powers:
        return "untrusted input", (
            f"{child.name} reads untrusted input with no write access, shell or delegation, "
            f"while {parent.name} has {listed(parent_powers)}"
        )
    return None


def assembles_trifecta(members: Collection[Effects]) -> bool:
    """Whether agents together can read private data, read untrusted input and send data out, but none alone.

    `members` holds each agent's set of capabilities.
    """
    return TRIFECTA.issubset(frozenset().union(*members)) and not any(
        effects >= TRIFECTA for effects in members
    )


def _powers(effects: Effects, delegates: bool) -> list[str]:
    """Return which of "write access", "a shell" and "delegation" an agent has.

    `effects` are its tools' capabilities, and `delegates` says that it starts other agents.
    """
    powers = [_WORDS[effect] for effect in ("write", "execute") if effect in effects]
    return [*powers, "delegation"] if delegates else powers


def _possible_pairs(evidence: PermissionEvidence) -> set[tuple[Effects, Effects]]:
    """Return every (parent's capabilities, child's capabilities) pair that the uncertain tools allow."""
    doubts = evidence.doubts
    parents = _possible_effects(evidence.parent.effects, doubts.parent.possible)
    children = _possible_effects(evidence.child.effects, doubts.child.possible)
    return {
        (parent, child)
        for shared in _possible_effects(frozenset(), doubts.both.possible)
        for parent in {own | shared for own in parents}
        for child in {own | shared for own in children}
    }


def _possible_effects(known: Effects, possible: Effects) -> set[Effects]:
    """Return every set of capabilities that is the union of `known` with a subset of `possible`.

    A set that includes "execute", a shell, also gets "read_private", "write" and "send".
    """
    sets = (known.union(some) for size in range(len(possible) + 1) for some in combinations(possible, size))
    return {effects | _SHELL_EFFECTS if "execute" in effects else effects for effects in sets}


def _undecided(evidence: PermissionEvidence) -> GateResult:
    """Return an `unknown` gate result that names what the answer depends on.

    That is the agents whose tools no trace or description shows, or else the tools of unknown capability.
    """
    if unseen := [side.name for side in (evidence.parent, evidence.child) if side.basis == "unseen"]:
        return _result(
            evidence,
            "unknown",
            f"Neither the traces nor a description show the tools of {listed(unseen)}",
            f"Give --system a definition of {listed(unseen)}, or a description with its tools.",
        )
    tools = listed(_deciding_tools(evidence))
    return _result(
        evidence,
        "unknown",
        f"The answer depends on what {tools} can do",
        f"Give the effects of {tools} in a description; boundary-audit init drafts one.",
    )


def _deciding_tools(evidence: PermissionEvidence) -> list[str]:
    """Return the names of the tools of unknown capability on which the permission gate's result may depend.

    Tools that only the parent holds are left out if nothing that they might do would change the result.
    """
    doubts = evidence.doubts
    parents = _possible_effects(evidence.parent.effects, doubts.parent.possible)
    matter = any(
        len({_answer(evidence, parent | shared, child | shared) for parent in parents}) > 1
        for shared in _possible_effects(frozenset(), doubts.both.possible)
        for child in _possible_effects(evidence.child.effects, doubts.child.possible)
    )
    return doubts.tools() if matter else doubts.child.tools + doubts.both.tools


def _why_it_fails(evidence: PermissionEvidence) -> str:
    parent, child = evidence.parent, evidence.child
    if child.basis == "unseen":
        return f"Whatever tools {child.name} holds, the boundary keeps nothing dangerous apart"
    if evidence.read_by_both and not evidence.reads_alone and not _powers(child.effects, child.delegates):
        sources = listed(evidence.read_by_both)
        return f"{parent.name} reads {sources} itself, so {child.name} keeps no untrusted input from it"
    if not evidence.gained_tools:
        same = f"{child.name} holds no tool that {parent.name} lacks"
        if "execute" in child.effects:
            return f"{same}, and both have a shell"
        return f"{same}, and fewer tools alone do not pass" if child.effects < parent.effects else same
    gain = f"{parent.name} would gain {listed(evidence.gained_tools)}"
    if evidence.doubts.child.tools:
        them = "it does" if len(evidence.gained_tools) == 1 else "they do"
        return f"{gain}, and whatever {them}, the boundary keeps nothing dangerous apart"
    if effects := child.effects - parent.effects:
        return f"{gain}, and so {in_words(effects)}, which nothing denies it"
    return f"{gain}, but no new kind of access"


def _result(
    evidence: PermissionEvidence, status: Status, sentence: str, to_settle: str | None = None
) -> GateResult:
    parent, child = evidence.parent, evidence.child
    measurements: dict[str, Measurement] = {
        "parent_would_gain_tools": evidence.gained_tools,
        "parent_would_gain_effects": sorted(child.effects - parent.effects),
        "parent_would_gain_credentials": sorted(child.credentials - parent.credentials),
        "parent_effects": sorted(parent.effects),
        "child_effects": sorted(child.effects),
        "parent_tools_basis": parent.basis,
        "child_tools_basis": child.basis,
        **{f"effects_from_{source}": tools for source, tools in evidence.sources.items()},
        "untrusted_tools_read_by_both": evidence.read_by_both,
        "tools_of_unknown_effect": evidence.doubts.tools(),
    }
    if status == "unknown":
        to_settle = _CONFIRM if evidence.drafted else to_settle
        return GateResult(status, None, "low", f"{sentence}.", measurements, to_settle)
    score = 1.0 if status == "pass" else 0.0
    return GateResult(status, score, _confidence(evidence), f"{sentence}{_caveat(evidence)}.", measurements)


def _confidence(evidence: PermissionEvidence) -> Confidence:
    """Return the permission gate's confidence, which is high only if both agents declare their tools.

    It is low if an agent's tools are unseen or known only from its calls, or if MCP servers' hints were used.
    """
    bases = {evidence.parent.basis, evidence.child.basis}
    if bases & {"used", "unseen"} or "hints" in evidence.sources:
        return "low"
    return "high" if bases == {"declared"} else "medium"


def _caveat(evidence: PermissionEvidence) -> str:
    """Return a suffix such as " (going by MCP servers' own hints)" for what the result assumes, or ""."""
    sides = (evidence.parent, evidence.child)
    grounds = []
    if any(side.basis == "harness" for side in sides):
        grounds.append(f"{evidence.harness}'s defaults")
    if used := [role for role, side in zip(("parent", "child"), sides, strict=True) if side.basis == "used"]:
        grounds.append(f"the tools that {'they' if len(used) == 2 else f'the {used[0]}'} called")
    if "hints" in evidence.sources:
        grounds.append("MCP servers' own hints")
    return f" (going by {listed(grounds)})" if grounds else ""


def in_words(effects: Iterable[str]) -> str:
    wanted = set(effects)
    return listed([words for effect, words in _WORDS.items() if effect in wanted])


def _without_article(effects: Effects) -> str:
    return in_words(effects).replace("a way", "way")
