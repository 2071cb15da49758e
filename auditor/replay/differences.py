"""Explain why a change saves or costs money, by comparing each request with its logged original."""

from msgspec import Struct
from msgspec.structs import replace

from auditor.replay.requests import Request, requests
from auditor.replay.script import CrossingScript, Script, ThreadScript


class SavingCauses(Struct, gc=False):
    """A saving in dollars, split by cause. Whatever these leave unexplained is due to the cache."""

    brief_not_written: float = 0.0  # the output that parents no longer spend on briefs
    startup_prompt: float = 0.0  # inlined children's first prompts, less the instructions that parents gain
    calls_removed: float = 0.0  # the model calls that are no longer made, less those that are added
    context_carried: float = 0.0  # the effect of longer prompts and of added compactions; usually negative
    model_price: float = 0.0  # the effect of running a call at other rates

    def add(self, other: "SavingCauses", weight: float) -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + weight * getattr(other, name))


def add_causes(parts: SavingCauses, script: Script, changed: Script) -> None:
    """Add to `parts` the dollars that the edited script `changed` saves over the logged `script`."""
    threads = changed.threads
    originals: dict[int, tuple[Request, int]] = {}
    indices = sorted(changed.changed)
    for index in indices:
        if index < len(script.threads) and (thread := script.threads[index]):
            originals.update([(id(request.step.call), (request, index)) for request in requests(thread)])
    inlined = [
        crossing
        for crossing in script.crossings
        if crossing.child is not None and threads[crossing.child] is None
    ]
    startup_tokens = {crossing.child: _startup_tokens(script, crossing) for crossing in inlined}
    for request, _ in originals.values():
        brief_tokens = 0
        for crossing in request.step.starts:
            if crossing.child in startup_tokens:
                brief_tokens += crossing.brief_tokens
        brief_usd = brief_tokens * tier.output_usd if (tier := request.tier()) else 0.0
        parts.brief_not_written += brief_usd
        parts.calls_removed += request.cost_usd() - brief_usd
    for index in indices:
        if thread := threads[index]:
            new_requests = requests(thread)
            for earlier, request in zip([None, *new_requests], new_requests, strict=False):
                if request.step.compacts:
                    parts.context_carried -= request.cost_usd()
                elif request.step.is_new:
                    parts.calls_removed -= request.cost_usd()
                else:
                    old, origin = originals[id(request.step.call)]
                    _compare(parts, old, request, thread, startup_tokens.get(origin, 0), earlier)


def _compare(
    parts: SavingCauses,
    old: Request,
    new: Request,
    thread: ThreadScript,
    dropped_startup_tokens: int,
    earlier: Request | None,
) -> None:
    """Add to `parts` the causes of the difference in cost between a request as logged and after a change.

    `earlier` is the request that precedes `new` in the changed `thread`, if any. `dropped_startup_tokens` is
    the child's own first prompt, which `old` included and which is gone because the child was inlined.
    """
    tier = new.tier()
    missed = _missed_cache(new) or bool(earlier and earlier.step.compacts)
    if tier is None:
        return
    bare_old, bare_new = (
        _without_prefix(old, dropped_startup_tokens),
        _without_prefix(new, thread.added_tokens),
    )
    old_usd = bare_old_usd = old.cost_usd()
    if dropped_startup_tokens or thread.added_tokens:
        bare_old_usd = bare_old.cost_usd(old)
        parts.startup_prompt += old_usd - bare_old_usd - new.cost_usd() + bare_new.cost_usd(new)
    parts.model_price += bare_old_usd - bare_old.cost_usd(new)
    # The call is still made, and may now write answers that other calls wrote.
    parts.calls_removed -= old_usd + (new.output_tokens - old.output_tokens) * tier.output_usd
    fresh_usd = tier.cost_usd(1, 0, 1, round(new.step.share_1h), 0) if new.written_tokens else tier.input_usd
    prompt_usd = tier.cache_read_usd if new.read_tokens or (thread.cache.on and missed) else fresh_usd
    parts.context_carried -= (bare_new.input_tokens - bare_old.input_tokens) * prompt_usd
    if not _missed_cache(old) and not missed:
        # Input that a removed call was the first to send is now first sent, at the full price, by this one.
        fresh = bare_new.input_tokens - bare_new.read_tokens - bare_old.input_tokens + bare_old.read_tokens
        parts.calls_removed -= fresh * (fresh_usd - prompt_usd)


def _without_prefix(request: Request, tokens: int) -> Request:
    """Return the request without its first `tokens`, which come out of cache reads first, then writes."""
    if not tokens:
        return request
    return replace(
        request,
        input_tokens=max(0, request.input_tokens - tokens),
        read_tokens=max(0, request.read_tokens - tokens),
        written_tokens=max(0, request.written_tokens - max(0, tokens - request.read_tokens)),
    )


def _missed_cache(request: Request) -> bool:
    """Whether the request continues a prompt, yet read less than half of that prompt from the cache."""
    step = request.step
    return step.prompt_tokens is None and 2 * request.read_tokens < request.input_tokens - step.grown_tokens


def _startup_tokens(script: Script, crossing: CrossingScript) -> int:
    """Return the tokens in the child's first prompt, less any data that code put there and the parent lacked.

    The result is 0 for a fork or a handoff, whose first prompt is mostly the parent's conversation.
    """
    child = script.threads[crossing.child or 0]
    if child is None or crossing.logged.kind in ("fork", "handoff"):
        return 0  # its first prompt is mostly the parent's conversation
    return max(0, (child.steps[0].prompt_tokens or 0) - crossing.loaded_tokens)
