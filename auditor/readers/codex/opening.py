"""Collect the parts of a thread's first prompt from the items before its first response."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.model import PromptPart, Thread
from auditor.probes import blocks, fingerprint
from auditor.probes.text import as_text
from auditor.readers.codex.items import as_object, text_of

_MEMORY = "# AGENTS.md instructions"
_SKILL = re.compile(r"<skill>\s*<name>([\w:.-]{1,64})</name>")


class Opening:
    """The contents of a Codex thread's first prompt: instructions, tool definitions and other text."""

    def __init__(self, base_instructions: str = "") -> None:
        self.task: str | None = None
        # Newer versions log the base instructions a second time, as a message.
        self._standing = dict.fromkeys([base_instructions] if base_instructions else [])
        self._tools: dict[str, dict[str, Any]] | None = None
        self._other_chars = 0

    def offer(self, tools: object) -> None:
        """Add tool definitions that the model was shown."""
        self._tools = (self._tools or {}) | dict(_definitions(tools))

    def instruct(self, content: object) -> None:
        """Add the content of a developer or system message to the instructions."""
        parts = content if isinstance(content, list) else [{"text": content}]
        self._standing |= dict.fromkeys(text_of([part]) for part in parts)

    def tell(self, content: object) -> None:
        """Add the length of a prompt, a brief or a fork's history to the size of the first prompt.

        Memory files and environment notes in it count as instructions instead. The first skill that it
        invokes names the task.
        """
        for part in content if isinstance(content, list) else [{"text": content}]:
            text = text_of([part]) or text_of(as_object(part).get("encrypted_content"))
            if text.startswith((_MEMORY, "<environment_context>")):
                self._standing[text] = None
                continue
            self._other_chars += len(text)
            if self.task is None and (skill := _SKILL.match(text)):
                self.task = f"${skill[1]}"

    def describe(self, thread: Thread) -> None:
        """Set `thread.prompt_parts` to the characters in the first prompt's instructions and tools.

        Only if tool definitions were logged is the whole prompt known. Then the offered tools, the hashes of
        the instruction lines and tools, and the length of the rest of the prompt are set too.
        """
        sizes: dict[PromptPart, int] = {}
        for text in filter(None, self._standing):
            sizes[_part(text)] = sizes.get(_part(text), 0) + len(text)
        thread.prompt_parts = [PromptPart(part.kind, part.name, chars) for part, chars in sizes.items()]
        if self._tools is None:  # without the tools, the log shows only a part of the prompt
            return
        thread.prompt_parts += [PromptPart("tool", name, len(as_text(d))) for name, d in self._tools.items()]
        thread.offered_tools, thread.harness_prompt = list(self._tools), False
        thread.standing = blocks("\n".join(self._standing), [])
        thread.standing += [(fingerprint(p.name), p.chars) for p in thread.prompt_parts if p.kind == "tool"]
        thread.opening_chars = self._other_chars


def _part(text: str) -> PromptPart:
    """Classify an instruction text as memory, a skill listing or plain instructions, with a size of 0."""
    if text.startswith(_MEMORY):
        return PromptPart("memory", "AGENTS.md", 0)
    if text.startswith("<skills_instructions>"):
        return PromptPart("listing", "skills", 0)
    return PromptPart("instructions", "", 0)


def _definitions(tools: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each tool definition under the name that calls use, which leaves out its namespace."""
    for tool in map(as_object, tools if isinstance(tools, list) else ()):
        if tool.get("type") == "namespace":
            yield from _definitions(tool.get("tools"))
        elif name := text_of(tool.get("name") or tool.get("type")):
            yield name, tool
