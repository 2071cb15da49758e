import os

import pytest

from auditor.recording import environment
from tests.recording import scripted


@pytest.fixture(autouse=True)
def no_settings_of_this_machine(monkeypatch, tmp_path_factory):
    for name in [name for name in os.environ if name.startswith(("OTEL_", "CLAUDE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path_factory.getbasetemp() / "no-settings"))
    monkeypatch.setattr(environment, "_CLAUDE_CODE_MANAGED_SETTINGS", ())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, with the module `by_hand` in it."""
    folder = tmp_path / "project"
    scripted.write(folder, by_hand=scripted.BY_HAND)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they take seconds to import
    return folder


@pytest.fixture
def ledger(monkeypatch):
    with scripted.serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        yield server.ledger
