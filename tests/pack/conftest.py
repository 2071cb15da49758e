import pytest

from auditor.readers.pack.key import KEY_VARIABLE


@pytest.fixture(autouse=True)
def key(monkeypatch, tmp_path):
    monkeypatch.setenv(KEY_VARIABLE, "a key for the tests, and so no secret")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
