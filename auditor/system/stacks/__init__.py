"""What each stack (a coding agent or a framework) lets a user set, and how. `settings.toml` has the facts."""

from auditor.system.stacks.stack import Setting, Stack, stack_named

__all__ = ["Setting", "Stack", "stack_named"]
