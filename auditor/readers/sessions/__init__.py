"""For coding agents that log each context as a session, and name the child in the call that starts it."""

from auditor.readers.sessions.assemble import assemble
from auditor.readers.sessions.session import Session, Spawn

__all__ = ["Session", "Spawn", "assemble"]
