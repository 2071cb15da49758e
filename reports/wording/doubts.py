"""The sentences for figures that failed a sanity check, and for large costs that no step addresses."""

from collections.abc import Iterable
from pathlib import PurePath

from reports.audit.document import AuditFacts
from reports.audit.doubts import Doubt, Figure, OpenCause, Subject
from reports.audit.findings import Evidence
from reports.numbers import count, percent, seconds, tokens, usd
from reports.wording.common import capital

_OF_AUDIT = {"cost": "the bill", "causes": "the split of the bill by cause", "time": "the runs' time"}
_OF_SAVING = {"cost": "the saving", "time": "the time saved", "overflow_runs": "the count of overflows"}
_CATCH_ALL = {
    "harness_work": "calls by {agent} outside any agent's conversation, which we cannot split by cause",
    "input_not_shown": "input of {agent} that is logged only as a sum",
}
_CAUSES = {
    "cache_broken": "cache misses",
    "cache_expired": "expired caches",
    "first_prompt": "first prompts",
    "tool_results": "tool results",
    "own_output": "earlier output that is sent again",
    "messages": "later messages",
    "reports": "subagents' reports",
    "summaries": "summaries of long contexts",
    "output": "what the models write",
}
# By reason: what the traces show, and what to look at.
_REASONS = {
    "model_changed": ("comes right after a change of model", "Keep one model for a whole conversation"),
    "tools_changed": (
        "comes right after the set of tools changed",
        "Load the usual tools at the start of a conversation",
    ),
    "history_rewritten": (
        "comes where the prompt shrank, so earlier messages were edited or dropped",
        "Look at what trims the history, and trim less often",
    ),
    "long_gap": (
        "comes after a gap, typically of {wait}",
        "Look at how long the provider keeps its cache",
    ),
    "new_message": (
        "comes with a person's new message",
        "Look for what changes between turns: a setting, the tools, a date or a memory file",
    ),
    "prefix_changes": (
        "comes in mid-task, where typically only the first {tokens} tokens were still cached",
        "Compare two successive requests for text that changes after that point",
    ),
    "nothing_cached": (
        "comes in mid-task, with nothing read from the cache",
        "Look for a changing start of the prompt, or a gateway that spreads requests over servers",
    ),
    "waited_for_person": (
        "follows a wait for a person, typically of {wait}",
        "After a long break, compact or start a new session",
    ),
    "waited_for_subagent": (
        "follows a wait for a subagent, typically of {wait}",
        "Look at a longer cache lifetime, or shorter tasks",
    ),
    "waited_for_tool": (
        "follows a slow tool, typically of {wait}",
        "Look at a longer cache lifetime, or a faster tool",
    ),
    "tool": ("comes from {name}", "Look at whether it returns more than the agent needs"),
    "prompt_part": ("is {part}", "Look at whether every call needs all of it"),
    "reasoning": ("is reasoning", "Try a lower reasoning effort for {agent}"),
}
_LOOK_AT_AGENT = {
    "first_prompt": "Look at its instructions, tool definitions and task, and at whether they are cached",
    "own_output": "Look at whether its long conversations could be split",
    "messages": "Look at what people, hooks or code add to its conversation",
    "reports": "Ask its subagents for shorter reports",
    "summaries": "Look at what fills its context between compactions",
    "output": "Look at how much it is asked to write",
}


def doubts_about(
    audit: AuditFacts, subject: Subject, key: str | None = None, figure: Figure | None = None
) -> list[Doubt]:
    """Return the failed sanity checks on one part of the audit, such as the boundary `lead:docs`.

    `subject` is the kind of part. `key` names the boundary or the change, and is `None` for the audit, plan
    or roadmap. With `figure`, such as "cost", only the checks on that figure are returned.
    """
    return [
        doubt
        for doubt in audit.doubts
        if (doubt.subject, doubt.key) == (subject, key) and figure in (None, doubt.figure)
    ]


def is_withheld(audit: AuditFacts, subject: Subject, key: str | None = None, figure: Figure = "cost") -> bool:
    """Whether a subject's `figure` failed a sanity check that forbids reports to show it.

    If the bill's cost is withheld, so is the cost of every other subject.
    """
    doubts = doubts_about(audit, subject, key, figure)
    if figure == "cost":
        doubts += doubts_about(audit, "audit", figure="cost")
    return any(doubt.withheld for doubt in doubts)


def doubt_sentence(doubt: Doubt) -> str:
    """Say which figure is withheld or in doubt, why, and where to look."""
    figure = (_OF_AUDIT if doubt.subject == "audit" else _OF_SAVING)[doubt.figure]
    verdict = "is withheld" if doubt.withheld else "is in doubt"
    return f"{capital(figure)} {verdict}: {_reason(doubt)}{_at(doubt.place)}."


def doubt_sentences(doubts: Iterable[Doubt]) -> list[str]:
    """Return a sentence for each failed check, withheld figures first. A shared reason is given once."""
    found: dict[tuple[str, str | None, str | None], Doubt] = {}
    for doubt in sorted(doubts, key=lambda doubt: not doubt.withheld):
        found.setdefault((doubt.code, doubt.agent, doubt.name), doubt)
    return [doubt_sentence(doubt) for doubt in found.values()]


def on_page_one(audit: AuditFacts, most: int = 3) -> list[str]:
    """Return at most `most` sentences on the failed sanity checks that concern the report's summary page.

    Checks on `audit.actions`, the changes priced one by one, are left out. So are checks on the plan, unless
    the user gave it.
    """
    is_given = audit.plan.search == "given"
    found = doubt_sentences(
        doubt for doubt in audit.doubts if doubt.subject != "action" and (is_given or doubt.subject != "plan")
    )
    return (
        found
        if len(found) <= most
        else [*found[: most - 1], f"The appendix has {len(found) - most + 1} more doubts."]
    )


def _reason(doubt: Doubt) -> str:
    found, limit, agent = doubt.found, doubt.limit, doubt.agent
    match doubt.code:
        case "changes_other_runs":
            return (
                f"collapsing {agent} would add {tokens(found)} tokens to calls in runs that never use it; "
                "that is too much for instructions, so its first prompt may hold history or documents"
            )
        case "count_not_caused":
            return f"{count(round(found), 'run')} would overflow, but the change is about only {limit:,.0f}"
        case "time_not_worked":
            return f"for {seconds(found)} no model call or tool was running, longest before a call by {agent}"
        case "time_beyond_work":
            return f"the collapse would add {seconds(found)}, which is over twice what all the work took"
        case "mostly_estimated":
            return f"{percent(found)} of it is our estimate for token counts that the logs lack"
        case "catch_all_cause":
            return f"{percent(found)} is {_CATCH_ALL.get(doubt.name or '', '{agent}').format(agent=agent)}"
        case "counts_disagree":
            return f"in {percent(found)} of the calls, the token counts contradict the call's own total"
        case "beyond_window":
            return (
                f"{percent(found)} of the input is in calls that are too large for the window of "
                f"{doubt.name}, so the counts may be sums, unless its window is larger than listed"
            )
        case "within_error":
            return (
                f"it depends on the cache for {agent}, and its {usd(found)} over these runs is less than our "
                f"error of {usd(limit)} in predicting them"
            )


def open_cause_sentences(audit: AuditFacts, most: int = 2) -> list[str]:
    """Explain the `most` largest causes of cost that no roadmap step addresses.

    Cache misses come first, since they buy nothing.
    """
    causes = sorted(audit.open_causes, key=lambda cause: not cause.cause.startswith("cache_"))
    return [open_cause_sentence(cause) for cause in causes[:most]]


def open_cause_sentence(cause: OpenCause) -> str:
    shown, advice = _REASONS.get(cause.reason) or ("belongs to {agent}", _LOOK_AT_AGENT.get(cause.cause, ""))
    facts = {
        "agent": cause.agent,
        "name": cause.name,
        "part": _prompt_part(cause),
        "tokens": tokens(cause.tokens),
        "wait": seconds(cause.wait_s),
    }
    share = "All" if cause.reason_share > 0.995 else percent(cause.reason_share)
    what = _CAUSES.get(cause.cause, cause.cause)
    text = (
        f"No step addresses {what}, {percent(cause.cost_share)} of the bill. "
        f"{share} of that {shown.format_map(facts)}{_at(cause.place)}."
    )
    return f"{text} {advice.format_map(facts)}." if advice else text


def _prompt_part(cause: OpenCause) -> str:
    return {
        "tool": f"the definition of {cause.name}",
        "memory": f"the memory file {cause.name}",
        "listing": f"the list of {cause.name}",
    }.get(cause.kind or "", "instructions")


def _at(place: Evidence | None) -> str:
    if place is None or not place.file:
        return ""
    name = PurePath(place.file).name  # the JSON has the whole path
    return f" (see {name}:{place.line})" if place.line else f" (see {name})"
