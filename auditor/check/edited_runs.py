"""The baseline's runs as they would be under edited definitions, if every agent took the same steps."""

import re
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from auditor.pricing import Pricer
from reports.audit.design import Definition
from reports.audit.document import Audit
from reports.audit.runs import AgentUsage, Usage

_SIZE = re.compile("opus|sonnet|haiku")  # a Claude Code definition may name only this
_WHOLE_FAMILY = "4-5"  # a version that has all three sizes


def edited(
    baseline: Audit, old: Mapping[str, Definition], new: Mapping[str, Definition], pricer: Pricer
) -> tuple[Audit, list[str]]:
    """Return the baseline with the edits applied to its runs, and the edits that could not be priced."""
    calls: dict[str, Counter[str]] = {}
    for each in (each for run in baseline.runs for each in run.agents):
        for row in each.usage:
            calls.setdefault(each.agent, Counter())[row.model or ""] += row.calls
    usual = {agent: models.most_common(1)[0][0] for agent, models in calls.items()}
    parents = {each.child: each.parent for each in baseline.boundaries}

    unknowns, models, added_tokens = [], {}, {}
    for name in sorted({*old, *new}) if old else ():
        was, now = old.get(name), new.get(name)
        if was is None or now is None:
            if was is None or name in usual:
                unknowns.append(f"{name} is {'new' if was is None else 'no longer defined'}.")
            continue
        if name not in usual:
            unknowns += [f"{name} is not in the baseline's runs."] * (was.model != now.model)
            continue
        if was.model != now.model:
            named = now.model or usual.get(parents.get(name, ""))  # with none, it takes its parent's
            if named and (model := _priced_name(named, usual[name], sorted(usual.values()), pricer)):
                models[name] = model
            else:
                unknowns.append(f"{name}: no price is known for {named or 'its default model'}.")
        if was.instructions_tokens is not None and now.instructions_tokens is not None:
            added_tokens[name] = now.instructions_tokens - was.instructions_tokens

    def edit(each: AgentUsage) -> AgentUsage:
        model, tokens = models.get(each.agent), added_tokens.get(each.agent, 0)
        return replace(each, usage=[_edited(row, each.threads, model, tokens) for row in each.usage])

    runs = [replace(run, agents=list(map(edit, run.agents))) for run in baseline.runs]
    return replace(baseline, runs=runs), unknowns


def _priced_name(named: str, current: str, seen: list[str], pricer: Pricer) -> str | None:
    """Resolve a definition's model to a priced name. A size such as `haiku` prefers the baseline's own."""
    names = [named, named.partition(":")[2], named.partition("/")[2]]
    if _SIZE.fullmatch(size := named.removesuffix("[1m]")):
        sibling = _SIZE.sub(size, pricer.listed_name(current) or current)
        names = [model for model in (*seen, sibling, f"claude-{size}-{_WHOLE_FAMILY}") if size in model]
    return next((name for name in names if name and pricer.rates(name)), None)


def _edited(row: Usage, threads: int, model: str | None, added_tokens: int) -> Usage:
    """Return a usage row under a new model and prompt size.

    With a cache, each thread writes the added text once.
    """
    first_calls = min(threads, row.calls)
    read = (
        max(0, row.cache_read_tokens + added_tokens * (row.calls - first_calls))
        if row.cache_read_tokens
        else 0
    )
    written = max(0, row.cache_write_tokens + added_tokens * first_calls) if row.cache_write_tokens else 0
    long_share = row.cache_write_1h_tokens / row.cache_write_tokens if written else 0
    return replace(
        row,
        model=model or row.model,
        provider=None if model else row.provider,
        input_tokens=max(read + written, row.input_tokens + added_tokens * row.calls),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=round(written * long_share),
    )
