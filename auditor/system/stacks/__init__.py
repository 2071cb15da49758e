"""What each coding agent and framework lets a user set, and in which words. `settings.toml` has the facts."""

from auditor.system.stacks.stack import Setting, Stack, stack_named

__all__ = ["Setting", "Stack", "stack_named"]
