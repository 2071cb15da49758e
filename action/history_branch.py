"""Keep the history of audits on a git branch of its own, as one baseline file for each workflow run.

File names sort by time.
"""

import base64
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from github_api import ApiError, call

_NEWEST_FILES = 30  # each costs a request
_TRIES = 3
_FILE = re.compile(r"\d{8}T\d{6}-[0-9a-f]{7}\.json")


def download(branch: str, name: str, folder: Path) -> None:
    """Copy the newest baseline files in the folder `name` of the git `branch` into `folder`.

    `name` is the Action's input that tells several checks apart. A missing branch copies nothing.
    """
    folder.mkdir(exist_ok=True)
    if (head := _head(branch)) is None:
        return
    blobs = {
        file: entry["sha"]
        for entry in call("GET", f"git/trees/{head}?recursive=1")["tree"]
        if _FILE.fullmatch(file := entry["path"].removeprefix(f"{name}/")) and file != entry["path"]
    }
    for file in sorted(blobs)[-_NEWEST_FILES:]:
        (folder / file).write_bytes(base64.b64decode(call("GET", f"git/blobs/{blobs[file]}")["content"]))


def add(branch: str, name: str, baseline: Path) -> None:
    commit = os.environ["GITHUB_SHA"]
    path = f"{name}/{datetime.now(UTC):%Y%m%dT%H%M%S}-{commit[:7]}.json"
    for attempt in range(1, _TRIES + 1):
        try:
            _commit(branch, path, baseline.read_bytes(), f"Add the audit of {commit}")
            return
        except ApiError as error:
            if error.status not in (409, 422) or attempt == _TRIES:  # another job moved or made the branch
                raise
            time.sleep(attempt / 2)


def _commit(branch: str, path: str, content: bytes, message: str) -> None:
    if _head(branch):
        encoded = base64.b64encode(content).decode()
        call("PUT", f"contents/{path}", {"message": message, "content": encoded, "branch": branch})
        return
    # The first commit has no parent, so the branch holds no copy of the code and starts no workflow.
    entry = {"path": path, "mode": "100644", "type": "blob", "content": content.decode()}
    tree = call("POST", "git/trees", {"tree": [entry]})
    commit = call("POST", "git/commits", {"message": message, "tree": tree["sha"], "parents": []})
    call("POST", "git/refs", {"ref": f"refs/heads/{branch}", "sha": commit["sha"]})


def _head(branch: str) -> str | None:
    try:
        return str(call("GET", f"git/ref/heads/{quote(branch)}")["object"]["sha"])
    except ApiError as error:
        if error.status == 404:
            return None
        raise
