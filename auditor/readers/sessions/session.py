"""The `Session`: the text-free record of one thread, as one file gives it."""

import msgspec
from msgspec import Struct

from auditor.model import Crossing, ModelCall, Thread
from auditor.readers.format import Part


class Spawn(Struct, array_like=True, gc=False):
    """A tool call that starts a subagent."""

    crossing: Crossing
    asked_by: str | None = None  # the key of the request that asked for it; None where a command did
    child: str | None = None  # the `name` of the child's session, if the log gives it


class Session(Struct, array_like=True, gc=False):
    stack: str
    id: str  # shared by all copies of the session
    name: str  # how other sessions refer to it
    file: str
    thread: Thread  # still without its calls; a child's agent may be ""
    parent: str | None = None  # the `name` of its parent, or else of the session at the top
    calls: dict[str, ModelCall] = {}  # by a key that copies of the session share
    spawns: dict[str, Spawn] = {}
    prompt_print: int | None = None
    workdir: str | None = None
    version: str | None = None
    task: str | None = None

    def chore(self, agent: str, key: str, call: ModelCall) -> "Session":
        """Return a new session for `call`, a request that the harness made for itself in this session.

        `agent` names its thread, such as `compact`, and `key` identifies the call.
        """
        name, thread = f"{self.id} {agent} {key}", Thread(agent, harness_prompt=True, housekeeping=True)
        return Session(self.stack, name, name, self.file, thread, self.name, {key: call})

    def part(self) -> Part:
        """Encode the session as a `Part`, with keys that group it with its parent and children.

        A key made from a call's time and counts also groups it with sessions that copied its history.
        """
        names = [self.name, self.parent, *(spawn.child for spawn in self.spawns.values())]
        if self.parent is None or self.thread.housekeeping:
            names.append(next(filter(None, map(mark_of, self.calls.values())), None))
        return Part([f"{self.stack} {name}" for name in names if name], msgspec.msgpack.encode(self))


def mark_of(call: ModelCall) -> str | None:
    """Return a key that identifies a call across a session's branches, or None without a time or a count.

    A branch copies its original's times and counts, but not its ids.
    """
    return (
        f"{call.end_s} {call.input_tokens} {call.output_tokens}" if call.end_s and call.input_tokens else None
    )
