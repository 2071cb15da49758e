"""What `fix` gives back. In its sentences, text between backticks is code."""

from msgspec import Struct


class FixStep(Struct, frozen=True):
    title: str
    change: str | None = None  # as --change takes it; None for a finding's remedy that has no such name
    places: list[str] = []  # the files that the patch changes, or where to make the change
    setting: str = ""  # what to set, in the stack's own terms
    reason: str = ""  # why it is not in the patch
    verify: str = ""
    notes: list[str] = []
    widenings: list[str] = []  # what an agent, or its instructions, may do afterwards and may not today


class Mention(Struct, frozen=True):
    """A file that still names an agent which the patch removes."""

    agent: str
    file: str
    lines: list[int]


class TrialAdvice(Struct, frozen=True):
    saves_usd: float | None  # over the audited runs, once every step is made; an estimate
    runs_a_side: int | None
    sentences: list[str]
    commands: list[str]


class Fix(Struct, frozen=True, kw_only=True):
    patch: bytes  # a unified diff; bytes, since the client's files need not be UTF-8
    folder: str  # where to run `git apply`
    patched: list[FixStep] = []
    by_hand: list[FixStep] = []
    done: list[FixStep] = []  # the project has these already
    left_out: list[FixStep] = []  # asked for, and not possible in the stack
    offered: list[FixStep] = []  # proposed by the audit, and in need of an eval
    mentions: list[Mention] = []
    trial: TrialAdvice | None = None
    warnings: list[str] = []  # of the audit
    work_order: str = ""  # all but the patch, in Markdown
