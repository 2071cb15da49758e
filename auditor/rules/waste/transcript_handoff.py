from auditor.evidence.waste import CHARS_PER_TOKEN, Waste
from auditor.model import Crossing, Thread
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from reports import numbers
from reports.numbers import count

_MIN_TOKENS = 1_000  # a shorter conversation is no longer than a good brief


def _watch(scene: Scene, tallies: Tallies) -> None:
    for crossing in scene.crossings:
        tally, child = tallies[crossing.agent], scene.child(crossing)
        tokens = _conversation_tokens(crossing, scene.parent(crossing), child)
        tally.blind += tokens is None
        tally.checked += tokens is not None
        if tokens and tokens >= _MIN_TOKENS:
            waste = None
            if child and child.calls and crossing.child is not None:
                waste = Waste(opening_tokens=((crossing.child, tokens),))
            tally.hit(scene.parent(crossing).agent, scene.place(crossing), waste, size=tokens)


def _conversation_tokens(crossing: Crossing, parent: Thread, child: Thread | None) -> int | None:
    """Estimate how many tokens of the parent's conversation the child started with.

    Return `None` if the trace lacks the child's task message or, for a handoff, either side's token counts.
    """
    brief = crossing.brief
    if brief and brief.pasted_replies >= 2:
        return brief.chars // CHARS_PER_TOKEN
    if crossing.kind in ("call", "stage"):
        return 0 if brief else None
    if not (child and child.calls and parent.calls):
        return None
    leaving = parent.calls[-1 if crossing.asked_at is None else crossing.asked_at]
    first, last, inherited = parent.calls[0].input_tokens, leaving.input_tokens, child.calls[0].input_tokens
    if first is None or last is None or inherited is None:
        return None
    history = last - first
    # A long first prompt may be the child's own instructions, unless the trace tells them apart.
    if child.opening_chars is not None:
        return history if child.opening_chars >= history * CHARS_PER_TOKEN / 2 else 0
    return history if inherited >= history + first / 2 else 0


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    size = numbers.tokens(tally.size / tally.count)
    return Problem(
        f"In {tally.count:,} of {count(tally.checked, 'use')}, {subject.name} was handed the "
        f"conversation of {commonest(tally.hits)}: about {size} tokens each time, paid for in every call."
    )


RULE = Rule(
    summary="The conversation crossed the boundary, not an artifact",
    needs="three uses that show their briefs, or token counts on both sides of a handoff",
    severity="warning",
    remedy="Pass a brief or a file with the decisions and facts that it needs, and filter the history out.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
