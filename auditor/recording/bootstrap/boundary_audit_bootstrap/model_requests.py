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
    """Tell `record` of a request to a model, and exit if it says so. Return whether a span is expected."""
    with recorder.reporting_faults("a model request"):
        if request.method != "POST" or not _MODEL_PATH.search(request.url.path):
            return False
        stack = list(dict.fromkeys(recorder.modules_on_stack()))
        if not (callers := _callers(stack)):
            return False
        missing = _missing_packages(callers, stack)
        expects_span = not missing and spans.any_is_open()
        answer = recorder.ask(
            "model_request",
            expects_span=expects_span,
            missing=missing,
            python=sys.executable,
            project_has_tracing=spans.project_has_tracing,
        )
        if recorder.must_stop(answer):
            _exit()
        return expects_span
    return False


def _is_inside(name: str, packages: tuple[str, ...]) -> bool:
    return any(name == package or name.startswith((f"{package}.", f"{package}_")) for package in packages)


def _callers(stack: list[str]) -> list[Library]:
    """The known libraries that are making this request, outermost first."""
    found = (
        library
        for name in stack
        for library in LIBRARIES
        if library.module in sys.modules and _is_inside(name, (library.module, *library.model_modules))
    )
    return list(dict.fromkeys(found))


def _missing_packages(callers: list[Library], stack: list[str]) -> list[str]:
    def is_traced(library: Library) -> bool:
        return library.is_native or library.name in instrumentors.traced

    frameworks = [library for library in callers if not library.is_client]
    clients = [library for library in callers if library.is_client]
    needed = [library for library in frameworks if not is_traced(library)]
    has_span = any(
        _is_inside(name, library.model_modules)
        for library in callers
        if is_traced(library) or library in needed
        for name in stack
    )
    # A framework may have handed the request to another task or thread, or be one that we do not know.
    in_use = [library for library in LIBRARIES if library.module in sys.modules and is_traced(library)]
    is_unsure = bool(instrumentors.traced - BY_NAME.keys()) or (
        not frameworks and any(library.model_modules for library in in_use)
    )
    if not has_span and not (is_unsure and spans.any_is_open()):
        needed += clients[:1]
    if spans.provider():
        return [library.package for library in needed]
    return [
        "opentelemetry-sdk",
        *(library.package for library in needed if not instrumentors.is_installed(library.name)),
    ]


def _exit() -> None:
    """An exception would not do, because frameworks catch it and try again."""
    spans.finish()
    imports.report_project_files()
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(_STOPPED)
