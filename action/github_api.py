"""The few calls that the Action makes to GitHub's REST API (docs.github.com/en/rest)."""

import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import runner

_PAGE_SIZE = 100
_TIMEOUT_S = 30


class ApiError(Exception):
    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


def call(method: str, path: str, body: object = None) -> Any:
    """Send a request to GitHub's API and return the parsed JSON reply, or raise `ApiError`.

    A path with no leading slash is relative to this repository.
    """
    if not path.startswith("/"):
        path = f"/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {runner.given('token')}")
    try:
        with urlopen(request, timeout=_TIMEOUT_S) as response:
            return json.load(response)
    except HTTPError as error:
        raise ApiError(f"GitHub answered {error.code} to {method} {path}", error.code) from error
    except (OSError, HTTPException, ValueError) as error:
        raise ApiError(f"{method} {path} failed: {error}") from error


def keep_comment(pull_number: int, marker: str, markdown: str) -> None:
    """Update our pull request comment that starts with `marker`, or post one if there is none."""
    body, login = {"body": f"{marker}\n{markdown}"}, _own_login()
    for comment in _comments(pull_number):
        # The token can edit anyone's comment, and a person may have pasted ours.
        author = comment.get("user") or {}
        is_ours = author.get("login") == login if login else author.get("type") == "Bot"
        if is_ours and (comment.get("body") or "").startswith(marker):
            call("PATCH", f"issues/comments/{comment['id']}", body)
            return
    call("POST", f"issues/{pull_number}/comments", body)


def _own_login() -> str | None:
    """Return the user name of a personal token, or `None` for a workflow's or an app's, which is a bot's."""
    try:
        return str(call("GET", "/user")["login"])
    except ApiError as error:
        if error.status == 403:
            return None
        raise


def _comments(pull_number: int) -> Iterator[dict[str, Any]]:
    for page in count(1):
        comments = call("GET", f"issues/{pull_number}/comments?per_page={_PAGE_SIZE}&page={page}")
        yield from comments
        if len(comments) < _PAGE_SIZE:
            return
