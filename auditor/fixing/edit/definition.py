"""Edit a Markdown file that has YAML frontmatter."""

import re

from auditor.fixing.edit.lines import BYTE_ORDER_MARK, ByHandError, ending_of
from auditor.fixing.edit.yaml_text import Yaml
from auditor.system.definitions import frontmatter

_PARTS = re.compile(
    rf"({BYTE_ORDER_MARK}?---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))(.*)", re.DOTALL | re.MULTILINE
)


class Definition:
    """An editable Markdown file: `head` is its YAML frontmatter, and `body` the text after that."""

    def __init__(self, text: str) -> None:
        parts = _PARTS.fullmatch(text)
        if parts is None:
            raise ByHandError("The file has no frontmatter.")
        self._opening, head, self._closing, self.body = parts.groups()
        self.ending = ending_of(text)
        self.head = Yaml(head, frontmatter.fields, self.ending)

    @property
    def text(self) -> str:
        return self._opening + self.head.text + self._closing + self.body
