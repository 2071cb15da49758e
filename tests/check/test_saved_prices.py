import pytest
from msgspec.structs import replace

import auditor
from auditor.check.compare import check_against
from auditor.errors import InputError
from auditor.system.model import System
from reports import saved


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
