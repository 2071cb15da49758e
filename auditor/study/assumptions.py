"""How a saving moves under other assumptions, and what causes it. Both come from the sample."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from auditor.remedies.repeated_reads import without_repeats
from auditor.replay.baseline import Baseline, Saving
from auditor.replay.caching import with_ideal_cache
from auditor.replay.change import Change
from auditor.replay.differences import Parts, add_causes
from auditor.study.stage import Stage
from auditor.study.tally import Tally

SAME_STEPS = "same steps"


class Explanation(Struct):
    same_steps: Tally = field(default_factory=Tally)  # of the runs looked at
    shifts: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))  # from the headline
    parts: Parts = field(default_factory=Parts)
    has_idle_runs: bool = False  # they are looked at only where their model changes


def explain(stage: Stage, change: Change) -> Explanation:
    found, kit = Explanation(has_idle_runs=bool(change.models)), stage.kit
    for baseline, weight in stage.sample:
        if not change.alters_steps_of(baseline):
            continue
        script = baseline.script
        threads = change.apply(script.threads, script.crossings, kit.engines)
        headline = baseline.saving(baseline.bills_of(threads))
        found.same_steps.add(headline, weight)
        if headline.cost_usd is not None:
            parts = Parts()
            add_causes(parts, script, threads)
            found.parts.add(parts, weight)
        if headline.overflows:
            # Compaction trims the context, which makes an overflow look cheap.
            unbounded = [
                thread if thread is None or thread is old else replace(thread, windowed=False)
                for thread, old in zip(threads, script.threads, strict=True)
            ]
            saving = baseline.saving(baseline.bills_of(unbounded))
            found.shifts["the window is large enough"].add(saving.beyond(headline), weight)
        for name, saving in _otherwise(baseline, change, stage):
            found.shifts[name].add(saving.beyond(headline), weight)
    return found


def _otherwise(baseline: Baseline, change: Change, stage: Stage) -> Iterator[tuple[str, Saving]]:
    script, kit, engines = baseline.script, stage.kit, stage.kit.engines
    inlined = [crossing for crossing in script.crossings if crossing.edge in change.edges]
    if any(crossing.returns for crossing in inlined):
        yield "the answer is not written at all", change.saving(baseline, engines, "answer not written")
        yield "the parent needs one more call", change.saving(baseline, engines, "call made")
    guests = {crossing.child for crossing in inlined}
    merged = guests | {crossing.logged.parent for crossing in inlined}
    if inlined and (
        held := [
            repeat
            for repeat in stage.repeats(baseline)
            if repeat.thread in guests and (repeat.held_by_parent or repeat.first_thread in merged)
        ]
    ):
        threads = change.apply(without_repeats(script.threads, held, kit.fits), script.crossings, engines)
        yield "repeated reads are dropped", baseline.saving(baseline.bills_of(threads))
    if any(kit.standing.is_unseen(crossing.edge[1]) for crossing in inlined):
        yield (
            "the parent has the child's instructions already",
            replace(change, added_tokens={}).saving(baseline, engines),
        )
    if any(thread and thread.sized and not thread.cache.reported for thread in script.threads):
        yield "caching is ideal", change.saving(Baseline(with_ideal_cache(script)), engines)
