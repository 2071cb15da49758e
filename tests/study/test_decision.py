"""What the decision must say beside its saving."""

import pytest
from msgspec.structs import replace

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from reports.audit.savings import Bounds, Spread
from reports.wording.decision.amounts import bill, sized
from reports.wording.decision.roadmap_words import cut, drawbacks
from reports.wording.overview import why
from tests.reports import audits


@pytest.mark.parametrize(
    ("wall_share", "low_usd", "expected"),
    [
        (-0.05, 1, ""),
        (-0.69, 1, "But runs would be about 69% slower."),
        (0.2, -1, "But on another assumption the bill would rise."),
    ],
)
def test_a_roadmap_that_is_slower_or_could_lose_says_so(wall_share, low_usd, expected):
    audit = audits.with_roadmap()
    first, *rest = audit.roadmap.steps
    steps = [replace(first, savings=replace(first.savings, wall_share=wall_share)), *rest]
    whole = replace(audit.roadmap.savings, wall_share=None, range=Spread(cost_usd=Bounds(low_usd, 7)))
    assert drawbacks(replace(audit, roadmap=replace(audit.roadmap, steps=steps, savings=whole))) == expected


def test_a_partial_bill_is_a_floor():
    assert "from at least $13" in cut(audits.with_roadmap())


def test_a_saving_and_its_bill_are_both_a_months():
    audit = audits.review()
    savings = audit.plan.savings
    assert (sized(savings, audit), bill(audit, savings)) == ("$160 to $260", "a monthly bill of $1,860")


def test_the_headline_the_table_and_the_appendix_give_one_reason_to_keep():
    audit = auditor.audit(DEMO_TRACES, DEMO_SYSTEM)
    (kept,) = (boundary for boundary in audit.boundaries if boundary.verdict == "keep")
    assert kept.gates.compression.status == kept.gates.permission.status == "pass"
    assert (kept.reason_code, why(kept)) == ("permission", "guards permissions")
    assert kept.reason.startswith(kept.gates.permission.sentence)
    assert "Keep security_reviewer: it guards permissions." in audit.decision.detail
