from auditor.model import Thread
from auditor.rules.observation import Tally
from auditor.rules.paths import resolved
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from auditor.system.harness import MAIN
from reports.numbers import count

_REFUSED, _MADE = "refused by the harness", "carried out"
_HABIT, _HABIT_SHARE = 3, 0.1  # the fewest threads and share of edits that make refusals a pattern
_BRIEF_CHARS = 2_000  # a longer first message may contain the file


def _watch(scene: Scene, tallies: Tallies) -> None:
    for index, thread in scene.threads.items():
        if any(tool.edits for tool in scene.work[index]):
            _follow(scene, thread, tallies[thread.agent], not _starts_blank(scene, index))


def _starts_blank(scene: Scene, index: int) -> bool:
    """Whether thread `index` starts with only a short task message, so it knows no file that it has not read.

    Otherwise an earlier conversation, an attachment or code may have shown it any file.
    """
    thread, crossing = scene.threads[index], scene.into.get(index)
    if thread.loose_tools or (thread.opening_chars or 0) > _BRIEF_CHARS:
        return False
    return crossing.kind == "call" if crossing else thread.agent != MAIN


def _follow(scene: Scene, thread: Thread, tally: Tally, unseen_reads: bool) -> None:
    """Count in `tally` the thread's file edits, and as faults those of files that it had not read.

    `unseen_reads` says that it may know files without a logged read, so a successful edit cannot be judged.
    """
    workdir = scene.run.workdir
    known: set[str] = set()
    before = tally.count
    for call in thread.calls:
        for tool in call.tools:
            if not (tool.edits and tool.path):
                continue
            unread = resolved(tool.path, workdir) not in known
            made = unread and tool.outcome == "ok"
            if made and unseen_reads:
                tally.blind += 1
                continue
            tally.checked += 1
            if made or (unread and tool.refused_unread):
                tally.hit(_MADE if made else _REFUSED, scene.place(tool), size=tally.count == before)
        # The model sees these results only in its next call, so a read beside an edit is too late.
        for tool in call.tools:
            if tool.outcome == "ok" and tool.path:
                known.add(resolved(tool.path, workdir))
            elif not unseen_reads and tool.outcome == "ok":  # a shell can show any file
                unseen_reads = (
                    tool.arguments_chars is None or "execute" in scene.effects.of(tool.name).effects
                )


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    message = (
        f"{subject.name} had not read the file in {tally.count:,} of {count(tally.checked, 'edit')}: "
        f"{commonest(tally.hits)}."
    )
    if _MADE in tally.hits:
        return Problem(message)
    # The harness's refusal does no harm, so only a repeated pattern is worth reporting.
    if tally.size < _HABIT or tally.count < _HABIT_SHARE * tally.checked:
        return Mark.CLEAR
    return Problem(message, "note", "Tell it to read a file before editing: each refusal costs a turn.")


RULE = Rule(
    summary="An existing file edited with no finished read before",
    needs="traces that show file edits with their paths, and what the agent had read",
    severity="warning",
    remedy="Have the edit tool refuse a file that this agent has not read.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
