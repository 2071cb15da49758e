"""The list of a study's runs, each with its cost and the main causes of that cost."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from auditor.savings.bill_section import expensive_run
from auditor.savings.spending import RunCost
from auditor.study import Study
from auditor.study.read import RunEntry
from reports.audit.document import Audit
from reports.numbers import count, seconds, usd
from reports.wording import bill
from reports.wording.common import Table


class Listed(NamedTuple):
    """One run in the app's list of runs, with its cost."""

    place: int  # the run's index in the study's entries, which are sorted by start time
    entry: RunEntry
    cost: RunCost
    is_partial: bool  # some of the run's calls have no price, no token counts or no log

    @property
    def name(self) -> str:
        return f"Run\N{NO-BREAK SPACE}{self.place + 1:,}"

    def price(self) -> str:
        return priced(self.cost.cost_usd, is_partial=self.is_partial)

    def label(self) -> str:
        entry = self.entry
        facts = [
            self.name,
            "" if self.cost.cost_usd is None else self.price(),
            self.cost.task,
            count(entry.model_calls, "model call"),
            seconds(entry.wall_s) if entry.wall_s else "",
        ]
        if entry.start_s and 0 < entry.start_s < 2**37:
            facts.append(f"{datetime.fromtimestamp(entry.start_s, UTC):%Y-%m-%d %H:%M} UTC")
        return " · ".join(filter(None, [*facts, entry.id]))


def most_expensive_first(study: Study, audit: Audit) -> list[Listed]:
    unpriced = {unpriced_model.model for unpriced_model in audit.coverage.unpriced_models}
    runs = [
        Listed(place, entry, cost, _is_partial(entry, unpriced))
        for place, (entry, cost) in enumerate(
            zip(study.measured.intake.entries, study.measured.spending.runs, strict=True)
        )
    ]
    return sorted(runs, key=lambda run: (-(run.cost.cost_usd or 0), -run.entry.model_calls))


def priced(cost_usd: float | None, *, is_partial: bool) -> str:
    prefix = "at least " if is_partial and cost_usd is not None else ""
    return prefix + usd(cost_usd, exact=True)


def runs_table(runs: Sequence[Listed]) -> Table:
    rows = [
        [
            run.name,
            run.price(),
            f"{count(run.cost.model_calls, 'call')}: "
            + (bill.why_expensive(expensive_run(run.cost).causes) or "no price"),
        ]
        for run in runs
    ]
    return Table(["Run", "Cost", "Why"], rows, (1,))


def _is_partial(entry: RunEntry, unpriced: set[str]) -> bool:
    record = entry.record
    models = (usage.model for agent in record.agents for usage in agent.usage)
    lacks_a_price = bool(unpriced) and any(model is None or model in unpriced for model in models)
    return bool(record.children_without_log or record.calls_without_usage or lacks_a_price)
