import pytest
from msgspec.structs import replace

import auditor
from auditor.check.compare import check_against
from auditor.errors import InputError
from auditor.system.model import System
from reports import saved
from reports.check.formats import render


@pytest.fixture
def sides(tmp_path):
    """A million tokens in, then half a million, at a negotiated dollar a million."""
    system = tmp_path / "system.yaml"
    system.write_text("agents: {}\nmodels: {gpt-4.1: {input_usd_per_mtok: 1, output_usd_per_mtok: 1}}")
    audits = []
    for input_tokens in (1_000_000, 500_000):
        path = tmp_path / "calls.csv"
        path.write_text(f"run,agent,model,input_tokens,output_tokens\nr,lead,gpt-4.1,{input_tokens},10")
        audits.append(saved.loads(saved.dumps(auditor.audit(path, system))))
    return audits


def test_saved_audits_keep_their_negotiated_prices(sides):
    assert check_against(sides[1], sides[0]).change_usd == pytest.approx(-0.5)


def test_a_description_outranks_them(sides):
    listed = System(sources=["system.yaml"])
    assert check_against(sides[1], sides[0], listed).change_usd == pytest.approx(-1.0)


def test_damaged_prices_are_refused(sides):
    damaged = replace(sides[1], prices={"gpt-4.1": {"input_usd_per_mtok": "cheap"}})
    with pytest.raises(InputError, match="prices in a saved audit are damaged"):
        check_against(damaged, sides[0])


def test_the_report_names_negotiated_prices_and_not_the_table(sides):
    done = check_against(replace(sides[1], prices={}), sides[0])
    report = " ".join(render(done, "text").split())
    assert "gpt-4.1, as saved with the baseline: $1.00 in, $0.25 cached and $1.00 out per million" in report
    assert done.price_table not in report
    assert not any("negotiated" in warning for warning in done.warnings)


def test_it_says_when_a_description_replaces_negotiated_prices(sides):
    done = check_against(sides[1], sides[0], System(sources=["system.yaml"]))
    assert [(each.source, each.input_usd_per_mtok) for each in done.prices] == [("table", 2)]
    assert "negotiated price for gpt-4.1 ($1.00 in" in done.warnings[0]
    assert "both sides use the list price: $2.00 in" in done.warnings[0]
