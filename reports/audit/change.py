"""`ChangeSpec`, which parses and prints a change in the `--change` syntax, `KIND:AGENTS[=VALUE]`."""

from collections.abc import Collection, Container, Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

# One edit, under three assumptions about how the parent does its child's work.
COLLAPSE_KINDS = ("collapse", "same-steps", "checklist")
UNSEEN_KINDS = ("cache", "parallel")  # the model cannot see these changes, so they need no eval

_MOST_COMMAS_IN_NAME = 4


class ChangeSpec(Struct, frozen=True):
    """A change as a user names it: its kind, the agents that it applies to, and an optional value.

    A saved audit holds it as text.
    """

    kind: str
    agents: tuple[str, ...]  # a collapse may also name one boundary, as PARENT:CHILD
    value: str = ""

    @classmethod
    def parse(cls, text: str, names: Collection[str] = ()) -> Self:
        """Parse `KIND:AGENTS[=VALUE]`.

        `names` are the system's agents and boundaries, which may themselves contain `,` or `=`.
        """
        kind, _, rest = text.partition(":")
        masked = rest
        for name in sorted((name for name in names if "=" in name), key=lambda name: (-len(name), name)):
            masked = masked.replace(name, "_" * len(name))
        sign_at = len(masked.partition("=")[0])
        return cls(kind.strip(), tuple(split_names(rest[:sign_at], names)), rest[sign_at + 1 :].strip())

    def __str__(self) -> str:
        text = f"{self.kind}:{','.join(self.agents)}"
        return f"{text}={self.value}" if self.value else text

    def for_agents(self, agents: Iterable[str]) -> Self:
        return replace(self, agents=tuple(agents))

    @property
    def edit(self) -> str:
        """The change's `kind`, except that all of `COLLAPSE_KINDS` give "collapse".

        Those kinds are priced differently, but need the same edit to the user's project.
        """
        return edit_of(self.kind)

    @property
    def needs_eval(self) -> bool:
        return self.kind not in UNSEEN_KINDS


def edit_of(kind: str) -> str:
    return "collapse" if kind in COLLAPSE_KINDS else kind


def boundary_name(parent: str, child: str) -> str:
    return f"{parent}:{child}"


def split_names(text: str, names: Container[str]) -> list[str]:
    """Split `text` at its commas, except for commas inside one of `names`."""
    pieces, found = text.split(","), []
    while pieces:
        lengths = range(min(len(pieces), _MOST_COMMAS_IN_NAME + 1), 1, -1)
        length = next((n for n in lengths if ",".join(pieces[:n]).strip() in names), 1)
        found.append(",".join(pieces[:length]).strip())
        del pieces[:length]
    return [name for name in found if name]
