"""The third pass: one change, replayed on every run."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from msgspec import Struct, field

from auditor.replay.baseline import Baseline, Ledger
from auditor.replay.change import Change
from auditor.study.stage import Kit, Stage
from auditor.study.tally import Tally
from auditor.workers import Workers


class Joint(Struct):
    tally: Tally = field(default_factory=Tally)
    ledgers: dict[str, Ledger] = field(default_factory=lambda: defaultdict(Ledger))  # by agent, after
    walls_s: list[float | None] = []  # by run, after
    overflows: list[bool] = []  # by run


def replay_jointly(stage: Stage, change: Change, workers: Workers | None) -> Joint:
    joint = Joint()
    for batch in stage.over_all(partial(_replay_batch, change), workers, "Replaying the plan"):
        joint.tally.merge(batch.tally)
        for agent, ledger in batch.ledgers.items():
            joint.ledgers[agent].add(ledger)
        joint.walls_s += batch.walls_s
        joint.overflows += batch.overflows
    return joint


def _replay_batch(change: Change, kit: Kit, baselines: Iterable[Baseline]) -> Joint:
    joint = Joint()
    for baseline in baselines:
        threads = change.apply(baseline.script.threads, baseline.script.crossings, kit.engines)
        bills = baseline.bills_of(threads)
        saving = baseline.saving(bills)
        joint.tally.add(saving, idle=change.is_idle_in(baseline))
        for thread, bill in zip(threads, bills, strict=True):
            if thread is not None and bill is not None:
                joint.ledgers[thread.agent].add(bill)
        wall_s = baseline.script.run.wall_s
        joint.walls_s.append(None if wall_s is None else wall_s - (saving.wall_s or 0.0))
        joint.overflows.append(saving.overflows)
    return joint
