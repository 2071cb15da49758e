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
    strays = [visit for visit in visits if visit.parent not in declared and visit.parent != name]
    # Traces link each stage to the next one to start, so they also link stages that only run in parallel.
    strays = [
        visit for visit in strays if _code(subject, visit.parent) and not (visit.kind == "stage" and declared)
    ]
    if subject.agent.supervisor:  # traces show a worker's return as a stage
        strays = [visit for visit in strays if visit.kind != "stage"]
    crossed = {visit.parent for visit in visits}
    chances = {parent: case.presence[parent].threads for parent in declared if parent in case.presence}
    # Where several stages lead into one, traces show only the edge from the last.
    idle = [
        parent for parent in chances if parent not in crossed and not (declared[parent] == "stage" and visits)
    ]
    unused = sorted(parent for parent in idle if chances[parent] >= PATTERN_CROSSINGS)
    if not strays and not unused:
        return Mark.UNCHECKED if idle or not (chances or visits or name in case.presence) else Mark.CLEAR
    parents, said = sorted({visit.parent for visit in strays}), []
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
        evidence=[*(Evidence(at.file, at.line) for at in wired), *(visit.place for visit in strays[:3])],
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
