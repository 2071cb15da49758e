import re

from auditor.model import Crossing
from auditor.rules.case import Case
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import ranked
from reports.audit.findings import COLLAPSE_RULE, Shared

_NAME = "role-casting"
_PANEL = 3  # the fewest agents with job titles that make a panel when they run at once
_TITLES = frozenset(
    """
    advisor analyst architect assistant auditor ceo consultant coordinator copywriter critic cto designer dev
    developer director editor engineer expert lead manager officer owner planner producer programmer qa
    researcher reviewer scientist specialist strategist supervisor tester writer
    champion guardian guru oracle sentinel skeptic steward
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _is_title(name: str) -> bool:
    """Whether an agent's name contains a job title, ignoring any plugin prefix."""
    return any(word.lower() in _TITLES for word in _WORD.findall(name.rpartition(":")[2]))


def _watch(scene: Scene, tallies: Tallies) -> None:
    """Count a fault for each child in a panel: several concurrent agents that are named after job titles.

    A panel whose members all read different things is exempt. Otherwise each member may justify its boundary
    alone, while the group pays to read the same material many times over.
    """
    for parent, crossings in scene.out_of.items():
        for wave in scene.waves(parent) if len(crossings) >= _PANEL else ():
            titled = [crossing for crossing in wave if _is_title(crossing.agent)]
            if len({crossing.agent for crossing in titled}) >= _PANEL and not _read_apart(scene, titled):
                width = len({crossing.agent for crossing in wave})
                for crossing in titled:
                    label = f"{width} {scene.threads[parent].agent}"
                    tallies[crossing.agent].hit(label, scene.place(crossing), scene.work_of(crossing))


def _read_apart(scene: Scene, panel: list[Crossing]) -> bool:
    """Whether the logs show that every child in `panel` read something, and no two read the same thing."""
    work = [[] if crossing.child is None else scene.work.get(crossing.child, []) for crossing in panel]
    read = [{tool.path or (tool.name, tool.arguments_print) for tool in tools} for tools in work]
    return all(read) and sum(map(len, read)) == len(set().union(*read))


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    verdicts = {boundary.verdict for boundary in case.boundaries if boundary.child == name}
    if not verdicts:
        return None
    if subject.tally.hits and not _is_guarded(case, name):
        return _panel(subject)
    if not _is_title(name) or verdicts & {"keep", "keep_for_cost"}:
        return Mark.CLEAR
    if "unknown" in verdicts or name not in case.system.agents:
        return Mark.UNCHECKED
    return Problem(
        f"{name} is named for a job, and its boundary passes no gate.",
        shared=Shared("These agents are named for a job, and their boundaries pass no gate"),
        follows_from=COLLAPSE_RULE,
    )


def _is_guarded(case: Case, name: str) -> bool:
    """Whether a boundary into the agent passes the permission or containment gate, which justifies it."""
    scores = [boundary.gates for boundary in case.boundaries if boundary.child == name]
    return any("pass" in (gates.permission.status, gates.containment.status) for gates in scores)


def _panel(subject: Subject) -> Problem:
    parent = ranked(subject.tally.hits)[0].partition(" ")[2]
    panels = [label.partition(" ") for tally in subject.case.tallies(_NAME).values() for label in tally.hits]
    widest = max(int(width) for width, _, starter in panels if starter == parent)
    split = f"{parent} splits one task by job title, among up to {widest} agents at once"
    return Problem(
        f"{split}. {subject.name} is one of them, and takes in the material for itself.",
        remedy="Try one agent with these roles as a checklist, or split the task by material instead.",
        others=[parent],
        shared=Shared(f"{split}, and each takes in the material for itself"),
    )


RULE = Rule(
    summary="A task split by job title, or an agent named for one whose boundary passes no gate",
    needs="traces that show agents started together, or that decide a described subagent's gates",
    severity="note",
    remedy="Make the role a section of its parent's instructions.",
    scope="any",
    watch=_watch,
    judge=_judge,
)
