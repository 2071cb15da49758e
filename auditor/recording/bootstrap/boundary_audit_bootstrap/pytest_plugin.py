"""A pytest plugin that makes each test an eval case, named by its node id and scored by its outcome.

A process runs one test at a time, so `record` gives a test the spans that start while it runs. Unlike a
parent span, that also works across threads, subprocesses and event loops that outlive a test.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from . import imports, recorder

_FAILURE_CHARS = 20_000
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def install(config_module: Any) -> None:
    """Patch pytest's configuration to register our plugin.

    Naming it in PYTEST_PLUGINS would make pytest fail in a subprocess that lacks our path.
    """

    @recorder.wrap(config_module, "get_config")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        config = original(*args, **kwargs)
        plan = recorder.ask("pytest_started")
        if plan and not plan["is_inside_a_case"]:
            config.pluginmanager.register(_plugin(plan["is_listing"], plan["select"]), "boundary-audit")
        return config


def _take_a_lane() -> None:
    """Give this pytest process and its children a random id (a lane) that marks their spans."""
    recorder.SETTINGS["lane"] = lane = os.urandom(6).hex()
    os.environ[recorder.VARIABLE] = json.dumps(recorder.SETTINGS)
    address = f"http://127.0.0.1:{recorder.SETTINGS['port']}"
    for name, path in zip(_ENDPOINTS, ("", "/v1/traces")):
        if os.environ.get(name, "").startswith(address):
            os.environ[name] = f"{address}/lane/{lane}{path}"


def _plugin(is_listing: bool, select: list[str] | None) -> object:
    pytest = import_module("pytest")
    hook: Callable[..., Callable[[Any], Any]] = pytest.hookimpl

    class Plugin:
        def __init__(self) -> None:
            self.names: dict[Any, str] = {}  # taken early, because xdist adds a test's group to its node id
            self.reports: list[Any] = []

        @hook(tryfirst=True)
        def pytest_cmdline_main(self, config: Any) -> None:
            if is_listing:
                config.option.collectonly = True
            if select is not None:
                config.option.maxfail = 0  # a project's -x would leave the other cases unrun
            _take_a_lane()

        def pytest_itemcollected(self, item: Any) -> None:
            self.names[item] = item.nodeid

        @hook(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
            yield
            by_name = {self.names.get(item, item.nodeid): item for item in items}
            if select is not None:
                items[:] = [by_name[name] for name in select if name in by_name]
            if is_listing:
                recorder.ask("listed", names=list(by_name))

        @hook(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            self.reports = []
            if recorder.must_stop(recorder.ask("case_started", name=self.names.get(item, item.nodeid))):
                pytest.exit("the recording was stopped")
            result = yield
            imports.report_project_files()
            outcome, failure = _outcome(self.reports, is_cut_short=result.excinfo is not None)  # type: ignore[attr-defined]
            recorder.ask("case_ended", outcome=outcome, failure=failure[-_FAILURE_CHARS:])

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.when == "setup":  # a plugin may run the test again, and the last try counts
                self.reports = []
            self.reports.append(report)

    return Plugin()


def _outcome(reports: list[Any], is_cut_short: bool) -> tuple[str, str]:
    """Return a test's outcome and its failure text (or ""), from its setup, call and teardown `reports`.

    An expected failure is `failed`. A test that neither `passed` nor `failed` is `interrupted` if an
    exception ended pytest's run of it (`is_cut_short`), and otherwise `skipped`.
    """
    # An expected failure is still a wrong answer.
    failures = [
        report for report in reports if report.failed or (report.skipped and hasattr(report, "wasxfail"))
    ]
    if failures:
        return "failed", "\n".join(report.longreprtext for report in failures)
    if any(report.when == "call" and report.passed for report in reports):
        return "passed", ""
    return "interrupted" if is_cut_short else "skipped", ""
