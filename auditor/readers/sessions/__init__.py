"""Shared assembly for coding agents that log each thread as a session: Gemini CLI, Qwen Code, OpenCode."""

from auditor.readers.sessions.assemble import assemble
from auditor.readers.sessions.session import Session, Spawn

__all__ = ["Session", "Spawn", "assemble"]
