"""Reduce a request's prompt and reply to sizes, fingerprints and phrase checksums."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

from auditor.model import PromptPart
from auditor.probes import Probes, blocks, fingerprint
from auditor.probes.phrases import Phrases, phrases
from auditor.probes.restraint import forbids_answering
from auditor.probes.text import as_text, decoded
from auditor.readers.spans.messages import Conversation, Message, tool_definitions
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Asked, Prompt, Reply, Standing
from auditor.readers.spans.values import as_name, dig, parsed
from auditor.readers.spans.vocabularies.smolagents import split_team
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# Tools through which an agent hands in its own answer, and the argument that holds it.
ANSWER_TOOLS = {"final_answer": "answer", "final_result": None, "set_model_response": None}
_DOCUMENT_CHARS = 300  # shorter arguments are queries and paths, which stages share by chance


def prompt_of(span: RawSpan, vocabulary: Vocabulary, probes: Probes) -> Prompt | None:
    """Reduce a request's prompt to sizes, hashes and tool names, or return None if the span logs no prompt.

    `vocabulary` says which attributes hold the prompt, and `probes` measures its text.
    """
    conversation = Conversation(first(vocabulary.prompt, span), "user")
    system = [message for message in conversation.messages if message.role == "system"]
    system = system or Conversation(first(vocabulary.instructions, span), "system").messages
    instructions = "\n".join([text for message in system for text in message.texts])
    tools = first(vocabulary.offered_tools, span) or conversation.tools or None
    rest = [message for message in conversation.messages if message.role != "system"]
    if not rest and not instructions and tools is None:
        return None
    chars, has_history, opening, since_reply = 0, False, None, []
    for message in rest:
        chars += sum(map(len, message.texts + message.others))
        chars += sum(len(name) + len(as_text(given)) for _, name, given in message.calls if given is not None)
        if message.role == "user":
            since_reply += message.texts
            opening = opening or "\n".join(message.texts)
        else:
            has_history, since_reply = True, []
    # Tool results are left out of the phrases: they are most of the text, and a history that holds a stage's
    # results holds its answer too.
    spoken = (text for message in rest if message.role != "tool" for text in message.texts)
    return Prompt(
        _standing(instructions, None if tools is None else as_text(tools)),
        chars or None,  # with content off, messages may remain as skeletons
        fingerprint(opening) if opening else None,
        probes.brief("\n".join(since_reply)) if since_reply else None,
        has_history if rest else None,
        _standing_phrases(instructions) + phrases(spoken) if chars else None,
    )


def prompt_is_cut(span: RawSpan, vocabulary: Vocabulary) -> bool:
    """Whether the exporter truncated the prompt, so that its JSON never closes. Only its ends are read."""
    for source in vocabulary.prompt:
        if type(source) is str and type(value := span.attributes.get(source)) is str:
            return value.startswith(('[{"', '{"')) and not value[-8:].rstrip().endswith(("]", "}"))
    return False


def declared_prompt(span: RawSpan, vocabulary: Vocabulary) -> Prompt | None:
    """Return a summary of the instructions and tool names that an agent's own span declares.

    Return None if the span declares neither.
    """
    instructions, tools = (
        first(vocabulary.agent_instructions, span),
        parsed(first(vocabulary.agent_tools, span)),
    )
    names = list(filter(None, map(as_name, tools))) if type(tools) is list else None
    if type(instructions) is not str and names is None:
        return None
    of_framework = first(vocabulary.framework_prompt, span) is not None
    standing = _standing(as_name(instructions) or "", None)
    return Prompt(Standing(standing.blocks, names, of_framework, standing.parts, standing.forbids_answering))


@lru_cache(maxsize=256)
def _standing_phrases(instructions: str) -> Phrases:
    return phrases([instructions])


@lru_cache(maxsize=256)
def _standing(instructions: str, tools: str | None) -> Standing:
    """Reduce an agent's instructions and tool definitions to sizes, hashes and tool names.

    `tools` holds the definitions as JSON text, and is None if they were not logged.
    """
    definitions: list[Any] = tool_definitions(tools)
    names = [str(definition.get("name") or definition["type"]) for definition in definitions]
    instructions, team_chars = split_team(instructions)
    tool_chars = team_chars | {
        name: len(as_text(definition)) + 1 for name, definition in zip(names, definitions, strict=True)
    }
    # A tool's block is keyed by its name, so that a replay can find and remove a child's tool.
    tool_blocks = [(fingerprint(name), chars) for name, chars in tool_chars.items()]
    parts = [PromptPart("instructions", "", len(instructions))] if instructions else []
    parts += [PromptPart("tool", name, chars - 1) for name, chars in tool_chars.items()]
    return Standing(
        blocks(instructions, []) + tool_blocks,
        None if tools is None else names,
        parts=parts,
        forbids_answering=forbids_answering(instructions),
    )


def reply_of(span: RawSpan, vocabulary: Vocabulary, probes: Probes) -> Reply | None:
    """Reduce a model's reply to sizes, hashes and tool calls, or return None if it is empty or not logged."""
    value = first(vocabulary.reply, span)
    if value is None:
        return None
    chars, texts, asked, answer = 0, [], [], None
    documents = []
    messages = Conversation(value, "assistant").messages
    for message in messages:
        texts += message.texts
        chars += sum(map(len, message.others))
        for call_id, name, arguments in message.calls:
            arguments = decoded(arguments) if type(arguments) is str else arguments
            call = probes.tool_call(name, arguments)
            asked.append(Asked(call_id, call, _bare_print(arguments)))
            if name in ANSWER_TOOLS or (call.arguments_chars or 0) >= _DOCUMENT_CHARS:
                documents.append(as_text(arguments))
            chars += call.arguments_chars or 0
            if name in ANSWER_TOOLS and arguments is not None:
                answer = probes.answer(answer_in(name, arguments))
    if texts and not asked:
        answer = probes.answer("\n".join(texts))
        documents = texts
    chars += sum(map(len, texts))
    if not chars and not asked:
        return None
    quotable = phrases(documents, closed_only=True) if documents else b""
    return Reply(chars or None, asked, answer, quotable, _rounds(messages) if len(messages) > 2 else 1)


def _rounds(reply: list[Message]) -> int:
    """Return how many model responses a logged reply holds: one, and another after each tool result."""
    roles = [message.role for message in reply]
    # A reply that contains a user message only repeats the history.
    return 1 if "user" in roles else 1 + list(pairwise(roles)).count(("tool", "assistant"))


def _bare_print(arguments: Any) -> int | None:
    """Return the fingerprint of a tool's only argument's value, or None unless it has exactly one."""
    if type(arguments) is not dict or len(arguments) != 1:
        return None
    return fingerprint(as_text(*arguments.values()))


def answer_in(tool: str, arguments: Any) -> Any:
    """Return the agent's answer from the arguments of a tool that delivers it, such as `final_answer`.

    `tool` must be a key of `ANSWER_TOOLS`, which names the argument that holds the answer. If it names none,
    or that argument is empty, all the arguments are the answer.
    """
    key = ANSWER_TOOLS[tool]
    return (dig(parsed(arguments), key) if key else None) or arguments
