import os

import pytest

from auditor.recording import environment


@pytest.fixture(autouse=True)
def no_settings_of_this_machine(monkeypatch, tmp_path_factory):
    for name in [name for name in os.environ if name.startswith(("OTEL_", "CLAUDE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path_factory.getbasetemp() / "no-settings"))
    monkeypatch.setattr(environment, "_CLAUDE_CODE_MANAGED_SETTINGS", ())
