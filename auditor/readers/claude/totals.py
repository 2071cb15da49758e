"""Read the totals that a session states: `cost-state` in its log, and the `result` lines of a stream."""

from collections import defaultdict

from msgspec.structs import replace

from auditor.model import Run, Stated
from auditor.readers.claude.lines import Line, ModelUsage
from auditor.readers.claude.strands import SessionTotal, Strand

_SEARCH_USD = 0.01  # https://platform.claude.com/docs/en/about-claude/pricing#web-search-tool


def total_of(line: Line, strand: Strand, number: int) -> SessionTotal:
    """Parse a line's `modelUsage` into the session's total so far. `number` is the line number."""
    by_model = defaultdict(list)
    for name, used in (line.usage_by_model or {}).items():
        stated = _stated(name.partition("[")[0], used)  # `[1m]` marks the long window
        stated.line, stated.may_inherit = number, line.type == "result"
        # Claude Code prices an unknown model as another one, so that cost is not used.
        if line.has_unknown_model_cost or used.cost_basis == "unknown":
            stated.cost_usd = None
        by_model[stated.model].append(stated)
    parts = [Stated.sum_of(model_totals) for model_totals in by_model.values()]
    return SessionTotal(
        parts, line.type == "result", str(line.start_time), next(reversed(strand.calls), None)
    )


def _stated(model: str, used: ModelUsage) -> Stated:
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    stated = Stated(model, used.cost_usd, (used.input_tokens or 0) + read + written, read, written)
    stated.output_tokens, stated.cache_write_1h_tokens = used.output_tokens, used.written_1h_tokens
    stated.fees_usd = (used.web_search_requests or 0) * _SEARCH_USD
    return stated


def state_totals(run: Run, sessions: list[Strand]) -> None:
    """Set `run.stated` to the sum, by model, of the cost and token totals that the run's sessions log.

    `sessions` are the root and any teammates that have sessions of their own. Nothing is set unless each of
    them has a total that covers its last request.
    """
    own_tokens = sum(call.input_tokens or 0 for call in run.calls())
    by_model = defaultdict(list)
    for strand in sessions:
        if not (totals := _final(strand, own_tokens)):
            return
        for total in totals:
            for part in total.parts:
                by_model[part.model].append(replace(part, file=total.file))
    run.stated = [Stated.sum_of(model_totals) for model_totals in by_model.values()]


def _final(strand: Strand, own_tokens: int) -> list[SessionTotal]:
    """Return the logged totals that add up to the session's spend, or [] if none covers its last request.

    A total continues through a resume, unless the previous process left none. For streamed output, the result
    is either the largest total or one for each file, whichever is nearer to `own_tokens`, our count of input
    tokens.
    """
    totals = [total for total in strand.totals if not total.in_stream] or strand.totals
    last_call = next(reversed(strand.calls), None)
    if not any(total.after_call in (last_call, None) for total in totals):
        return []
    totals = sorted(totals, key=_tokens)
    separate = list({total.file if total.in_stream else total.started: total for total in totals}.values())
    if not totals[-1].in_stream:
        return separate
    # Only newer streams carry the total over, and they do not say so.
    return min([totals[-1]], separate, key=lambda candidate: abs(sum(map(_tokens, candidate)) - own_tokens))


def _tokens(total: SessionTotal) -> int:
    return sum(part.input_tokens or 0 for part in total.parts)
