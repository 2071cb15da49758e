"""Keep recording a subprocess to which the project gives its own PYTHONPATH, or its own environment."""

from __future__ import annotations

import json
import os
from typing import Any

from . import recorder

_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def keep_recording(subprocess: Any) -> None:
    @recorder.wrap(subprocess.Popen, "__init__")
    def _(original: Any, *args: Any, **kwargs: Any) -> None:
        given = kwargs.get("env")
        inherited = os.environ if given is None else given
        if all(isinstance(name, str) for name in inherited):
            paths = [path for path in str(inherited.get("PYTHONPATH", "")).split(os.pathsep) if path]
            if recorder.VARIABLE not in inherited or paths[:1] != [_FOLDER]:
                kwargs["env"] = {
                    recorder.VARIABLE: json.dumps(recorder.SETTINGS),
                    **inherited,
                    "PYTHONPATH": os.pathsep.join(dict.fromkeys([_FOLDER, *paths])),
                }
        original(*args, **kwargs)
