from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.check.priced import price
from auditor.model import ModelCall, Run, Thread
from auditor.pricing import Pricer
from auditor.study.run_record import run_record
from tests.check.build import MODELS, audit

PRICER = Pricer(MODELS)
counts = st.integers(0, 300_000)
calls = st.builds(
    lambda model, prompt, read, written, output, aggregate: ModelCall(
        model,
        input_tokens=prompt,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=written // 2,
        output_tokens=output,
        aggregate=aggregate,
    ),
    st.sampled_from(["plain", "tiered", "claude-sonnet-4-5"]),
    counts,
    st.none() | counts,
    counts,
    st.none() | counts,
    st.booleans(),
)


@given(st.lists(calls, min_size=1, max_size=12))
def test_a_record_reprices_to_the_sum_of_its_calls(calls):
    record = run_record(Run("r", [], [Thread("lead", calls)]), PRICER)
    [priced] = price(audit([record]), PRICER, date(2026, 12, 1))
    assert priced.cost_usd == pytest.approx(sum(map(PRICER.cost_usd, calls)))
    assert not any(line.spans_tiers for line in priced.lines)


def test_estimates_and_calls_without_counts_stay_out():
    calls = [ModelCall("plain", input_tokens=9, estimated=True), ModelCall("plain")]
    threads = [Thread("lead", calls), Thread("child", [ModelCall("plain", input_tokens=7)]), Thread("child")]
    record = run_record(Run("r", [], threads), PRICER)
    child, lead = record.agents
    assert (lead.usage, record.calls_without_usage) == ([], 3)
    assert (child.threads, child.usage[0].calls, child.usage[0].input_tokens) == (2, 1, 7)


def test_it_keeps_the_case_and_a_fingerprint():
    record = run_record(Run("r", [], [Thread("lead")], wall_s=1.23456, case_id="a", prompt_print=255), PRICER)
    assert (record.case, record.prompt, record.wall_s) == ("a", "00000000000ff", 1.235)


def test_counts_that_cannot_be_true_are_counted():
    calls = [
        ModelCall(input_tokens=9, output_tokens=0),
        ModelCall(input_tokens=9, output_tokens=1, output_chars=500),
        ModelCall(input_tokens=9, output_tokens=1, output_chars=3),
    ]
    assert run_record(Run("r", [], [Thread("lead", calls)]), Pricer({})).calls_undercounted == 2
