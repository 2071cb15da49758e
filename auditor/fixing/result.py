"""The result of `fix`. In its sentences, text between backticks is code."""

from msgspec import Struct

from reports.audit.savings import Savings


class Merge(Struct, frozen=True):
    """How to collapse children into one parent by hand. Lines are those after the patch is applied."""

    parent: str
    place: str  # where the parent is defined
    prompt: str  # the parent's instructions, followed by a checklist for each child
    tools: list[str]  # the children's tools that the parent lacks
    delete: list[str]  # the lines that define or call the children, as `FILE:FIRST-LAST`


class FixStep(Struct, frozen=True):
    title: str
    change: str | None = None  # as --change takes it; None for a finding's remedy that has no such name
    places: list[str] = []  # the files that the patch changes, or where to make the change
    setting: str = ""  # what to set, in the stack's own terms
    reason: str = ""  # why it is not in the patch
    verify: str = ""
    notes: list[str] = []
    widenings: list[str] = []  # sentences on the permissions that the change widens
    reason_code: str = ""  # for a collapse in Python source: see `collapse.refusal.Code`
    merges: list[Merge] = []  # how to make a collapse in Python source by hand
    number: int | None = None  # for a change that is offered, its number in the roadmap


class Edit(Struct, frozen=True):
    """The smallest part of the patch that can be left out: one change, usually for one agent."""

    id: str  # pass this in `leave_out` to omit the edit
    title: str
    change: str | None  # as --change takes it; None for a finding's remedy that has no such name
    files: list[str]
    widenings: list[str] = []


class Mention(Struct, frozen=True):
    """A file that still names an agent which the patch removes, or the tool that called it."""

    agent: str
    file: str
    lines: list[int]


class TrialAdvice(Struct, frozen=True):
    saves_usd: float | None  # the estimated saving over the audited runs, once every step is made
    runs_a_side: int | None  # the runs of each version needed to show the saving, on the same tasks
    sentences: list[str]
    commands: list[str]  # `audit` and `check`, for tasks that are run by hand
    trial_command: str = ""  # `trial`, to run in the project's folder


class Fix(Struct, frozen=True, kw_only=True):
    patch: bytes  # a unified diff; bytes, since the client's files need not be UTF-8
    folder: str  # where to run `git apply`
    patched: list[FixStep] = []
    by_hand: list[FixStep] = []  # the work order's changes, each with the reason that it is not patched
    done: list[FixStep] = []  # changes that the project has already
    left_out: list[FixStep] = []  # changes that the stack cannot make, or that the caller left out
    offered: list[FixStep] = []  # changes that the audit proposes, and that were not asked for
    edits: list[Edit] = []  # everything in the patch
    patched_changes: list[str] = []  # the priced changes that the patch makes, as --change takes them
    patched_savings: Savings | None = None  # the estimate for `patched_changes` alone, or None if unknown
    has_project: bool = True  # False if no file that defines an agent was given
    mentions: list[Mention] = []
    trial: TrialAdvice | None = None
    warnings: list[str] = []  # the audit's warnings
    work_order: str = ""  # everything but the patch, in Markdown
