from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject


def _judge(subject: Subject) -> Judgement:
    name, agent, case = subject.name, subject.agent, subject.case
    is_stage = any(kind == "stage" and name in edge for edge, kind in case.kept_edges.items())
    if not is_stage and not (name in case.kept and agent.artifact):
        return None
    if not case.has_contract(name):
        return Mark.UNCHECKED
    if not agent.artifact:
        return Problem(
            f"The description gives {name} no durable artifact to restart from.", undeclared="artifact"
        )
    if not agent.acceptance:
        return Problem(
            f"The description gives no check of {agent.artifact}, the artifact of {name}.",
            keys=("artifact",),
            undeclared="acceptance",
        )
    return Mark.CLEAR


RULE = Rule(
    summary="A stage with no durable artifact, or no mechanical check of it",
    needs="a confirmed YAML description of a stage that stays, or of a subagent with an artifact",
    severity="warning",
    remedy="Have it write an artifact, check that with a script before going on, and declare both.",
    scope="any",
    judge=_judge,
)
