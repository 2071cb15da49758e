"""The sentences that report a trial's result on page one of an audit."""

from gates.words import listed
from reports.audit.document import AuditFacts
from reports.audit.savings import Savings
from reports.numbers import count, saving
from reports.trial import headline
from reports.trial.document import Trial
from reports.wording import basis
from reports.wording.common import capital, sentences
from reports.wording.decision.boundary_words import children, kept

SETTING = f"Apply the trial's `{headline.PATCH_FILE}`."


def decision(trial: Trial, savings: Savings, collapsed: set[str], audit: AuditFacts) -> tuple[str, str]:
    """Return the audit's (headline, detail) when a trial has measured the change.

    `savings` is the trial's result applied to the audited runs. `collapsed` names the subagents that the
    trial collapsed.
    """
    at_stake = None
    if savings.cost_usd and (
        trial.verdict == "adopt" or trial.reason in ("too_few_cases", "no_scores", "more_expensive")
    ):
        size = saving(savings.cost_usd * basis.factor(audit), basis.money(audit))
        at_stake = f"If the audited runs are like those cases, it {size} {basis.period(audit)}"
    others = [boundary for boundary in audit.boundaries if boundary.child not in collapsed]
    failing = [
        boundary for boundary in audit.boundaries if boundary not in others and boundary.verdict == "collapse"
    ]
    overruled_gates = (
        f"The gates do not justify {children(failing)}, but the trial outranks them" if failing else None
    )
    return headline.verdict(trial), sentences(
        f"That was measured in a trial of {count(trial.cases, 'case')}, each run both ways",
        at_stake,
        headline.estimate(trial),
        overruled_gates if trial.verdict == "reject" else None,
        headline.next_step(trial) if trial.verdict != "adopt" else None,
        kept(others),
    )


def step_title(trial: Trial) -> str:
    return "; ".join(title.rstrip(".") for title in trial.titles) or "Apply the patch that was tried"


def caveat(trial: Trial, untried: list[str]) -> str:
    return sentences(
        None if trial.verdict == "adopt" else "The trial did not show that step 1 should be adopted",
        f"It left out {listed(untried)}; audit the patched system to price that" if untried else None,
    )


def without_result(trial: Trial) -> str:
    return f"The trial has no result, so the figures are still estimates. {capital(headline.finding(trial))}."
