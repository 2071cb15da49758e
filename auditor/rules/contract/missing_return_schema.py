from auditor.rules.returns import required_fields, states_its_limits
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject
from reports.audit.findings import Shared


def _judge(subject: Subject) -> Judgement:
    name, schema = subject.name, subject.agent.returns
    if subject.case.kept[name] == {"handoff"}:
        return None  # it answers the user, and returns nothing
    if not schema:
        return Problem(f"The description gives {name} no return schema.", undeclared="returns")
    if not required_fields(schema):
        return Problem(
            f"The return schema of {name} requires no field, so an empty result passes.",
            keys=("returns",),
            shared=Shared("An empty result passes the return schemas of these agents"),
        )
    if not states_its_limits(schema):
        return Problem(
            f"The return schema of {name} has no confidence or coverage field, "
            "so finding nothing looks the same as not looking.",
            severity="note",
            remedy="Add a required field that says how sure the result is, or how much was examined.",
            keys=("returns",),
            shared=Shared(
                "No field says how sure a result is, or how much was examined, in the return schemas of"
            ),
        )
    return Mark.CLEAR


RULE = Rule(
    summary="A result with no type, no required fields, or no word on confidence or coverage",
    needs="a confirmed YAML description of a subagent that stays",
    severity="warning",
    remedy="Declare returns with required fields, one for confidence or coverage, and validate it in code.",
    scope="contract",
    judge=_judge,
)
