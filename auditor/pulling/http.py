"""An HTTP client for one trace store, with retries.

The API keys go only to the address that was given: no redirect is followed. No message quotes a reply or an
exception of the HTTP client, since either may repeat a key.
"""

import re
import ssl
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version
from itertools import count
from typing import Any, TypeVar

import httpx2
import msgspec

from auditor.errors import InputError
from auditor.files.json_records import decode
from auditor.pulling.login import Login

T = TypeVar("T")
Notify = Callable[[str], None]

_TIMEOUT = httpx2.Timeout(120, connect=15)
_LONGEST_WAIT_S = 15 * 60
# How often a request is repeated, by status. None is a failed connection.
_RETRIES: dict[int | None, int] = {None: 5, 408: 5, 429: 8, 500: 2, 502: 5, 503: 5, 504: 5}
_LOOPBACK = re.compile(r"http://(localhost|127(\.\d+){3}|\[::1])(?![^:/])")


class StatusError(InputError):
    """The trace store answered a request with an HTTP error status."""

    def __init__(self, problem: str, remedy: str, status: int) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.status = problem, status


class Http:
    def __init__(self, login: Login, server: str, notify: Notify) -> None:
        """Set up the HTTP client. `notify` gets a message before each retry.

        `server` names what should be at the address, such as `MLflow 3`, for error messages.
        """
        self._login, self._server, self._notify = login, server, notify
        self._has_answered = False
        try:
            self._client = httpx2.Client(
                base_url=login.url,
                headers={"User-Agent": f"boundary-audit/{version('boundary-audit')}", **login.headers},
                timeout=_TIMEOUT,
                follow_redirects=False,
                trust_env=not _LOOPBACK.match(login.url),  # a proxy would get the key in the clear
            )
        except (httpx2.InvalidURL, ValueError, ImportError, OSError):
            raise InputError(
                f"no connection to {login.url} can be set up. Check it, HTTPS_PROXY and SSL_CERT_FILE."
            ) from None

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, reply: type[T], **query: Any) -> T:
        return self._decoded(path, reply, self._send("GET", path, params=_given(query)))

    def post(self, path: str, reply: type[T], **body: Any) -> T:
        return self._decoded(path, reply, self._send("POST", path, json=_given(body)))

    def _decoded(self, path: str, reply: type[T], content: bytes) -> T:
        try:
            return decode(msgspec.json.Decoder(reply), content)
        except msgspec.DecodeError:
            raise InputError(
                f"{self._login.url} gave an unexpected reply to {path}. {self._check_address()}"
            ) from None

    def _send(self, method: str, path: str, **arguments: Any) -> bytes:
        attempts = count()
        while True:
            attempt, status, asked_s = next(attempts), None, None
            try:
                response = self._client.request(method, path, **arguments)
            except httpx2.RequestError as error:
                problem = f"{self._login.url} cannot be reached: {_cause(error)}."
                if not self._has_answered:  # most likely a wrong address, so retrying would not help
                    raise InputError(f"{problem} {self._check_address()}") from None
            else:
                self._has_answered, status = True, response.status_code
                if response.is_success:
                    return response.content
                problem = f"{self._login.url} answered {_status(status)} to {path}."
                asked_s = _retry_after_s(response.headers.get("Retry-After"))
            if attempt >= _RETRIES.get(status, 0):
                if status is None:
                    raise InputError(problem)
                raise StatusError(problem, self._remedy(status), status)
            wait_s = min(2.0**attempt, 60.0) if asked_s is None else asked_s
            if wait_s > _LONGEST_WAIT_S:
                raise InputError(f"{problem} It asks to wait for {wait_s / 60:,.0f} minutes.")
            self._notify(f"{problem} Trying again in {wait_s:.0f} s.")
            time.sleep(wait_s)

    def _remedy(self, status: int) -> str:
        if status in (401, 403):
            if self._login.secrets:
                return f"It refused the key. Check {self._login.key_variables}."
            return f"It needs a key. Set {self._login.key_variables}."
        if 300 <= status < 400:
            return (
                "Redirects are not followed, so that no key goes elsewhere. Give the final address (often "
                f"https in place of http). If it leads to a login page, check {self._login.key_variables}."
            )
        return "Try again later." if status in _RETRIES else self._check_address()

    def _check_address(self) -> str:
        return f"Check that it is the base address of a running server of {self._server}."


def pages(fetch: Callable[[str | None], tuple[list[T], str | None]]) -> Iterator[T]:
    """Yield the items of every page of a cursor-paginated API. A page may be short or empty.

    `fetch` takes a cursor, `None` at first, and returns the page's items and the next cursor, if any.
    """
    cursor = None
    while True:
        items, following = fetch(cursor)
        yield from items
        if not following:
            return
        if following == cursor:
            raise InputError("the store gave the same page twice. Check for a cache or a proxy before it.")
        cursor = following


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _status(status: int) -> str:
    return next((f"{status} ({known.phrase})" for known in HTTPStatus if known == status), str(status))


def _cause(error: BaseException) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return "it did not answer in time"
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "its certificate is not trusted (SSL_CERT_FILE can name your own authority)"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return "the connection failed"


def _retry_after_s(header: str | None) -> float | None:
    """Parse a `Retry-After` header (seconds or a date) into seconds to wait, or `None` if it is neither."""
    if header and re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header or "").timestamp() - time.time())
    except ValueError:
        return None
