"""The baseline's runs as they would be under edited definitions, if every agent took the same steps."""

import re
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from auditor.pricing import Pricer
from reports.audit.design import Definition
from reports.audit.document import Audit
from reports.audit.runs import AgentUsage, Usage

_SIZE = re.compile("opus|sonnet|haiku")  # a Claude Code definition may give only the model's size
_WHOLE_FAMILY = "4-5"  # a version that has all three sizes


def edited(
    baseline: Audit, old: Mapping[str, Definition], new: Mapping[str, Definition], pricer: Pricer
) -> tuple[Audit, list[str]]:
    """Return the baseline with the edits applied to its runs, and a sentence for each unpriced edit.

    `old` and `new` are the definitions by agent. Only changes of model and of prompt size are applied.
    """
    calls: dict[str, Counter[str]] = {}
    for use in (use for run in baseline.runs for use in run.agents):
        for row in use.usage:
            calls.setdefault(use.agent, Counter())[row.model or ""] += row.calls
    usual = {agent: models.most_common(1)[0][0] for agent, models in calls.items()}
    parents = {boundary.child: boundary.parent for boundary in baseline.boundaries}

    unknowns, models, added_tokens = [], {}, {}
    for name in sorted({*old, *new}) if old else ():
        was, now = old.get(name), new.get(name)
        if was is None or now is None:
            if was is None or name in usual:
                unknowns.append(f"{name} is {'new' if was is None else 'no longer defined'}.")
            continue
        if name not in usual:
            if was.model != now.model:
                unknowns.append(f"{name} is not in the baseline's runs.")
            continue
        if was.model != now.model:
            # An agent with no model inherits its parent's.
            named = now.model or usual.get(parents.get(name, ""))
            if named and (model := _priced_name(named, usual[name], sorted(usual.values()), pricer)):
                models[name] = model
            else:
                unknowns.append(f"{name}: no price is known for {named or 'its default model'}.")
        if was.instructions_tokens is not None and now.instructions_tokens is not None:
            added_tokens[name] = now.instructions_tokens - was.instructions_tokens

    def edit(use: AgentUsage) -> AgentUsage:
        model, tokens = models.get(use.agent), added_tokens.get(use.agent, 0)
        return replace(use, usage=[_edited(row, use.threads, model, tokens) for row in use.usage])

    runs = [replace(run, agents=list(map(edit, run.agents))) for run in baseline.runs]
    return replace(baseline, runs=runs), unknowns


def _priced_name(named: str, current: str, seen: list[str], pricer: Pricer) -> str | None:
    """Resolve the model `named` in an agent's definition to a name that has a price, or `None` if none has.

    A bare size such as `haiku` resolves to a model of that size in `seen` (the baseline's models), or else to
    that size's version of the agent's `current` model, or else to a fixed Claude version.
    """
    names = [named, named.partition(":")[2], named.partition("/")[2]]
    if _SIZE.fullmatch(size := named.removesuffix("[1m]")):
        sibling = _SIZE.sub(size, pricer.listed_name(current) or current)
        names = [model for model in (*seen, sibling, f"claude-{size}-{_WHOLE_FAMILY}") if size in model]
    return next((name for name in names if name and pricer.rates(name)), None)


def _edited(row: Usage, threads: int, model: str | None, added_tokens: int) -> Usage:
    """Return a usage row with a new model, and with `added_tokens` more in the prompt of every call.

    A `model` of `None` keeps the row's. If the row used a cache, each of the `threads` writes the added
    tokens once, and later calls read them.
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
