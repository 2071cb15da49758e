"""Collect the sizes of the parts of a thread's first prompt, as far as the log shows them."""

from collections import Counter
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from auditor.files.json_records import decode
from auditor.model import Block, PromptPart, Thread
from auditor.probes.text import as_path, as_text, blocks, fingerprint
from auditor.readers.claude.lines import Attachment, Line

_LISTINGS = {"skill_listing": "skills", "agent_listing_delta": "agents", "deferred_tools_delta": "tools"}
_ANY = msgspec.json.Decoder()


class Opening(Struct, array_like=True, gc=False):
    """The sizes and hashes of a thread's system prompt, tool definitions and first message."""

    system: list[Block] | None = None
    tool_chars: dict[str, int] | None = None
    deferred_tools: list[str] = []  # only their names are sent, until the model asks for one
    parts: list[PromptPart] = []  # what the harness attaches to the first message
    attached: list[Block] = []  # the hash and size of each line of `parts`
    message_chars: int = 0

    def take_shape(self, shape: Raw) -> None:
        """Record the hashes and sizes of the system prompt and tools, exactly as they were sent.

        `shape` is the log's field of that name: JSON that holds a request's `system` and `tools`.
        """
        self.system, self.tool_chars = _shape(bytes(shape))

    def take_snapshot(self, snapshot: Attachment) -> None:
        """Record the system prompt and tools from a `prompt_snapshot` attachment, unless already known.

        Only a later snapshot lists the tools, so the two are recorded separately.
        """
        if self.system is None and (texts := _texts(_items(snapshot.system_prompt), "text")):
            self.system = blocks("\n".join(texts), [])
        if self.tool_chars is None and snapshot.tools:
            self.tool_chars = _tool_chars(_items(snapshot.tools))

    def attach(self, attachment: Attachment, line: Line) -> None:
        """Record the size of an attachment to the first message, such as a memory file or a skill list."""
        kind = attachment.type or ""
        text = "\n".join(_texts(_items(line.rendered), "content"))
        if kind == "deferred_tools_delta":
            self.deferred_tools += _texts(_items(attachment.added_names), "name")
        if kind in _LISTINGS:
            text = text or "\n".join(_texts(_items(attachment.added_lines or attachment.content), "text"))
            self._add(PromptPart("listing", _LISTINGS[kind], len(text)), text)
        elif kind == "instructions":
            for file in _items(attachment.files):
                if isinstance(file, dict) and isinstance(content := file.get("content"), str):
                    path = str(file.get("path")).removeprefix(f"{line.cwd}/").removeprefix(f"{line.cwd}\\")
                    self._add(PromptPart("memory", as_path(path), len(content)), content)
        elif kind in ("file", "directory", "selected_lines_in_ide"):
            self.message_chars += len(text)
        else:
            self._add(PromptPart("instructions", "", len(text)), text)

    def _add(self, part: PromptPart, text: str) -> None:
        if text:
            self.parts.append(part)
            self.attached += blocks(text, [])

    def describe(self, thread: Thread) -> None:
        """Set the thread's prompt parts and offered tools from what was collected."""
        parts = [PromptPart("instructions", "", sum(size for _, size in self.system or ()))]
        parts += [PromptPart("tool", name, size) for name, size in (self.tool_chars or {}).items()]
        chars: Counter[PromptPart] = Counter()
        for part in (*parts, *self.parts):
            chars[replace(part, chars=0)] += part.chars
        thread.prompt_parts = [replace(part, chars=size) for part, size in chars.items() if size]
        if self.tool_chars is not None:
            thread.offered_tools = list(dict.fromkeys([*self.tool_chars, *self.deferred_tools]))
            if self.system is not None:
                tools = [(fingerprint(name), size) for name, size in self.tool_chars.items()]
                thread.standing = [*self.system, *tools, *self.attached]
                thread.opening_chars = self.message_chars or None


@lru_cache(maxsize=32)  # most threads of a project share a few shapes
def _shape(raw: bytes) -> tuple[list[Block] | None, dict[str, int] | None]:
    """Parse the JSON of a request's `system` and `tools`, or return `(None, None)` if it is not an object.

    Return the (hash, length) of each system prompt line, and each tool definition's length by name.
    """
    shape = decode(_ANY, raw)
    if not isinstance(shape, dict):
        return None, None
    system = "\n".join(_texts(_listed(shape.get("system")), "text"))
    return blocks(system, []), _tool_chars(_listed(shape.get("tools")))


def _tool_chars(tools: list[Any]) -> dict[str, int]:
    """Map each tool's name to the length of its definition, leaving out tools whose loading is deferred."""
    return {
        as_path(tool["name"]): len(as_text(tool))
        for tool in tools
        if isinstance(tool, dict) and isinstance(tool.get("name"), str) and not tool.get("defer_loading")
    }


def _items(raw: Raw) -> list[Any]:
    """Decode a raw JSON field as a list, wrapping a single value. A missing field gives an empty list.

    These fields are undocumented. They are decoded apart from their line, so that an unexpected type cannot
    make the whole line unreadable.
    """
    return _listed(decode(_ANY, raw)) if raw else []


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(items: list[Any], key: str) -> list[str]:
    """Return the strings among `items`, taking the value under `key` from each item that is an object."""
    texts = (item.get(key) if isinstance(item, dict) else item for item in items)
    return [text for text in texts if isinstance(text, str)]
