import re

from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject

# "Are the tests and docs complete?" is one decision. A second needs a verb or a question word of its own.
_SECOND_QUESTION = re.compile(
    r"\?\s+\w.*\?|(?:\band|;)[\s,]+(?:also\s+|then\s+|if so,?\s+)?"
    r"(?:(?:is|are|was|does|do|did|can|could|should|will|would|has|have)\s+"
    r"(?:it|they|we|i|the|this|that|these|there|its|any|a|an)"
    r"|what|which|who|how|why|when|where|whether)\b",
    re.IGNORECASE | re.DOTALL,
)
# "Parse the diff and decide whether to merge it". Many verbs are nouns too, so an object must follow.
_SECOND_COMMAND = re.compile(
    r"(?:\band|\bthen|[;.])[\s,]+(?:also\s+|then\s+)?(?:decide|determine|summari[sz]e|"
    r"(?:analy[sz]e|answer|apply|approve|assess|assign|build|check|choose|classify|compare|compute|create|"
    r"delete|deploy|draft|estimate|evaluate|explain|extract|file|find|fix|flag|generate|identify|judge|label|"
    r"list|merge|notify|open|parse|pick|post|propose|publish|rank|rate|recommend|reject|report|review|"
    r"rewrite|route|run|say|score|send|suggest|tell|test|translate|update|validate|verify|write)\s+"
    r"(?:the|a|an|it|its|them|their|this|these|those|each|every|any|all|one|whether|if|what|which|who|how|why))\b",
    re.IGNORECASE,
)
# After these words, two verbs belong to one question: "Decide whether to rebase and merge the branch".
_ASKS = re.compile(
    r"^\W*(?:is|are|was|does|do|did|can|could|should|will|would|has|have|what|which|who|how|why|when|where)\b"
    r"|\b(?:whether|if|that|which|to)\b[^,;.]*$",
    re.IGNORECASE,
)


def _has_two_commands(question: str) -> bool:
    return any(not _ASKS.search(question[: match.start()]) for match in _SECOND_COMMAND.finditer(question))


def _judge(subject: Subject) -> Judgement:
    question = subject.agent.question
    if not question:
        return Mark.UNCHECKED
    if _SECOND_QUESTION.search(question) or _has_two_commands(question):
        message = f"The question of {subject.name} seems to hold two decisions: {question.strip()}"
        return Problem(message, keys=("question",))
    return Mark.CLEAR


RULE = Rule(
    summary="One question that holds two decisions",
    needs="the question of a subagent that stays",
    severity="note",
    remedy="Keep one decision, and give the other to the parent, to code, or a field of its own.",
    scope="contract",
    judge=_judge,
)
