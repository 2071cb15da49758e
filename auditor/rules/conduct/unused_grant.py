from auditor.rules.grants import unused_grants
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject
from auditor.system.harness import MAIN
from gates.permission import in_words
from gates.words import listed
from reports.audit.change import ChangeSpec
from reports.audit.findings import Shared
from reports.numbers import count


def _judge(subject: Subject) -> Judgement:
    name, case = subject.name, subject.case
    seen = case.presence.get(name)
    if subject.agent.tools is None or seen is None or seen.threads < PATTERN_CROSSINGS:
        return Mark.UNCHECKED
    unused = unused_grants(case, name)
    if any("execute" in case.effects.of(tool).effects for tool in seen.tools):
        # The agent can search with its shell, so nothing is gained by taking a search tool away.
        unused = [tool for tool in unused if case.effects.of(tool).effects != {"read_private"}]
    if not unused:
        return Mark.CLEAR
    uses = count(seen.threads, "use" if name in case.visits else "run")
    message = f"{name} never called {listed(unused)} in {uses}."
    needed = {effect for tool in seen.tools for effect in case.effects.of(tool).effects}
    if spare := {effect for tool in unused for effect in case.effects.of(tool).effects} - needed:
        message += f" Without that grant it would not have {in_words(spare)}."
    # A coding session comes with these tools, and its next task may need any of them.
    stock = name == MAIN and case.in_coding_session(name)
    return Problem(
        message,
        severity="warning" if spare and not stock else None,
        undeclared="denied" if stock else None,
        count=len(unused),
        keys=("tools",),
        change=ChangeSpec("drop-tools", (name,), ",".join(unused)),
        shared=Shared("These agents hold tools that they never called", f"{listed(unused)}, in {uses}"),
    )


RULE = Rule(
    summary="A granted tool that the agent never called",
    needs="a description of the agent's tools, and three uses or runs of it",
    severity="note",
    remedy="Take the tool away, unless it is for a case that these traces do not cover.",
    scope="described",
    judge=_judge,
)
