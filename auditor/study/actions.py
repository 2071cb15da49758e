"""Pricing the remedies that are not a collapse."""

from collections import defaultdict
from collections.abc import Collection

from auditor.remedies import REMEDIES, Ground, Proposal
from auditor.replay.baseline import Baseline
from auditor.replay.script import Edge
from auditor.study.amounts import share
from auditor.study.savings import Scale
from auditor.study.stage import Stage
from auditor.study.tally import Tally
from gates.words import briefly
from reports.audit.savings import Action, Savings

_SMALLEST_SHARE = 0.005  # of the bill; less is not worth a client's attention


def price_remedies(stage: Stage, ground: Ground) -> list[tuple[Proposal, Tally]]:
    runs_with: dict[str, dict[Baseline, float]] = defaultdict(dict)
    for baseline, weight in stage.sample:
        for agent in baseline.agents:
            runs_with[agent][baseline] = weight
    best: dict[object, tuple[Proposal, Tally]] = {}
    for proposal in (each for propose in REMEDIES for each in propose(ground)):
        tally = Tally()
        runs = {
            baseline: weight for agent in proposal.agents for baseline, weight in runs_with[agent].items()
        }
        for baseline, weight in runs.items():
            tally.add(baseline.saving(baseline.bills_of(proposal.apply(baseline.script))), weight)
        key = proposal.instead_of or proposal.title
        if not tally.overflow_runs and (key not in best or tally.worth > best[key][1].worth):
            best[key] = (proposal, tally)
    return list(best.values())


def as_actions(priced: list[tuple[Proposal, Tally]], scale: Scale) -> list[Action]:
    actions = []
    for proposal, tally in priced:
        savings = scale.savings(tally, from_sample=True, timed=proposal.timed)
        if share(savings) >= _SMALLEST_SHARE:
            detail = proposal.detail + ("" if scale.sample_is_whole else " Counts are those of the sample.")
            what = proposal.kind, proposal.agents, proposal.title, detail
            actions.append(Action(*what, savings, needs_eval=True, model=proposal.model))
    return actions


def collapse_action(edges: Collection[Edge], savings: Savings) -> Action:
    children = sorted({child for _, child in edges})
    hosts = sorted({parent for parent, _ in edges} - set(children)) or ["one agent"]
    subject = "It passes" if len(children) == 1 else "They pass"
    detail = f"{subject} no gate. Confirm the saving, and the quality, with boundary-audit check."
    title = f"Collapse {briefly(children)} into {briefly(hosts)}"
    return Action("collapse", children, title, detail, savings, needs_eval=False)


def by_worth(actions: list[Action]) -> list[Action]:
    return sorted(
        actions, key=lambda each: (-(each.savings.cost_usd or 0.0), -(each.savings.tokens or 0), each.title)
    )
