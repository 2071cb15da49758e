"""Break a run's wall time down by cause, along the critical path."""

from collections import defaultdict
from itertools import groupby
from operator import attrgetter

from auditor.replay.baseline import Baseline
from auditor.replay.script import CrossingScript, ThreadScript, ToolUse

Key = tuple[str, str, str]  # a cause, an agent and a tool
Times = defaultdict[Key, float]


def add_times(times: Times, baseline: Baseline) -> None:
    """Add the run's wall time to `times`, keyed by (cause, agent, tool or ""). The amounts sum to that time.

    The causes are `model_calls`, `tools` and `other`. A child's time is weighted by the share of it that its
    parent had to wait for. A run without a time adds nothing.
    """
    script, wall_s = baseline.script, baseline.script.run.wall_s
    if wall_s is None:
        return
    run_times: Times = defaultdict(float)
    weights = dict.fromkeys(baseline.roots if script.timed else (), 1.0)
    for index, thread in enumerate(script.threads):  # parents come before their children
        if thread and (weight := weights.get(index)):
            waited_s = baseline.took_s[index] - _add_own(run_times, thread, weight)
            slowest = _slowest_of_each_wave(thread, baseline)
            if waited_s > 0 and (all_s := sum(slowest.values())):
                share = weight * min(1.0, waited_s / all_s)
                weights.update((crossing.child, share) for crossing in slowest if crossing.child is not None)
    explained_s = sum(run_times.values())
    scale = min(1.0, wall_s / explained_s) if explained_s else 0.0
    for key, seconds in run_times.items():
        times[key] += seconds * scale
    times["other", script.agent_of(0), ""] += wall_s - explained_s * scale


def _add_own(times: Times, thread: ThreadScript, weight: float) -> float:
    """Add the thread's own model and tool time to `times`, times `weight`. Return the unweighted total."""
    calls_s = tools_s = 0.0
    for step in thread.steps:
        calls_s += step.duration_s
        if after_s := step.tools_s + step.after_s:
            tools_s += after_s
            if uses := step.uses:
                slowest = max(uses, key=_took_s) if len(uses) > 1 else uses[0]
                times["tools", thread.agent, slowest.logged.name] += after_s * weight
            else:
                times["other", thread.agent, ""] += after_s * weight
    times["model_calls", thread.agent, ""] += calls_s * weight
    return calls_s + tools_s


def _took_s(use: ToolUse) -> float:
    tool = use.logged
    return tool.end_s - tool.start_s if tool.start_s and tool.end_s else 0.0


def _slowest_of_each_wave(thread: ThreadScript, baseline: Baseline) -> dict[CrossingScript, float]:
    """Map the slowest crossing of each group that the thread runs concurrently to its duration."""

    def took_s(crossing: CrossingScript) -> float:
        child_s = 0.0 if crossing.child is None else baseline.took_s[crossing.child]
        return max(0.0, crossing.overhead_s + child_s)

    rounds = [thread.opening, *(step.starts for step in thread.steps if step.starts)]
    slowest = (
        max(wave, key=took_s) for crossings in rounds for _, wave in groupby(crossings, attrgetter("wave"))
    )
    return {crossing: took_s(crossing) for crossing in slowest}
