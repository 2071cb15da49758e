import pytest

import auditor
from auditor.pricing import Pricer, table


def warnings_for(tmp_path, model, start="2026-12-01T10:00:00Z"):
    (tmp_path / "calls.csv").write_text(
        f"run,agent,model,start,end,input_tokens,output_tokens\nr,lead,{model},{start},{start},5000,500\n"
    )
    return " ".join(auditor.audit(tmp_path, jobs=1).warnings)


@pytest.mark.parametrize(
    "model", ["claude-opus-4-66", "claude-opus-4-6-1", "us.anthropic.claude-opus-4-66-v1:0", "gpt-4.12"]
)
def test_a_longer_version_is_another_model(model):
    assert Pricer().rates(model) is None


@pytest.mark.parametrize(
    "model", ["claude-opus-4-6-20260205", "claude-opus-4-6-1m", "gpt-4-0613", "gemini-1.5-pro-002"]
)
def test_a_date_or_a_window_after_the_version_is_the_same_model(model):
    assert Pricer().rates(model) is not None


def test_a_price_that_we_read_differently_from_the_library_is_refused(monkeypatch):
    from genai_prices.types import ModelPrice

    calculate = ModelPrice.calc_price
    monkeypatch.setattr(
        ModelPrice, "calc_price", lambda *given: {key: 2 * usd for key, usd in calculate(*given).items()}
    )
    with pytest.raises(auditor.InputError, match=r"genai-prices<0\.5"):
        table.table_listing.__wrapped__("gpt-4.1", None)


def test_a_fee_for_each_request_is_stated(tmp_path):
    assert "fee of up to $0.012 for each request" in warnings_for(tmp_path, "perplexity/sonar")
    assert "fee" not in warnings_for(tmp_path, "gpt-4.1")


def test_a_table_much_older_than_the_runs_is_called_old(tmp_path):
    assert "is old" in warnings_for(tmp_path, "gpt-4.1", "2045-06-01T10:00:00Z")
    assert "is old" not in warnings_for(tmp_path, "gpt-4.1")
