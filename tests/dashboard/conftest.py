import pytest

from auditor.dashboard import what_if
from auditor.dashboard.opening import open_demo
from benchmarks.made_up_system import agent_names, write_traces


@pytest.fixture(scope="session")
def _demo():
    return open_demo()


@pytest.fixture
def demo(_demo):
    what_if.reset(_demo)
    _demo.added.clear()
    return _demo


@pytest.fixture
def traces(tmp_path):
    return write_traces(tmp_path / "calls.jsonl", agent_names(4), 6)
