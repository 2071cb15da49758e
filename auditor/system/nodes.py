"""Parse YAML or JSON into a tree that keeps line numbers, and keeps scalars as unconverted text.

The key that holds a scalar decides its type, so `no` and `4.10` stay text where text is wanted.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from auditor.hints import Hint
from auditor.system.problems import UnreadableError, quoted

MAX_CHARS = 1_000_000
MAX_DEPTH = 64
MAX_VALUES = 200_000  # counted with every alias expanded
CURLY_QUOTES = tuple("\u201c\u201d\u201e\u2018\u2019")

_NUMBER = re.compile(r"[-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_ODD_INDENT = re.compile(r"^[ \t]*[\u2000-\u200b\u202f\u3000]", re.MULTILINE)


class Node(Struct):
    line: int
    value: "str | list[Node] | dict[str, Node]"
    plain: bool = False  # a scalar without quotes
    key_line: int = 0  # the line of its key, if it is a value in a mapping
    size: int = 1
    depth: int = 0

    @property
    def is_null(self) -> bool:
        return self.plain and self.value in ("", "~", "null", "Null", "NULL")

    def data(self) -> Any:
        """Convert the node to plain JSON data, reading scalars by the rules of YAML 1.2."""
        if isinstance(self.value, list):
            return [child.data() for child in self.value]
        if isinstance(self.value, dict):
            return {key: child.data() for key, child in self.value.items()}
        if not self.plain:
            return self.value
        if self.value.lower() in ("true", "false"):
            return self.value.lower() == "true"
        number = as_number(self.value)
        return None if self.is_null else self.value if number is None else number


class Document(Struct):
    root: Node | None  # None for a file with nothing but comments
    faults: list[tuple[int, str]]  # each error's line and message; the rest of the file was still read


def as_number(text: str) -> int | float | None:
    if len(text) > 40 or not _NUMBER.fullmatch(text):
        return None
    number = int(text) if text.lstrip("+-").replace("_", "").isdigit() else float(text)
    return None if abs(number) == float("inf") else number


def parse(text: str) -> Document:
    if len(text) > MAX_CHARS:
        raise UnreadableError(f"has more than {MAX_CHARS:,} characters.", hint=Hint.SPLIT_DESCRIPTION)
    text = text.replace("\u00a0", " ")  # as in text pasted from a page
    if odd := _ODD_INDENT.search(text):
        raise UnreadableError(
            "is indented with a special space. Retype the indentation with ordinary ones.",
            _line_at(text, odd.start()),
        )
    try:
        return _parse(text)
    except UnreadableError:
        if "\t" not in text:
            raise
    # Expanding tabs is unambiguous unless some lines are indented with spaces and others with tabs.
    tabbed = re.search(r"^ *\t[ \t]*[^\s#]", text, re.MULTILINE)
    if tabbed and re.search(r"^ +[^\s#]", text, re.MULTILINE) and not text.lstrip().startswith("{"):
        raise UnreadableError(
            "is indented with a tab, and other lines with spaces, so its depth is unclear. Use spaces.",
            _line_at(text, tabbed.start()),
        )
    return _parse(text.expandtabs(2))


def _line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1


def _parse(text: str) -> Document:
    import yaml

    try:
        return _Builder(yaml.parse(text, yaml.BaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        raise UnreadableError(
            f"holds the control character U+{error.character:04X}. Remove it, if this is a text file.",
            _line_at(text, error.position),
        ) from None
    except (ValueError, OverflowError):
        raise UnreadableError(
            "holds a \\U escape that is no character. Put the text in single quotes."
        ) from None


def _syntax_error(error: Any, text: str) -> UnreadableError:
    problem, context = str(error.problem), str(error.context)
    line = error.problem_mark.line + 1
    opened = error.context_mark.line + 1 if error.context_mark else line
    near = [nearby_line.lstrip() for nearby_line in text.split("\n")[max(0, line - 2) : line]]
    if any(nearby_line.startswith("```") for nearby_line in near):
        remedy = "Remove the ``` lines of the Markdown code block."
    elif any(nearby_line.startswith(("//", "/*")) for nearby_line in near):
        remedy = "Remove the comment, or start it with #."
    elif "escape" in problem:
        remedy = "Put text that holds a backslash in single quotes."
    elif "quoted" in context:
        line, remedy = opened, "Close the quote that opens on this line."
    elif "flow" in context:
        remedy = (
            f"Check the commas and brackets from line {opened} on, and quote text that holds `:`, `[` or `,`."
        )
    elif "alias" in context or "cannot start" in problem:
        remedy = "Put text that starts with a symbol in quotes."
    elif "simple key" in context:
        line, remedy = opened, "Write `key: value`, with a space after the colon."
    else:
        remedy = "Check the indentation here and on the line above, and quote text that holds `: `."
    return UnreadableError(f"is not valid YAML or JSON: {problem}. {remedy}", line)


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node] = {}
        self._faults: list[tuple[int, str]] = []

    def document(self) -> Document:
        roots = []
        for event in self._events:
            if _kind(event) == "DocumentStart" and not (root := self._node(next(self._events), 0)).is_null:
                roots.append(root)
            if len(roots) > 1:
                raise UnreadableError(
                    "starts a second YAML document. Remove the `---` above, or make it a file of its own.",
                    roots[1].line,
                )
        return Document(roots[0] if roots else None, self._faults)

    def _node(self, event: Any, depth: int) -> Node:
        line, kind = event.start_mark.line + 1, _kind(event)
        if kind == "Alias":
            node = self._alias(event.anchor, line)
        elif kind == "Scalar":
            # JSON spells a character beyond U+FFFF as two escapes.
            text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            text = text.strip() if event.style in ("|", ">") else text
            node = Node(line, text, plain=event.style is None and event.tag is None)
        else:
            _check_limits(line, depth, 0)
            node = self._collection(kind, line, depth + 1)
        _check_limits(line, depth + node.depth, node.size)
        if kind != "Alias":
            if event.tag not in (None, "tag:yaml.org,2002:str"):
                self._faults.append(
                    (line, f"the tag {quoted(event.tag)} is not supported. Quote or remove it.")
                )
            if event.anchor:
                self._anchors[event.anchor] = node
        return node

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise UnreadableError(
                f"{quoted('*' + anchor)} refers to no finished anchor. If it is a pattern, quote it.",
                line,
            )
        node = self._anchors[anchor]
        return Node(node.line, node.value, node.plain, size=node.size, depth=node.depth)

    def _collection(self, kind: str, line: int, depth: int) -> Node:
        items, size = [], 1
        while not _kind(event := next(self._events)).endswith("End"):
            items.append(self._node(event, depth))
            size += items[-1].size
            _check_limits(items[-1].line, 0, size)
        value = items if kind == "SequenceStart" else self._mapping(items)
        return Node(line, value, size=size, depth=1 + max((item.depth for item in items), default=0))

    def _mapping(self, items: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            value.key_line = key.line
            if not isinstance(key.value, str):
                self._faults.append((key.line, "a key must be text. Put it in quotes."))
            elif key.plain and key.value.startswith(CURLY_QUOTES):
                self._faults.append((key.line, f"{quoted(key.value)} is in curly quotes. Use straight ones."))
            elif key.value == "<<" and key.plain:
                for base in value.value if isinstance(value.value, list) else [value]:
                    if isinstance(base.value, dict):
                        merged = base.value | merged
                    else:
                        self._faults.append((key.line, "`<<` takes a mapping, such as `<<: *defaults`."))
            elif key.value in own:
                first = own[key.value].key_line
                self._faults.append(
                    (key.line, f"{quoted(key.value)} is already given on line {first}. Keep one of the two.")
                )
            else:
                own[key.value] = value
        return merged | own


def _kind(event: Any) -> str:
    return type(event).__name__.removesuffix("Event")


def _check_limits(line: int, depth: int, size: int) -> None:
    if depth > MAX_DEPTH:
        raise UnreadableError(f"is nested more than {MAX_DEPTH} levels deep. Flatten it.", line)
    if size > MAX_VALUES:
        raise UnreadableError(
            f"has more than {MAX_VALUES:,} values once its aliases are written out. Use fewer aliases.", line
        )
