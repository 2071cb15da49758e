from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from auditor.system.model import Code
from gates.words import listed
from reports.audit.findings import Evidence
from reports.numbers import count


def _code(subject: Subject, name: str) -> Code | None:
    origin = subject.case.agent(name).origin
    return origin.code if origin else None


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    if not (code := _code(subject, name)):
        return None
    if not case.observed.runs:
        return Mark.UNCHECKED
    declared = {parent: kind for (parent, child), kind in case.system.boundaries().items() if child == name}
    visits = list(case.visits.get(name, ()))
    strays = [each for each in visits if each.parent not in declared and each.parent != name]
    # Traces draw stages from one to the next to start, and so between those that run side by side.
    strays = [
        each for each in strays if _code(subject, each.parent) and not (each.kind == "stage" and declared)
    ]
    if subject.agent.supervisor:  # traces show a worker's return as a stage
        strays = [visit for visit in strays if visit.kind != "stage"]
    crossed = {each.parent for each in visits}
    chances = {parent: case.presence[parent].threads for parent in declared if parent in case.presence}
    # Where several stages lead into one, traces show only the edge from the last.
    idle = [
        parent for parent in chances if parent not in crossed and not (declared[parent] == "stage" and visits)
    ]
    unused = sorted(parent for parent in idle if chances[parent] >= PATTERN_CROSSINGS)
    if not strays and not unused:
        return Mark.UNCHECKED if idle or not (chances or visits or name in case.presence) else Mark.CLEAR
    parents, said = sorted({each.parent for each in strays}), []
    if strays:
        times = count(len(strays), "time")
        said.append(f"{name} was reached {times} from {listed(parents)}, which the source does not show.")
    if unused:
        times = count(sum(chances[parent] for parent in unused), "chance")
        said.append(f"The source leads to {name} from {listed(unused)}, which never happened in {times}.")
    wired = [code.reached_at.get(parent, code.at) for parent in unused] or [code.at]
    return Problem(
        " ".join(said),
        severity="warning" if strays else None,
        count=len(parents) + len(unused),
        evidence=[*(Evidence(at.file, at.line) for at in wired), *(each.place for each in strays[:3])],
        others=[*parents, *unused],
    )


RULE = Rule(
    summary="A boundary in the source that is never crossed, or one in the traces that the source lacks",
    needs="Python source, and traces in which the parent runs three times",
    severity="note",
    remedy="Check that this source wrote these traces. Remove a boundary that no case needs.",
    scope="any",
    judge=_judge,
)
