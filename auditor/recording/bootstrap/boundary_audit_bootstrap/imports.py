"""Run code after the project imports a module, and report which of its own files it imported."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import recorder

_NOT_THE_PROJECTS = (
    os.path.dirname(os.__file__) + os.sep,
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
)

_after_module: dict[str, list[Callable[[Any], None]]] = {}
_after_libraries: list[Callable[[], None]] = []
_reported: set[str] = set()


class _Thread(threading.local):
    is_finding = False
    is_in_library = False


_thread = _Thread()


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    after("_pytest.assertion", _stay_ahead_of_pytest)
    atexit.register(report_project_files)


def _stay_ahead_of_pytest(assertion: Any) -> None:
    """Patch `assertion`, the module `_pytest.assertion`, so that our import hook stays ahead of pytest's.

    Otherwise we would not see a pytest plugin being imported, and could act while it is only partly loaded.
    """

    @recorder.wrap(assertion, "install_importhook")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        hook = original(*args, **kwargs)
        sys.meta_path.sort(key=lambda finder: not isinstance(finder, _Finder))
        return hook


def after(name: str, callback: Callable[[Any], None]) -> None:
    """Call `callback` with the named module once it is imported. The callback must import nothing new."""
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        _after_module.setdefault(name, []).append(callback)


def after_libraries(callback: Callable[[], None]) -> None:
    """Register `callback` to run after each import of an installed library that no other library began.

    No library is half imported at that point, so the callback may import modules.
    """
    _after_libraries.append(callback)


def _notify() -> None:
    _thread.is_in_library = True
    try:
        for callback in _after_libraries:
            with recorder.reporting_faults("a library"):
                callback()
    finally:
        _thread.is_in_library = False


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def report_project_files() -> None:
    """Send the `record` process the paths of the project's modules imported since the last call.

    The standard library, installed packages and our own modules are left out.
    """
    files = []
    for name in sys.modules.copy().keys() - _reported:
        _reported.add(name)
        try:  # not `getattr`, which would load a lazy module
            path = object.__getattribute__(sys.modules[name], "__dict__")["__file__"]
        except (AttributeError, KeyError):
            continue
        if isinstance(path, str) and not is_installed(path) and not path.startswith(_NOT_THE_PROJECTS):
            files.append(os.path.abspath(path))
    if files:
        recorder.ask("imported", files=files)


class _Finder:
    """An import hook that wraps a module's loader, if callbacks must run once the module is imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if _thread.is_finding or (_thread.is_in_library and name not in _after_module):
            return None
        _thread.is_finding = True
        try:
            later = sys.meta_path[sys.meta_path.index(self) + 1 :]
            specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            _thread.is_finding = False
        if spec and hasattr(spec.loader, "exec_module"):
            is_library = not _thread.is_in_library and is_installed(spec.origin or "")
            if is_library or name in _after_module:
                spec.loader = _Loader(spec, is_library)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: Any, is_outermost_library: bool) -> None:
        self._spec, self._loader, self._is_outermost_library = spec, spec.loader, is_outermost_library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        __tracebackhide__ = True
        self._spec.loader = module.__loader__ = self._loader
        was_in_library = _thread.is_in_library
        _thread.is_in_library = was_in_library or self._is_outermost_library
        try:
            self._loader.exec_module(module)
        finally:
            _thread.is_in_library = was_in_library
        name = self._spec.name
        for callback in _after_module.pop(name, ()):
            with recorder.reporting_faults(name):
                callback(module)
        if self._is_outermost_library and not was_in_library:
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and name in sys.modules:  # Python sets this only after we return
                setattr(sys.modules[parent], child, sys.modules[name])
            _notify()
