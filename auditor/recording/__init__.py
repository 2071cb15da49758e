"""Runs a command with a receiver for its OpenTelemetry spans, so that no collector is needed."""

import os
from collections.abc import Sequence
from pathlib import Path

from auditor.errors import InputError
from auditor.recording.child import run_child
from auditor.recording.environment import environment
from auditor.recording.receiver import receiving
from auditor.recording.store import Recording, Store

__all__ = ["Recording", "record"]


def record(
    command: Sequence[str], output: str | Path, *, append: bool = False, replace: bool = False
) -> Recording:
    """Run `command`, and keep the spans that it exports in the folder `output`.

    A folder that holds an earlier recording needs `append` or `replace`. Raises `InputError` for bad input.
    """
    if isinstance(command, str) or not command:
        raise InputError("give the command as a list of words, such as ['pytest', 'evals/'].")
    store = Store(Path(output), append=append, replace=replace)
    with receiving(store) as (endpoint, settle):
        exit_code = run_child(command, environment(os.environ, endpoint), settle)
    return store.close(exit_code)
