"""The output formats of a check. Each format is the module of that name, imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reports.check.document import Check

FORMATS = ["text", "json", "markdown", "junit", "html"]
BY_ENDING = {".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html", ".htm": "html"}


def render(check: "Check", format: str) -> str:
    """Render a check in the named format. The text ends with a line break; write it as UTF-8."""
    if format not in FORMATS:
        raise ValueError(f"a check has no format {format!r}; choose from {', '.join(FORMATS)}")
    text: str = import_module(f"reports.check.{format}").render(check)
    return text
