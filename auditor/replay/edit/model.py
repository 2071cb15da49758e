"""Running a thread on another model."""

from msgspec.structs import replace

from auditor.replay.caching import on_another_model
from auditor.replay.learn.engines import Engines
from auditor.replay.script import Engine, Step, ThreadScript


def on_model(thread: ThreadScript, model: str, engines: Engines) -> ThreadScript:
    """Token counts are kept, although another tokenizer would count differently."""
    if not thread.steps:
        return thread
    swapped: dict[int, Engine] = {}  # by the id of the old engine
    steps = []
    for step in thread.steps:
        if id(step.engine) not in swapped:
            swapped[id(step.engine)] = _engine(step, model, engines)
        steps.append(replace(step, engine=swapped[id(step.engine)]))
    cache = on_another_model(thread.cache, thread.steps[0], steps[0])
    return replace(thread, steps=steps, cache=cache, windowed=thread.sized)


def _engine(step: Step, model: str, engines: Engines) -> Engine:
    call = step.call
    engine = engines.get(model, call.provider, call.start_s or call.end_s, call.price_tier)
    if engine.rates is None or not engines.pricer.same_family(model, call.model):
        engine = engines.get(model, None, call.start_s or call.end_s)
    return engine if model in engines.fits.latency else replace(engine, latency=step.engine.latency)
