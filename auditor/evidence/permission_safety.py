"""Decide whether several agents may be merged into one without a dangerous combination of permissions."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product

from auditor.evidence.permission_holdings import Inventory, denied_among
from auditor.system.effects import EFFECTS
from gates.permission import TRIFECTA, Effects, assembles_trifecta, in_words
from gates.words import listed

Members = tuple[str, ...]  # the agents to merge, starting with the one that takes over the others' work


class Safety:
    """Checks whether merges are safe. It caches, because the plan search checks thousands of sets."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._unknowns = cache(self._find_unknowns)
        self._violation = cache(self._find_violation)
        self._objections: dict[Members, list[str]] = {}

    def objections(self, members: Members) -> list[str]:
        """Return a sentence for each reason why these agents must not be merged, or `[]` if it is safe.

        The first of `members` is the agent that would take over the others' work.
        """
        if members not in self._objections:
            self._objections[members] = [*self._trifecta(members), *self._denials(members)]
        return list(self._objections[members])

    def _trifecta(self, members: Members) -> Iterator[str]:
        """Yield an objection if merging would or could create a lethal trifecta that no member has alone.

        The trifecta is private data, untrusted input and a way to send data out, all in one agent.
        """
        known: dict[str, Effects] = {name: self._inventory.of(name).effects for name in members}
        if any(effects >= TRIFECTA for effects in known.values()):
            return
        if assembles_trifecta(known.values()):
            parts = [
                f"{in_words([leg])} (from {next(name for name in known if leg in known[name])})"
                for leg in sorted(TRIFECTA)
            ]
            yield f"{members[0]} would have {listed(parts)} in one loop, and no agent has all three today."
        elif self._could_assemble(known):
            unknowns = sorted({unknown for name in members for unknown in self._unknowns(name)})
            yield (
                f"{members[0]} could end up with private data, untrusted input and a way out in one loop, "
                f"depending on what {listed(unknowns)} can do."
            )

    def _could_assemble(self, known: dict[str, Effects]) -> bool:
        """Whether unknown tools could complete the trifecta in the merged agent, but in no one member.

        `known` has each member's known effects.
        """
        holders: dict[tuple[str, Effects], set[str]] = defaultdict(set)
        for name in known:
            for unknown in self._unknowns(name).items():
                holders[unknown].add(name)
        missing = sorted(TRIFECTA.difference(*known.values()))
        suppliers = [{frozenset(who) for (_, may), who in holders.items() if leg in may} for leg in missing]
        for choice in product(*suppliers):
            supplied = list(zip(missing, choice, strict=True))
            after = [has.union(leg for leg, who in supplied if name in who) for name, has in known.items()]
            if assembles_trifecta(after):
                return True
        return False

    def _denials(self, members: Members) -> Iterator[str]:
        """Yield a sentence for each member that would, or could, gain something that it is denied.

        A certain violation is reported in preference to a possible one.
        """
        for name in members:
            if self._inventory.described(name).denied:
                violations = [
                    violation
                    for giver in members
                    if giver != name and (violation := self._violation(name, giver, name == members[0]))
                ]
                if violations:
                    yield max(violations, key=lambda violation: violation[0])[1]

    def _find_violation(self, name: str, giver: str, is_host: bool) -> tuple[bool, str] | None:
        """Check whether merging with `giver` would give the agent `name` something that it is denied.

        Return (whether that is certain, a sentence that says so), or `None` if it would not. `is_host` says
        that `name` takes over the others' work.
        """
        denied, holdings = self._inventory.described(name).denied, self._inventory.of(giver)
        # A child that is denied delegation may still be merged into a parent that delegates.
        tools = holdings.tools | holdings.delegation_tools if is_host else holdings.tools
        things = [
            *denied_among(tools, denied),
            *sorted(holdings.credentials.intersection(denied)),
            *(in_words([effect]) for effect in sorted(holdings.effects.intersection(denied))),
        ]
        if things:
            return True, f"{name} is denied {listed(things)}, and would get that from {giver}."
        if doubtful := [
            unknown for unknown, may in self._unknowns(giver).items() if may.intersection(denied)
        ]:
            return False, f"{name} could get what it is denied, depending on what {listed(doubtful)} can do."
        return None

    def _find_unknowns(self, name: str) -> dict[str, Effects]:
        """Map each of the agent's tools with unknown effects to the effects that it may have.

        If nothing is known of its tools, the one key is "the tools of NAME", with every effect.
        """
        holdings = self._inventory.of(name)
        if holdings.basis == "unseen":
            return {f"the tools of {name}": frozenset(EFFECTS)}
        return {tool: self._inventory.possible([tool]) for tool in sorted(holdings.unknown_tools)}
