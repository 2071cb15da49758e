"""Turn a change into the sentence that says how to make it in a given stack."""

import tomllib
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from auditor.tokens import BYTES_PER_TOKEN
from gates.words import listed
from reports.audit.change import edit_of

Role = Literal["root", "built_in", "custom"]
# Which agents a setting affects: those named (`agent`), also those that name no model of their own (`heirs`),
# every child (`children`), or every agent (`all`).
Reach = Literal["agent", "heirs", "children", "all"]

_ANY = "any"  # the fallback key, both for a role and for a stack
_LIFETIMES_S = {"5m": 300, "1h": 3600}


class Setting(Struct, frozen=True):
    """A sentence on how to make one change in one coding agent or framework, or why it cannot be made."""

    sentence: str  # what to set, or why it cannot be set
    possible: bool = True
    reach: Reach = "agent"


class Cap(Struct, frozen=True, forbid_unknown_fields=True):
    """A setting that limits the size of some tools' results."""

    sentence: str
    lowest_tokens: int = 1
    tools: tuple[str, ...] = ()  # names or glob patterns; by default, the cap's own name


class Stack(Struct, frozen=True, forbid_unknown_fields=True):
    """A coding agent or framework, with the settings that it offers and their limits."""

    title: str
    changes: dict[str, dict[str, Setting]] = {}  # by kind of change and role; the sentences are templates
    built_in_agents: tuple[str, ...] = ()
    cache_values: tuple[str, ...] = ("on", "5m", "1h")
    lowest_compaction_tokens: int = 1
    highest_compaction_tokens: int | None = None
    compaction_margin_tokens: int = 0  # it compacts this far below the number that is set
    # By the tools that each cap cuts; None where any tool's results can be cut.
    caps: dict[str, Cap] | None = None
    caps_one_tool: bool = True  # False where one setting holds for all tools
    tool_traps: dict[str, str] = {}  # tools that no agent should lose, with the reason
    root_tool_traps: dict[str, str] = {}  # the same, for the root agent only
    root_drops_only_with: dict[str, str] = {}  # maps a tool to the one that must be dropped with it
    drops_only_with: dict[str, str] = {}  # the same for any agent, where one permission covers both tools
    permission_keys: dict[str, str] = {}  # maps a tool to its permission, where that has another name
    default_cache_s: int = 300
    # The kinds of boundary across which the stack's turn limit also counts or stops other agents.
    turn_limit_spans: tuple[str, ...] = ()

    def with_definitions(self, agents: Collection[str]) -> "Stack":
        """Return a copy whose `built_in_agents` leaves out `agents`, which the project defines itself."""
        return replace(
            self, built_in_agents=tuple(name for name in self.built_in_agents if name not in agents)
        )

    def role(self, agent: str, root: bool) -> Role:
        return "root" if root else "built_in" if agent in self.built_in_agents else "custom"

    def droppable(self, tools: Collection[str], *, root: bool, offered: Collection[str] = ()) -> list[str]:
        """Return the `tools` that can safely be removed from an agent, so that its prompt gets shorter.

        A tool is left out if this coding agent or framework needs it, or if it can only be dropped with a
        tool that stays. `root` says that it is the top-level agent, and `offered` has all its tools, if
        known.
        """
        needs = self.drops_only_with | (self.root_drops_only_with if root else {})
        stays = set(offered or needs.values()) - set(tools)
        needed_permissions = {self._permission(tool) for tool in stays if offered}
        return [
            tool
            for tool in tools
            if tool not in self._traps(root)
            and needs.get(tool) not in stays
            and self._permission(tool) not in needed_permissions
        ]

    def cap_of(self, tool: str) -> Cap | None:
        """Return this coding agent's setting that limits the size of the tool's results, or else `None`.

        It is also `None` for a framework in which any tool's results can be cut, so that no settings are
        listed.
        """
        for name, cap in (self.caps or {}).items():
            if any(fnmatchcase(tool, pattern) for pattern in cap.tools or (name,)):
                return cap
        return None

    def cut_together(self, tool: str, used: Collection[str]) -> tuple[str, ...]:
        """Return `tool` and the other tools in `used` whose results the same setting cuts, sorted."""
        cap = self.cap_of(tool)
        return tuple(sorted({tool, *(other for other in used if cap and self.cap_of(other) is cap)}))

    def setting(
        self, kind: str, agents: Sequence[str], value: str = "", *, root: bool = False, shared: bool = False
    ) -> Setting:
        """Say how to make the change `kind:agents=value` in this coding agent or framework, or why not.

        `root` says that `agents[0]` is the top-level agent, and `shared` that a turn limit on it would also
        count or stop other agents.
        """
        kind = edit_of(kind)
        by_role = self.changes.get(kind) or _stacks()[_ANY].changes.get(kind)
        if by_role is None:
            return Setting(f"How to make this change in {self.title} is not known.", possible=False)
        found = by_role.get(self.role(agents[0], root)) or by_role[_ANY]
        if shared and kind == "limit-turns":
            found = by_role.get("shared") or by_role[_ANY]
        words = self._words(kind, agents, value)
        if found.possible and (reason := self._refusal(kind, value, root)):
            return Setting(reason, possible=False)
        return Setting(found.sentence.format_map(words), found.possible, found.reach)

    def _permission(self, tool: str) -> str:
        return self.permission_keys.get(tool, tool)

    def _traps(self, root: bool) -> dict[str, str]:
        return self.tool_traps | (self.root_tool_traps if root else {})

    def _refusal(self, kind: str, value: str, root: bool) -> str | None:
        """Return why this coding agent or framework cannot take the change `kind=value`, or `None` if it can.

        `root` says that the change is to the top-level agent.
        """
        if kind == "cache" and value not in self.cache_values:
            return f"{self.title} has no setting for a cache lifetime of {value}."
        if kind == "compact":
            return self._refuse_compaction(int(value))
        if kind == "cap-results":
            return self._refuse_cap(*split_cap(value))
        if kind == "drop-tools":
            tools = value.split(",")
            for tool in sorted(set(tools) - set(self.droppable(tools, root=root))):
                if partner := self.drops_only_with.get(tool):
                    return f"{self.title} has one permission for {tool} and {partner}, so both would go."
                partner = self.root_drops_only_with.get(tool)
                return self._traps(root).get(
                    tool, f"Without {tool} the prompt grows, unless {partner} goes too."
                )
        return None

    def _refuse_compaction(self, tokens: int) -> str | None:
        if tokens < self.lowest_compaction_tokens:
            return f"{self.title} cannot compact below {self.lowest_compaction_tokens:,} tokens."
        if self.highest_compaction_tokens and tokens > self.highest_compaction_tokens:
            return f"{self.title} cannot wait beyond {self.highest_compaction_tokens:,} tokens to compact."
        return None

    def _refuse_cap(self, tool: str, tokens: int) -> str | None:
        if tool and not self.caps_one_tool:
            return f"{self.title} has one limit for the results of all tools."
        if self.caps is None:
            return None
        if not (cap := self.cap_of(tool)):
            return f"{self.title} can cut only the results of {listed(list(self.caps))}, each by its name."
        if tokens < (lowest := cap.lowest_tokens):
            return f"{self.title} cannot cut the results of {tool} below about {lowest:,} tokens."
        return None

    def _words(self, kind: str, agents: Sequence[str], value: str) -> dict[str, str | int]:
        """Return the `str.format` fields for the sentence that tells a user how to make this kind of change.

        `agent`, `value`, `title` and `cap` are always there. Others, such as `tokens`, depend on `kind`.
        """
        words: dict[str, str | int] = {"agent": listed(agents), "value": value, "title": self.title}
        if kind == "drop-tools":
            keys = list(dict.fromkeys(map(self._permission, value.split(","))))
            words["tools"] = listed(keys, most=12) or "the tools that it never calls"
        elif kind == "cache":
            lifetime = value if value in _LIFETIMES_S else "5m"
            words |= {"lifetime": lifetime, "seconds": _LIFETIMES_S.get(value, self.default_cache_s)}
        elif kind == "compact":
            words |= {"tokens": int(value), "window": int(value) + self.compaction_margin_tokens}
        elif kind == "trim-prompt":
            words["tokens"] = int(value)
        elif kind == "cap-results":
            tool, tokens = split_cap(value)
            words |= {"tool": tool or "each tool", "tokens": tokens, "chars": tokens * BYTES_PER_TOKEN}
            if cap := self.cap_of(tool):
                words["cap"] = cap.sentence.format_map(words)
        return {"cap": ""} | words


def split_cap(value: str) -> tuple[str, int]:
    """Split `Bash:2000` into a tool and a number of tokens. A bare `2000` gives an empty name: all tools."""
    tool, _, tokens = value.rpartition(":")
    return tool, int(tokens)


def stack_named(name: str | None) -> Stack:
    """Return the settings that a coding agent or framework offers, by its name, such as "claude-code".

    An unknown name or `None` gives generic ones for the user's own code, in which anything can be set.
    """
    name = "langgraph" if name == "langchain" else name  # LangChain's agents are LangGraph graphs
    return _stacks().get(name or _ANY) or _stacks()[_ANY]


@cache
def _stacks() -> dict[str, Stack]:
    table = tomllib.loads(files(__package__).joinpath("settings.toml").read_text(encoding="utf-8"))
    for stack in table.values():
        for kind, roles in stack["changes"].items():
            by_role = {_ANY: roles} if isinstance(roles, str) or "sentence" in roles else roles
            stack["changes"][kind] = {
                role: {"sentence": setting} if isinstance(setting, str) else setting
                for role, setting in by_role.items()
            }
    return msgspec.convert(table, dict[str, Stack])
