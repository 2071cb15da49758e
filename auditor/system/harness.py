"""The tools and agents that coding agents have by default.

These are needed because a log shows only the tools that were called, not all that were held.
"""

from collections.abc import Collection

from msgspec import Struct

from auditor.system.catalogue import CLAUDE_CODE, CODEX, names_in
from auditor.system.stacks import stack_named

MAIN = "main"  # the root agent of a coding session


class Harness(Struct, frozen=True):
    name: str
    tools: tuple[str, ...]  # the root agent's tools that have an effect or delegate
    # Maps each built-in agent that gets the root's tools to those that it does not get.
    inheriting: dict[str, tuple[str, ...]]
    all_inherit: bool = False


_NO_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "Agent", "Workflow")

# https://code.claude.com/docs/en/sub-agents
CLAUDE = Harness(
    "Claude Code",
    ("Agent", "Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "WebFetch", "WebSearch", "Write"),
    dict.fromkeys(("general-purpose", "claude", "fork", "workflow-subagent"), ())
    | dict.fromkeys(("Explore", "Plan"), _NO_EDITS),
)
CODEX_CLI = Harness("Codex", ("apply_patch", "exec_command", "spawn_agent"), {}, all_inherit=True)

CODING_STACKS = ("claude-code", "codex", "gemini-cli", "opencode", "qwen-code")  # values of `Run.stack`

CODEX_TASKS = ("review", "agent_job")  # agents that Codex starts for the user: `/review`, and batch jobs

# Claude Code's built-in agents, which need no definition.
BUILT_IN_AGENTS = frozenset({MAIN, *CLAUDE.inheriting, "Bash", "claude-code-guide", "statusline-setup"})


def built_in_agents(stack: str | None) -> frozenset[str]:
    """Return the names of the agents built into the coding agent `stack`, such as "codex", and `main`.

    If `stack` is `None` or is no coding agent, return Claude Code's.
    """
    if stack not in CODING_STACKS:
        return BUILT_IN_AGENTS
    return frozenset({MAIN, *stack_named(stack).built_in_agents, *(CODEX_TASKS if stack == "codex" else ())})


def recognise(agents: Collection[str], tools: Collection[str]) -> Harness | None:
    """Return the harness (Claude Code or Codex) that these agent and tool names indicate, or `None`."""
    if MAIN not in agents:
        return None
    if not names_in(CLAUDE_CODE).keys().isdisjoint(tools) or not CLAUDE.inheriting.keys().isdisjoint(agents):
        return CLAUDE
    # `shell` alone is too common a name to identify Codex.
    return None if (names_in(CODEX).keys() - {"shell", "list_dir", "exec"}).isdisjoint(tools) else CODEX_CLI
