"""Ask `record` before each request to a model, so that no call is paid for that cannot be recorded."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import Any

from . import imports, instrumentors, recorder, responses, spans
from .libraries import BY_NAME, LIBRARIES, Library

_MODEL_PATH = re.compile(r"(/completions|/responses|/messages|[gG]enerateContent|[rR]awPredict|/api/chat)$")
_STOPPED = 2


def install() -> None:
    for name in ("httpx", "httpx2"):  # the providers' own clients all use one of these
        imports.after(name, _watch)


def _watch(httpx: Any) -> None:
    @recorder.wrap(httpx.Client, "send")
    def _(original: Any, client: Any, request: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        expects_span = _announce(request)
        response = original(client, request, **kwargs)
        if expects_span:
            responses.note(response)
        return response

    send = httpx.AsyncClient.send

    # This must be a coroutine function, because mocking libraries look at that.
    async def send_async(client: Any, request: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        expects_span = _announce(request)
        response = await send(client, request, **kwargs)
        if expects_span:
            responses.note(response)
        return response

    httpx.AsyncClient.send = send_async


def _announce(request: Any) -> bool:
    """If the HTTP request is a model call, tell `record`, and exit the process if it answers "stop".

    Return whether the request is a model call for which a span is expected.
    """
    with recorder.reporting_faults("a model request"):
        if request.method != "POST" or not _MODEL_PATH.search(request.url.path):
            return False
        if not (callers := _callers()):
            return False
        missing = _missing_packages(callers)
        expects_span = not missing and spans.any_is_open()
        answer = recorder.ask(
            "model_request",
            expects_span=expects_span,
            missing=missing,
            installer=_installer() if missing else [],
            project_has_tracing=spans.project_has_tracing,
        )
        if recorder.must_stop(answer):
            _exit()
        return expects_span
    return False


def _callers() -> list[Library]:
    """Return the model clients and agent frameworks that we know on this thread's stack, outermost first."""
    stack = dict.fromkeys(recorder.modules_on_stack())
    return list(dict.fromkeys(library for name in stack for library in LIBRARIES if library.owns(name)))


def _is_traced(library: Library) -> bool:
    return library.is_native or library.name in instrumentors.traced


def _missing_packages(callers: list[Library]) -> list[str]:
    """Return the packages to install so that a model request made through `callers` gets a span.

    When in doubt, name none, since a missing package may stop the command. A response that no span reports is
    still noticed later.
    """
    frameworks = [library for library in callers if not library.is_client]
    clients = [library for library in callers if library.is_client]
    needed = [library for library in frameworks if not _is_traced(library)]
    is_covered = any(library.traces_models for library in frameworks) or any(map(_is_traced, clients))
    # A framework may have handed the request to another task or thread, or be one that we do not know.
    may_be_covered = spans.any_is_open() and (
        not instrumentors.traced <= BY_NAME.keys()
        or any(
            library.traces_models and library.module in sys.modules and _is_traced(library)
            for library in LIBRARIES
        )
    )
    if not is_covered and not may_be_covered:
        needed += clients[:1]
    if spans.provider():
        return [library.instrumentor for library in needed]
    absent = [library.instrumentor for library in needed if not instrumentors.is_installed(library.name)]
    return ["opentelemetry-sdk", *absent]


def _installer() -> list[str]:
    from importlib.util import find_spec

    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]  # uv makes environments without pip


def _exit() -> None:
    """Flush the spans and end the process at once. Frameworks would catch an exception and try again."""
    spans.finish()
    imports.report_project_files()
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(_STOPPED)
