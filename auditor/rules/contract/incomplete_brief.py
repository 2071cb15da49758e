from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from auditor.system.model import BriefForm
from gates.words import listed


def _judge(subject: Subject) -> Judgement:
    brief = subject.agent.brief or BriefForm()
    parts = {"scope": brief.scope, "out_of_scope": brief.out_of_scope, "output": brief.output}
    missing = [key for key, text in parts.items() if not (text or "").strip()]
    if not missing:
        return Mark.CLEAR
    keys = ["brief"] if missing == list(parts) else [f"brief.{key}" for key in missing]
    return Problem(
        f"In the description, the entry of {subject.name} lacks {listed(keys)}.",
        count=len(missing),
        keys=("brief",),
        undeclared=", ".join(keys),
    )


RULE = Rule(
    summary="No declared scope, limits to the scope, or form of the output",
    needs="a confirmed YAML description of a subagent that stays",
    severity="warning",
    remedy="Fill in the brief's scope, out_of_scope and output, and build each delegation from them.",
    scope="contract",
    judge=_judge,
)
