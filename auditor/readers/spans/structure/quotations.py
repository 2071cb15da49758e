"""Find which earlier answers each stage of a pipeline was shown, by matching phrases."""

from itertools import groupby

from auditor.probes.phrases import Phrases, checksums
from auditor.readers.spans.span import Reply
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.boundaries import SLACK_S

# Texts on one subject share a phrase here and there, but not this many in a row.
_QUOTED_PHRASES = 3
_MAX_THREADS = 200  # the comparison is quadratic


def answers_seen(threads: list[TracedAgent]) -> dict[TracedAgent, list[int]]:
    """Map each agent in a pipeline to the indices in `threads` of the agents whose output is in its input.

    An agent is left out if too little text was logged to tell.
    """
    stages = {stage for agent in threads if agent.kind == "stage" for stage in (agent, agent.parent)}
    if not stages or len(threads) > _MAX_THREADS:
        return {}
    written = {agent: _written(agent) for agent in threads if not agent.aside}
    fetched = {agent: _fetched(agent) for agent in threads}
    seen = {}
    for agent in threads:
        if agent not in stages or not _prompts(agent):
            continue
        told = set(checksums(*_prompts(agent)))
        shown = told.union(*fetched[agent])
        earlier = [other for other in written if other.span.begin < agent.span.begin]
        done = {
            other
            for other in earlier
            if other in stages and other.worked_until_s <= agent.span.begin + SLACK_S
        }
        found = {other for other in earlier if any(_is_quoted(text, shown) for text in written[other])}
        # A stage may hand on what its tools found in place of an answer.
        found |= {other for other in done if any(_is_quoted(text, told) for text in fetched[other])}
        # An answer of a word or two cannot be traced, and may well have decided what ran next.
        found |= {other for other in done if (reply := _last_reply(other)) and not reply.phrases}
        if done <= found or (_all_logged(agent) and all(map(_last_reply, done))):
            seen[agent] = [index for index, other in enumerate(threads) if other in found]
    return seen


def _last_reply(agent: TracedAgent) -> Reply | None:
    request = agent.requests[-1].request if agent.requests else None
    return request.reply if request and request.reply and request.reply.chars else None


def _prompts(agent: TracedAgent) -> list[Phrases]:
    prompts = (span.request.prompt for span in agent.requests if span.request)
    return [prompt.phrases for prompt in prompts if prompt and prompt.phrases is not None]


def _written(agent: TracedAgent) -> list[list[int]]:
    """Return one list for each of the agent's replies, with a checksum of each phrase in that reply.

    Phrases from its first prompt are left out, since other agents in the pipeline may share that task, unless
    the reply has no others.
    """
    given = set(checksums(*_prompts(agent)[:1]))
    replies = (span.request.reply for span in agent.requests if span.request)
    texts = [checksums(reply.phrases) for reply in replies if reply and reply.phrases]
    return [[phrase for phrase in text if phrase not in given] or text for text in texts]


def _fetched(agent: TracedAgent) -> list[list[int]]:
    """Return one list for each text that the agent received after its first prompt, such as a tool result.

    Each list holds a checksum of each phrase in that text.
    """
    found = [span.tool.phrases for span in agent.tools if span.tool]
    found += [
        span.request.latest.phrases for span in agent.requests[1:] if span.request and span.request.latest
    ]
    return [checksums(packed) for packed in found if packed]


def _is_quoted(text: list[int], shown: set[int]) -> bool:
    """Whether a text is quoted in an agent's input, `shown`. Both are given as checksums of their phrases.

    It is if `shown` holds at least half of the text's phrases, or several in a row.
    """
    run_lengths = [len(list(run)) for held, run in groupby(text, shown.__contains__) if held]
    return 2 * sum(run_lengths) >= len(text) or max(run_lengths, default=0) >= _QUOTED_PHRASES


def _all_logged(agent: TracedAgent) -> bool:
    """Whether all of the agent's input is known: each prompt was parsed, or adds only logged tool results."""
    results = [span for span in agent.tools if span.tool and span.tool.phrases is not None]
    read = {id(agent.askers[id(span)][1]) for span in results}
    explained = [False] + [bool(call.tools) and read.issuperset(map(id, call.tools)) for call in agent.calls]
    requests = (span.request for span in agent.requests if span.request)
    return all(
        by_tools or request.latest or (request.prompt and request.prompt.phrases is not None)
        for by_tools, request in zip(explained, requests, strict=False)
    )
