"""A trial's folder and a history."""

import msgspec
import pytest

from auditor.dashboard import results
from auditor.dashboard.inputs import Stored
from auditor.errors import InputError
from reports import saved
from reports.trial import headline
from tests.dashboard.driver import App
from tests.dashboard.inputs import TRIAL


@pytest.fixture
def history(demo, tmp_path):
    (folder := tmp_path / "audits").mkdir()
    for name in ("a", "b"):
        (folder / f"{name}.json").write_text(saved.dumps(demo.original))
    return folder


def test_the_command_s_argument_may_be_a_trial_which_closes_with_the_next_audit(tmp_path):
    (tmp_path / "trial.json").write_bytes(msgspec.json.encode(TRIAL))
    app = App(arguments=[tmp_path])
    assert headline.verdict(TRIAL) in app.text
    assert headline.verdict(TRIAL) not in app.go("open").press("Open the demo").go("trial").text


def test_the_command_s_argument_may_be_a_history_whose_damaged_file_is_named(history):
    (history / "c.json").write_text("{")
    app = App(arguments=[history])
    assert app.charts() == ["The cost per case over 2 audits"]
    assert "c.json" in app.alerts("warning")


def test_traces_with_baselines_beside_them_are_not_a_history(history):
    (history / "calls.jsonl").write_text("")
    assert not results.is_history([str(history)])


@pytest.mark.parametrize("opener", [results.open_trial, results.open_history])
def test_anything_else_gets_a_message_that_names_no_temporary_folder(opener):
    for given in ([], [Stored("a.json", b"{}")], [Stored("a/x.json", b"{}"), Stored("b/x.json", b"{}")]):
        with pytest.raises(InputError) as raised:
            opener(given)
        assert "boundary-audit-" not in str(raised.value)
