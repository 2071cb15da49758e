import json
import os
import threading

import pytest

from tests.action.stand_in import REPOSITORY, GitHub
from tests.conftest import ROOT


@pytest.fixture
def github():
    with GitHub() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


class Job:
    """What a runner gives a job. It starts as a pull request from a branch of the repository."""

    def __init__(self, folder, monkeypatch, api_url):
        self.folder, self._monkeypatch = folder, monkeypatch
        for name in ("temp", "checkout"):
            (folder / name).mkdir()
        monkeypatch.chdir(folder / "checkout")
        self.set(
            GITHUB_API_URL=api_url,
            GITHUB_SERVER_URL=api_url,
            GITHUB_REPOSITORY=REPOSITORY,
            GITHUB_RUN_ID=1,
            GITHUB_SHA="abc1234" + "0" * 33,
            GITHUB_ACTION_PATH=ROOT,
            GITHUB_EVENT_PATH=folder / "event.json",
            GITHUB_OUTPUT=folder / "output",
            GITHUB_STEP_SUMMARY=folder / "summary",
            RUNNER_TEMP=folder / "temp",
            no_proxy="127.0.0.1," + os.environ.get("no_proxy", ""),
        )
        self.pull_request()

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def event(self, name, ref, **payload):
        self.set(GITHUB_EVENT_NAME=name, GITHUB_REF=ref)
        (self.folder / "event.json").write_text(
            json.dumps({"repository": {"default_branch": "main"}, **payload})
        )

    def pull_request(self, source=REPOSITORY, name="pull_request", ref="refs/pull/7/merge"):
        head = {"sha": "f" * 40, "repo": source and {"full_name": source, "fork": True}}
        self.event(name, ref, pull_request={"number": 7, "head": head})

    def take(self, name):
        path = self.folder / name
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        path.unlink(missing_ok=True)
        return text

    def outputs(self):
        return dict(line.split("=", 1) for line in self.take("output").splitlines())


@pytest.fixture
def job(tmp_path, monkeypatch, github):
    return Job(tmp_path, monkeypatch, github.url)
