import os

import pytest

from auditor.readers.pack.key import KEY_VARIABLE


@pytest.fixture(autouse=True)
def no_real_store(monkeypatch):
    """The user's own addresses and keys must never be used."""
    for name in list(os.environ):
        if name.startswith(("PHOENIX_", "MLFLOW_", "LANGFUSE_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv(KEY_VARIABLE, "a key for the tests of pull, and no other use")
