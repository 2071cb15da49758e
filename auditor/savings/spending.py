"""What the runs cost as they were, estimates included. Every saving is measured against it."""

from msgspec import Struct

from auditor.replay.bill import Ledger
from auditor.savings.runs import ReadyRun


class Spending(Struct):
    by_agent: dict[str, Ledger] = {}
    extra_output_tokens: int = 0  # what the repair of placeholders adds

    @property
    def total(self) -> Ledger:
        return Ledger.of(self.by_agent[agent] for agent in sorted(self.by_agent))

    def add(self, run: ReadyRun) -> None:
        for thread, bill in zip(run.baseline.script.threads, run.baseline.bills, strict=True):
            assert thread
            self.by_agent.setdefault(thread.agent, Ledger()).add(bill.ledger)
            self.extra_output_tokens += sum(
                step.output_tokens - (step.call.output_tokens or 0)
                for step in thread.steps
                if not step.call.output_final
            )

    def merge(self, other: "Spending") -> None:
        for agent, ledger in other.by_agent.items():
            self.by_agent.setdefault(agent, Ledger()).add(ledger)
        self.extra_output_tokens += other.extra_output_tokens
