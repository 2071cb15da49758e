"""Look up a tool's effects, and the source that states them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from auditor.system.catalogue import well_known
from auditor.system.grants import covers, is_pattern, mcp_parts, unscoped
from auditor.system.model import Effect, Hints, System, Tool

EffectsSource = Literal["description", "catalogue", "hints", "unknown"]

EFFECTS: tuple[Effect, ...] = get_args(Effect)
_SHELL_EFFECTS: frozenset[Effect] = frozenset({"read_private", "write", "send"})


class ToolEffects(Struct, frozen=True):
    effects: frozenset[Effect]  # what the tool is known to do
    source: EffectsSource
    possible: frozenset[Effect] = frozenset()  # what it may also do; empty when all is known


_UNKNOWN = ToolEffects(frozenset(), "unknown", frozenset(EFFECTS))


class Effects:
    """A cached lookup of what a tool can do: read private or untrusted data, write, send or execute.

    It tries the description, then the built-in list of well-known tools, then the MCP server's annotations.
    """

    def __init__(self, system: System) -> None:
        self._tools = system.tools
        # The longest pattern is the most specific.
        self._patterns = sorted(filter(is_pattern, system.tools), key=lambda name: (-len(name), name))
        self._found: dict[str, ToolEffects] = {}
        self._hints: dict[str, set[Hints]] = defaultdict(set)  # by the tool's name without its server
        for name, tool in system.tools.items():
            if tool.hints:
                self._hints[_own_name(name)].add(tool.hints)

    def of(self, tool: str) -> ToolEffects:
        found = self._found.get(tool)
        if found is None:
            found = self._found[tool] = self._look_up(tool)
        return found

    def entries(self, tool: str) -> list[Tool]:
        """Return the entries under the description's `tools` that match the tool.

        An exact match comes first, then `Bash` for `Bash(git:*)`, then patterns, the longest first.
        """
        names = [tool, unscoped(tool), *(pattern for pattern in self._patterns if covers([pattern], tool))]
        return [self._tools[name] for name in dict.fromkeys(names) if name in self._tools]

    def _look_up(self, tool: str) -> ToolEffects:
        entries = self.entries(tool)
        for entry in entries:
            if entry.effects is not None:
                return ToolEffects(_implied(entry.effects), "description")
        if (known := well_known(unscoped(tool))) is not None:
            return ToolEffects(_implied(known), "catalogue")
        # Most frameworks call a server's tool by its bare name. That suffices unless two servers' hints
        # disagree.
        hints = {entry.hints for entry in entries if entry.hints} or self._hints.get(_own_name(tool), set())
        return _hinted(*hints) if len(hints) == 1 else _UNKNOWN


def _own_name(tool: str) -> str:
    parts = mcp_parts(tool)
    return parts[1] if parts else tool


def _implied(effects: Iterable[Effect]) -> frozenset[Effect]:
    found = frozenset(effects)
    return found | _SHELL_EFFECTS if "execute" in found else found


def _hinted(hints: Hints) -> ToolEffects:
    """Derive what a tool certainly does, and what it may also do, from its MCP server's annotations.

    A missing annotation stays unknown. MCP defaults it to the worst case, which must not justify a boundary.
    """
    if hints.read_only is None:
        return _UNKNOWN
    if not hints.read_only:
        acts: set[Effect] = {"write", "send"} if hints.open_world else {"write"}
        outside: set[Effect] = set() if hints.open_world is False else {"read_untrusted", "send"}
        return ToolEffects(frozenset(acts), "hints", frozenset(outside - acts))
    if hints.open_world is None:
        return ToolEffects(frozenset(), "hints", frozenset({"read_private", "read_untrusted"}))
    return ToolEffects(frozenset({"read_untrusted" if hints.open_world else "read_private"}), "hints")
