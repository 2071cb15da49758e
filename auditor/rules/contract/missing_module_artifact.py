from pathlib import Path

from auditor.files.text import decode_head
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from gates.words import listed
from reports.audit.findings import Evidence

_ARTIFACTS = ("CONTRACT.md", "AGENT.md", "INVARIANTS.md", "DECISIONS.md", "FAILURES.md", "tests/")


def _judge(subject: Subject) -> Judgement:
    name, module, origin = subject.name, subject.agent.module, subject.agent.origin
    try:
        # An uploaded description has no folder around it.
        if not module or origin is None or not Path(origin.file).is_file():
            return Mark.UNCHECKED
        folder = Path(origin.file).parent / module
        if not folder.is_dir():
            return Problem(
                f"The module folder of {name}, {module}, does not exist.",
                count=len(_ARTIFACTS),
                keys=("module",),
            )
        faults = {artifact: fault for artifact in _ARTIFACTS if (fault := _fault(folder, artifact))}
    except (OSError, ValueError):
        return Mark.UNCHECKED
    if not faults:
        return Mark.CLEAR
    told = [f"{artifact} is {fault}" for artifact, fault in faults.items()]
    return Problem(
        f"In {module}, the module of {name}, {listed(told, most=len(told))}.",
        count=len(faults),
        evidence=[Evidence(str(folder / artifact)) for artifact in faults],
    )


def _fault(folder: Path, artifact: str) -> str | None:
    """Return "missing" or "empty" for `artifact` in an agent's own folder, or `None` if it has text.

    `artifact` is a required file, such as `CONTRACT.md`, or a folder if it ends in a slash.
    """
    path = folder / artifact
    if artifact.endswith("/"):
        if not path.is_dir():
            return "missing"
        files = (entry for entry in path.rglob("*") if entry.is_file() and "__pycache__" not in entry.parts)
        return None if any(map(_has_text, files)) else "empty"
    if not path.is_file():
        return "missing"
    return None if _has_text(path) else "empty"


def _has_text(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(decode_head(file.read(4096)).strip())


RULE = Rule(
    summary="A module folder that lacks one of its five documents or its tests, or has an empty one",
    needs="the module folder of a subagent that stays, beside its description on disk",
    severity="warning",
    remedy="Write what is missing, so that the agent can be changed from its own folder alone.",
    scope="contract",
    judge=_judge,
)
