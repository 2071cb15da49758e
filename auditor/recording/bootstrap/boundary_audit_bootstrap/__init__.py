"""The part of `boundary-audit record` that runs inside each Python process of the recorded command.

It runs on the project's interpreter (3.9 or later), so it imports nothing else of boundary-audit. It imports
no library before the project does, because projects set variables that libraries read on import.
"""

from . import children, imports, instrumentors, model_requests, recorder, redirect, spans


def start() -> None:
    redirect.install()
    if recorder.ask("hello") is None:
        return  # the recording has ended
    imports.after("subprocess", children.keep_recording)
    if recorder.SETTINGS["instrument"]:
        imports.after("_pytest.config", _add_pytest_plugin)
        spans.install()
        instrumentors.install()
        model_requests.install()
    imports.install()


def _add_pytest_plugin(config_module: object) -> None:
    from . import pytest_plugin

    pytest_plugin.install(config_module)
