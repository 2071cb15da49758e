"""The bundled example project, whose model is scripted."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from auditor.errors import InputError

_PACKAGE = Path(__file__).parent.parent
_IN_WHEEL = _PACKAGE / "example_data"
_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "examples" / "support-desk"
_REQUIREMENTS = {
    "pytest": "pytest",
    "pydantic_ai": "pydantic-ai-slim",
    "opentelemetry.sdk": "opentelemetry-sdk",
}


def write_example(target: Path) -> None:
    try:
        if target.exists() and any(target.iterdir()):
            raise InputError(f"{target}: it is not empty. Name a new folder for the example.")
        shutil.copytree(
            _FOLDER, target, ignore=shutil.ignore_patterns("__pycache__", ".*"), dirs_exist_ok=True
        )
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}. Choose another place.") from None


def missing_packages() -> list[str]:
    """Return the names of the packages that the example needs and this interpreter lacks."""
    return [package for module, package in _REQUIREMENTS.items() if not find_spec(module)]
