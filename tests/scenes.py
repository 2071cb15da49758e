"""Small runs, written call by call, and a way to audit them without a trace file."""

import msgspec

from auditor.changes.collapse import Collapse
from auditor.changes.model import ChangeModel
from auditor.model import Crossing, ModelCall, Run, Thread, ToolCall
from auditor.pricing import Pricer
from auditor.probes import fingerprint
from auditor.replay.baseline import Baseline, Comparer, Saving
from auditor.replay.calibration import Calibration
from auditor.replay.learn.agent_prompts import measure_agent_prompts
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.fits import Fits
from auditor.replay.prepare.run import prepare
from auditor.replay.script import Latency
from auditor.study import Choices, study_of_runs
from auditor.system.effects import Effects
from auditor.system.model import Model, System
from reports.audit.change import ChangeSpec, boundary_name

START_S = 1_800_000_000.0


def model(input_usd, output_usd, **rules):
    return Model(input_usd_per_mtok=input_usd, output_usd_per_mtok=output_usd, **rules)


# Round prices, and a cache that serves any prompt whole.
MODELS = {
    "large": model(10, 100, cache_read_usd_per_mtok=1, min_cache_tokens=0, window_tokens=100_000),
    "small": model(1, 10, cache_read_usd_per_mtok=0.1, min_cache_tokens=0),
    "brief-cache": model(10, 100, cache_read_usd_per_mtok=1, min_cache_tokens=0, cache_lifetime_s=60),
}
SECOND_A_CALL = Fits(latency={None: Latency(base_s=1.0)})


def work(name="read", key=0):
    """Calls with the same key have the same arguments and result."""
    return ToolCall(name, "work", "ok", arguments_print=key or None, result_print=key or None)


def read(path, key=1, **fields):
    """`key` stands for the file's content."""
    return ToolCall(
        "Read", "work", "ok", arguments_print=fingerprint(path), result_print=key, path=path, **fields
    )


def edit(path):
    return ToolCall("Edit", "work", "ok", arguments_print=1, path=path, edits=True)


def ask(name="child"):
    return ToolCall(name, "delegate", "ok")


def call(at_s, input_tokens, output_tokens, *tools, model="large", cached=None, **fields):
    """It takes one second."""
    return ModelCall(
        model=model,
        start_s=START_S + at_s,
        end_s=START_S + at_s + 1,
        input_tokens=input_tokens,
        cache_read_tokens=cached,
        output_tokens=output_tokens,
        tools=list(tools),
        **fields,
    )


def cached(calls):
    """Each prompt is served from the one before."""
    for before, each in zip([None, *calls], calls, strict=False):
        each.cache_read_tokens = before.input_tokens if before else 0
    return calls


def cross(parent, child, threads, asked_at=None, tool_at=0, **fields):
    calls = threads[child].calls
    times = {"start_s": calls[0].start_s, "end_s": calls[-1].end_s}
    return Crossing(parent, threads[child].agent, child, asked_at=asked_at, tool_at=tool_at, **times | fields)


def run(threads, crossings=(), id="run"):
    calls = [each for thread in threads for each in thread.calls]
    wall_s = max(each.end_s for each in calls) - min(each.start_s for each in calls)
    return Run(id, ["trace"], threads, list(crossings), START_S, wall_s)


def worked_example(cache=False, child_model="large"):
    """The run that docs/replay.md replays by hand."""
    lead = [call(0, 2_000, 200, ask()), call(3, 2_500, 100)]
    child = [call(1, 1_240, 50, work(), model=child_model), call(2, 4_290, 300, model=child_model)]
    threads = [
        Thread("lead", cached(lead) if cache else lead),
        Thread("child", cached(child) if cache else child),
    ]
    return run(threads, [cross(0, 1, threads, asked_at=0)])


class Replay:
    def __init__(self, scene, fits=SECOND_A_CALL, **description):
        system = System(models=MODELS, **description)
        self.script = prepare(scene, Engines(Pricer(MODELS), fits), Effects(system))
        self.baseline = Baseline(self.script)
        self.standing = measure_agent_prompts([self.script], fits, system)
        self.calibration = Calibration(system, fits, self.standing)

    def after(self, *changes):
        script = self.script
        for change in changes:
            script = change.apply(script, self.calibration)
        return script

    def saved_by(self, *changes):
        after = self.after(*changes)
        return Saving() if after is self.script else Comparer(self.baseline).saving(self.script, after)

    def threads(self, *edges, **options):
        return self.after(*changes(*edges, **options)).threads

    def saving(self, *edges, **options):
        return self.saved_by(*changes(*edges, **options))


def changes(*edges, models=None, instructions=True, kind=Collapse, **fields):
    """An edge is written as parent>child."""
    collapse = kind.of(tuple(edge.split(">")) for edge in edges)
    swaps = [ChangeModel((agent,), model) for agent, model in (models or {}).items()]
    return [msgspec.structs.replace(collapse, adds_instructions=instructions, **fields), *swaps]


def study(runs, **description):
    system = System(models=MODELS, sources=["system.yaml"] * bool(description), **description)
    return study_of_runs(runs, system)


def asking(collapse=None, models=None, changes=(), **settings):
    """The choices that the flags would give. `collapse` is a set of edges."""
    specs = (
        [ChangeSpec("collapse", tuple(boundary_name(*edge) for edge in sorted(collapse)))] if collapse else []
    )
    specs += [ChangeSpec("model", (agent,), model) for agent, model in (models or {}).items()]
    return Choices((*specs, *map(ChangeSpec.parse, changes)), collapse is None, **settings)


def fan_out(children, id="run", lead_tokens=2_000, **call_options):
    """A lead that starts its children together. Each is a name, its tool, and the tokens that it reads."""
    lead = [
        call(0, 2_000, 20, work("look")),
        call(1, lead_tokens, 2_000 * len(children), *(ask(name) for name, _, _ in children)),
    ]
    threads = [Thread("lead", [*lead, call(4, lead_tokens + 7_000 * len(children), 100)])]
    for name, tool, read_tokens in children:
        calls = [
            call(2, 2_140, 50, work(tool), **call_options),
            call(3, 2_140 + read_tokens, 5_000, **call_options),
        ]
        threads.append(Thread(name, calls))
    return run(threads, [cross(0, n + 1, threads, 1, n) for n in range(len(children))], id)
