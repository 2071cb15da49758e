"""Count each request once, however many spans describe it. Duplicate spans ("twins") get the kind `other`."""

from auditor.readers.spans.models import may_be_one_model, own_name
from auditor.readers.spans.span import Span, SpanRequest
from auditor.readers.spans.structure.sums import drop_sums
from auditor.readers.spans.structure.tree import NO_PARENT, Tree, fill
from auditor.readers.spans.usage import fuller

_NEIGHBOURS = 32
_MIN_OVERLAP = 0.8
_KEY_STEP_S = 10
_STRUCTURE = ("agent", "candidate", "node", "step", "tool")


def merge_twins(tree: Tree) -> None:
    """Merge the spans in a trace that describe the same request, whether nested or side by side.

    The duplicates stay in `tree`, but get the kind "other", so that each request is counted once.
    """
    _unwrap(tree)
    _unwrap_embeddings(tree)
    requests = [span for span in tree.spans if span.kind == "model" and span.served]
    if len({(span.source, span.name) for span in requests}) > 1:
        _merge_neighbours(tree, requests)
        drop_sums(requests)


def _unwrap(tree: Tree) -> None:
    """Where nested model spans log one request, set `kind` to "other" on the duplicates, so it counts once.

    The outer span is usually the duplicate, since it only wraps the real request.
    """
    # `near` holds the requests just below each span, which the span may merely wrap. Requests under a tool
    # are separate ones, though some frameworks keep the model span open meanwhile. So are requests under a
    # named agent, if the span used a tool to reach that agent.
    near: dict[int, list[Span]] = {}
    beyond_agent: set[int] = set()
    ran_tools: set[int] = set()
    for index, span, parent in tree.upwards():
        inner = near.pop(index, None)
        if span.kind == "tool":
            ran_tools.add(parent)
            continue
        if span.kind == "model":
            is_request = index not in beyond_agent or (span.usage and (index in ran_tools or _asked(span)))
            if inner or not (is_request or _is_its_agents_loop(tree, index)):
                inner = _give_way(span, inner or [])
            else:
                inner = [span]
                if span.usage and not is_request:
                    span.usage.summed = True
        if index in beyond_agent or (inner and span.kind in ("agent", "candidate") and span.name):
            beyond_agent.add(parent)
        if inner and not (span.kind in ("agent", "candidate") and span.name):
            found = near.setdefault(parent, inner)
            if found is not inner:
                shorter, near[parent] = sorted((found, inner), key=len)
                near[parent] += shorter


def _unwrap_embeddings(tree: Tree) -> None:
    """Of nested embedding spans, count only the innermost that have token usage, or else the outermost.

    The rest get the kind "other".
    """
    counted_below: set[int] = set()
    for index, span, parent in tree.upwards() if any(s.kind == "embedding" for s in tree.spans) else ():
        is_inner = parent != NO_PARENT and tree.spans[parent].kind in ("embedding", "cached")
        if index in counted_below or (span.kind == "embedding" and span.usage):
            counted_below.add(parent)
        if span.kind == "embedding" and (index in counted_below or (is_inner and not span.usage)):
            span.kind = "other"


def _is_its_agents_loop(tree: Tree, index: int) -> bool:
    """Whether the model span at `index` stands for all the requests of the agent that is its parent.

    It does if its input count is not just the sum of the model spans inside it, which are then a child
    agent's.
    """
    span, parent = tree.spans[index], tree.parents[index]
    if span.usage is None or parent == NO_PARENT or tree.spans[parent].kind != "agent":
        return False
    end = next((at for at in range(index + 1, len(tree.spans)) if tree.parents[at] < index), None)
    below = [inner.usage for inner in tree.spans[index + 1 : end] if inner.kind == "model"]
    return span.usage.input_tokens != sum(usage.input_tokens or 0 for usage in below if usage)


def _asked(span: Span) -> bool:
    return bool(span.request and span.request.reply and span.request.reply.asked)


def _give_way(outer: Span, inner: list[Span]) -> list[Span]:
    """Choose whether the model span `outer` or the model spans inside it count, and return those that do.

    The inner spans count, unless only `outer` has token counts. A single inner request counts even then, and
    takes the outer span's counts. The spans that lose get the kind "other".
    """
    served = [span for span in inner[:_NEIGHBOURS] if span.served]
    if outer.usage and inner and len(served) != 1 and not any(span.usage for span in served):
        for span in inner:  # only the outer span has counts
            span.kind = "other" if span.served else span.kind
        outer.usage.summed |= any(
            one.finish <= other.begin for one in served for other in served if one is not other
        )
        return [outer]
    outer.kind = "other"
    if len(served) == 1:
        _absorb(served[0], outer)
    for span in inner:
        if span.request and outer.request and span.request.model is None:
            span.request.model, span.request.provider = outer.request.model, outer.request.provider
    return inner


def _absorb(kept: Span, twin: Span) -> None:
    """Merge `twin`, a second span of the same request, into `kept`, which takes the details that it lacks.

    `twin` gets the kind "other", so that it no longer counts as a request.
    """
    twin.kind = "other"
    if kept.request and twin.request:
        mine, theirs = kept.request.usage, twin.request.usage
        if mine is None or theirs is None or _could_be_one(kept.request, twin.request):
            kept.request.usage = fuller(mine, theirs)
        prompts = kept.request.prompt, twin.request.prompt
        if prompts[0] and prompts[1] and len(prompts[1].standing.blocks) > len(prompts[0].standing.blocks):
            kept.request.prompt = prompts[1]
        if not own_name(kept.request.model) and own_name(twin.request.model):
            kept.request.model = twin.request.model
        fill(kept.request, twin.request)


def _could_be_one(one: SpanRequest, other: SpanRequest) -> bool:
    """Whether two requests have the same counts, allowing for omitted cache or reasoning tokens."""
    if not one.usage or not other.usage:
        return False
    inputs, outputs = [], []
    for usage in (one.usage, other.usage):
        given, written = usage.input_tokens or 0, usage.output_tokens or 0
        unwritten = given - usage.cache_write_tokens
        inputs.append({given, unwritten, unwritten - (usage.cache_read_tokens or 0)})
        outputs.append({written, written - usage.reasoning_tokens})
    return bool(inputs[0] & inputs[1] and outputs[0] & outputs[1])


def _are_twins(one: Span, other: Span) -> bool:
    """Whether two spans are the same request, logged by two instrumentations.

    Spans with the same instrumentation and name never are, since they may be parallel requests.
    """
    if (one.source, one.name) == (other.source, other.name) or not one.request or not other.request:
        return False
    shared_s = min(one.finish, other.finish) - max(one.begin, other.begin)
    if shared_s <= 0 or shared_s < _MIN_OVERLAP * min(one.finish - one.begin, other.finish - other.begin):
        return False
    mine, theirs = one.request, other.request
    # A framework may make up an id of its own, but it will not look like the provider's.
    if mine.response_id and theirs.response_id and mine.response_id[:4] == theirs.response_id[:4]:
        # A gateway may give one id to every response.
        return _same_id(one, other) and (not (mine.usage and theirs.usage) or _could_be_one(mine, theirs))
    if not may_be_one_model(mine.model, theirs.model):
        return False
    if mine.usage and theirs.usage:
        return _could_be_one(mine, theirs)
    return bool(mine.reply and theirs.reply and mine.reply.chars and mine.reply.chars == theirs.reply.chars)


def _same_id(one: Span, other: Span) -> bool:
    mine, theirs = (span.request.response_id if span.request else None for span in (one, other))
    return mine is not None and mine == theirs


def _merge_neighbours(tree: Tree, requests: list[Span]) -> None:
    """Among `requests`, the tree's model spans, merge duplicates that lie in different branches, in place.

    The deeper span is kept, since its ancestors show which agent made the request. The duplicate gets the
    kind "other", so that it no longer counts.
    """
    depths: list[int] = []
    for parent in tree.parents:
        depths.append(0 if parent == NO_PARENT else depths[parent] + 1)
    depth = {span.id: found for span, found in zip(tree.spans, depths, strict=True)}
    requests = sorted(requests, key=lambda span: (span.begin, span.id))
    for index, span in enumerate(requests):
        kept, merged = span, {(span.source, span.name)}
        for other in requests[index + 1 : index + _NEIGHBOURS] if span.kind == "model" else ():
            if other.begin >= span.finish:
                break
            if other.kind != "model" or (other.source, other.name) in merged:
                continue
            # A fan-out may give each of its equal requests a name of its own, but all at one depth.
            fans_out = kept.source == other.source and depth[kept.id] == depth[other.id]
            if (not fans_out or _same_id(kept, other)) and _are_twins(kept, other):
                merged.add((other.source, other.name))
                kept, twin = sorted((kept, other), key=lambda candidate: -depth[candidate.id])
                _absorb(kept, twin)


def twin_key(span: Span, steps_later: int = 0) -> str | None:
    """Return a key that is equal for spans that may log the same request, or None without usage or an end.

    It is made of the token counts and the end time, in buckets of `_KEY_STEP_S` seconds. `steps_later` is
    added to the bucket's number, to find a duplicate whose end falls in a neighbouring bucket.
    """
    usage = span.usage
    if usage is None or not span.end_s:
        return None
    return f"{usage.input_tokens} {usage.output_tokens} {int(span.end_s) // _KEY_STEP_S + steps_later}"


def drop_twin_traces(trees: list[Tree]) -> tuple[list[Tree], list[Span]]:
    """Stop counting each model request that a more detailed trace also logs, and merge it into that copy.

    Return the traces, without those that lost all their requests, and the spans of the dropped requests.
    """
    if len(trees) == 1:
        return trees, []
    seen: dict[str, dict[str | None, list[Span]]] = {}  # by source, then by key
    by_id: dict[tuple[object, str | None], list[Span]] = {}  # by response id and key
    dropped: list[Span] = []
    emptied = set()
    for tree in sorted(trees, key=_fullest_first):
        requests = [span for span in tree.spans if span.kind == "model"]
        for span in requests:
            by_others = (found for source, found in seen.items() if source != span.source)
            alike = (
                other for by in by_others for step in (0, -1, 1) for other in by.get(twin_key(span, step), ())
            )
            same_id = by_id.get((span.request and span.request.response_id, twin_key(span)), ())
            if twin := next((other for other in (*same_id, *alike) if _are_twins(other, span)), None):
                _absorb(twin, span)
                dropped.append(span)
        for span in requests:
            if span.kind == "model" and (key := twin_key(span)):
                seen.setdefault(span.source, {}).setdefault(key, []).append(span)
                if span.request and span.request.response_id:
                    by_id[span.request.response_id, key] = [span]
        if requests and all(span.kind != "model" for span in requests):
            emptied.add(tree.trace)
    return [tree for tree in trees if tree.trace not in emptied], dropped


def _fullest_first(tree: Tree) -> tuple[bool, int, int, int, str]:
    """Return a key that sorts the most detailed trace first.

    A trace that shows agents or tools comes before a trace of bare requests, however many requests that has.
    """
    kinds = [span.kind for span in tree.spans]
    structure = sum(kind in _STRUCTURE for kind in kinds)
    return not structure, -kinds.count("model"), -kinds.count("agent"), -structure, tree.trace
