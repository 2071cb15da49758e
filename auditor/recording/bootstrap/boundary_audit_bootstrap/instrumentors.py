"""Turn on one instrumentor for each library that the project imports, unless the project does so itself."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from . import imports, openai_agents, recorder, spans
from .libraries import BY_NAME

_PACKAGE = re.compile(r"(openinference|opentelemetry)[-.]instrumentation[-.](?:genai[-.])?(.+?)(?:-v2)?")
_GROUPS = ("openinference_instrumentor", "opentelemetry_instrumentor")
# OpenTelemetry's instrumentors for web servers and databases require neither of these.
_FOR_MODELS = re.compile(r"opentelemetry-(semantic-conventions-ai|util-genai)|openai")
_ALIASES = {"llamaindex": "llama-index", "google-generativeai": "google-genai"}


class _Instrumentor(NamedTuple):
    modules: tuple[str, ...]  # the instrumentor is turned on once any of these is imported
    load: Callable[[], Any]


_settled: set[str] = set()  # libraries that need nothing more from us
_ours: dict[str, Any] = {}  # the instrumentors that we turned on
traced: set[str] = set()  # libraries that are instrumented, by us or by the project


def install() -> None:
    imports.after("opentelemetry.instrumentation.instrumentor", _give_way_to_the_project)
    imports.after_libraries(_turn_on_what_is_imported)
    openai_agents.install()


def is_installed(library: str) -> bool:
    return library in _installed()


def _library_of(package: str) -> str | None:
    found = _PACKAGE.fullmatch(package.lower().replace("_", "-"))
    return _ALIASES.get(found[2], found[2]) if found else None


@cache
def _installed() -> dict[str, _Instrumentor]:
    """Map a library's name, such as `openai-agents`, to its installed OpenTelemetry instrumentor.

    Only instrumentors of model libraries count, and of two for one library, OpenInference's is used. Packages
    are found by their folder names, since reading all metadata would slow each process down.
    """
    folders = sorted(
        (name, os.path.join(entry, name))
        for entry in sys.path
        if os.path.isdir(entry)
        for name in os.listdir(entry)
        if "instrumentation_" in name and name.endswith(".dist-info")
    )
    found: dict[str, _Instrumentor] = {}
    for name, folder in folders:
        from importlib.metadata import Distribution

        library, package = _library_of(name.partition("-")[0]), Distribution.at(folder)
        known, requires = BY_NAME.get(library or ""), package.requires or []
        entries = [entry for entry in package.entry_points if entry.group in _GROUPS]
        is_for_models = known or name.startswith("openinference") or _FOR_MODELS.search(" ".join(requires))
        if library and entries and is_for_models and not (known and known.is_native):
            modules = (known.module,) if known else _guess_modules(library, requires)
            found.setdefault(library, _Instrumentor(modules, entries[0].load))
    return found


def _guess_modules(library: str, requires: list[str]) -> tuple[str, ...]:
    """Guess the names of the modules that the instrumentor for `library` traces.

    `requires` has the instrumentor's requirement lines. Those of its `instruments` extra give more names.
    """
    names = [library, *(re.split(r"[^\w-]", line)[0] for line in requires if "instruments" in line)]
    return tuple(name.lower().replace("-", separator) for name in names for separator in "_.")


def _turn_on_what_is_imported() -> None:
    if "pydantic_ai.agent" in sys.modules and "pydantic-ai" not in _settled:
        _settled.add("pydantic-ai")
        _turn_on_pydantic_ai(sys.modules["pydantic_ai.agent"])
    # An instrumentor may import another library, so look again after each.
    while due := [
        name
        for name, instrumentor in _installed().items()
        if name not in _settled and any(module in sys.modules for module in instrumentor.modules)
    ]:
        _settled.add(due[0])
        if spans.provider():
            _turn_on(due[0])


def _turn_on_pydantic_ai(module: Any) -> None:
    if spans.provider() and not getattr(module.Agent, "_instrument_default", False):
        settings = sys.modules["pydantic_ai.models.instrumented"].InstrumentationSettings
        module.Agent.instrument_all(settings(tracer_provider=spans.provider()))


def _turn_on(library: str) -> None:
    with recorder.reporting_faults(library):
        instrumentor = _installed()[library].load()()
        options = {"tracer_provider": spans.provider(), "raise_exception_on_conflict": True}
        if library == "openai-agents":
            openai_agents.instrument(instrumentor, options)
        else:
            instrumentor.instrument(**options)
        _ours[library] = instrumentor
        traced.add(library)


def _give_way_to_the_project(module: Any) -> None:
    """Patch `module.BaseInstrumentor` to turn our instrumentor off when the project turns on its own.

    An instrumentor ignores a second `instrument` call, so the project's tracer provider would otherwise get
    no spans.
    """

    @recorder.wrap(module.BaseInstrumentor, "instrument")
    def _(original: Any, instrumentor: Any, **options: Any) -> Any:
        library = _library_of(".".join(type(instrumentor).__module__.split(".")[:3]))
        if library and options.get("tracer_provider", True) is not spans.provider():
            _settled.add(library)
            traced.add(library)
            _turn_off(library)
        return original(instrumentor, **options)

    # Some libraries first ask whether an instrumentor is on, and skip their own if it is.
    is_on = module.BaseInstrumentor.is_instrumented_by_opentelemetry.fget
    module.BaseInstrumentor.is_instrumented_by_opentelemetry = property(
        lambda instrumentor: instrumentor not in _ours.values() and is_on(instrumentor)
    )


def _turn_off(library: str) -> None:
    if library in _ours:
        with recorder.reporting_faults(library):
            if library == "openai-agents":
                openai_agents.release()
            _ours.pop(library).uninstrument()
