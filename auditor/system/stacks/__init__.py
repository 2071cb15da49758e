"""The settings that each stack (a coding agent or a framework) offers, as listed in `settings.toml`."""

from auditor.system.stacks.stack import Setting, Stack, stack_named

__all__ = ["Setting", "Stack", "stack_named"]
