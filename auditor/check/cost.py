"""Whether cost per run rose above its limit.

A few dear cases make most of a bill and most of its noise. So where the bill cannot tell, three more signs
count: a rise in the typical case, a rise in the middle cases, and a case that ran away.
"""

import math

from msgspec.structs import replace

from auditor.check import measures, outliers
from auditor.check.increases import limited, moved
from auditor.check.measures import Measure
from auditor.check.pairing import Sample
from auditor.check.verdict import Verdict, judge
from reports.check.document import Result
from reports.check.words import step
from reports.numbers import count, usd

# The bill's own test errs on up to 2.5% of unchanged systems. These two overlap with it and with each other.
_UPPER_TAIL = 0.985


def cost(sample: Sample, limit: float) -> Result:
    bill, typical = measures.cost(sample), measures.typical_cost(sample)
    line = math.log1p(limit)
    verdict = judge(bill.estimate, line) if bill.estimate else None
    sentence, details = None, []
    if bill.estimate and verdict and verdict.status == "inconclusive":
        overall = moved("Cost per run", bill.shown, limit)
        if ran_away := outliers.runaways(bill.sample, limit):
            verdict = Verdict("fail")
            sentence = (
                f"Cost per run changed by {step(bill.shown.change, 'usd', line=limit)}, above the limit of "
                f"{step(limit, 'usd')}: {count(len(ran_away), 'case')} ran away, beyond any noise."
            )
            details = [
                f"{each.case}: {usd(each.before_usd, digits=3)} → {usd(each.after_usd, digits=3)}"
                for each in ran_away
            ]
        elif bill.estimate.change > 0 or outliers.rose_but_for_flukes(bill.sample):
            signs = {"a typical case": typical, "the middle cases": measures.middle_cost(sample)}
            verdict, name = _by_signs(verdict, signs, line)
            if name:
                rose = moved(f"The cost of {name}", signs[name].shown, limit)
                sentence = f"{rose}, above the limit of {step(limit, 'usd')}. {overall}."
    result = limited("cost", "Cost per run", bill, limit, verdict)
    return replace(result, typical=typical.shown, sentence=sentence or result.sentence, details=details)


def _by_signs(verdict: Verdict, signs: dict[str, Measure], line: float) -> tuple[Verdict, str | None]:
    needed = [verdict.cases_needed]
    for name, sign in signs.items():
        if sign.estimate and sign.estimate.change > line:
            second = judge(replace(sign.estimate, upper_tail=_UPPER_TAIL), line)
            if second.status == "fail":
                return second, name
            needed.append(second.cases_needed)
    return Verdict("inconclusive", min(filter(None, needed), default=None)), None
