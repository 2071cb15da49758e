"""Measure each agent's instructions, tools and usual model, which its parent takes over in a collapse."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Literal

from msgspec import Struct

from auditor.probes import fingerprint
from auditor.replay.learn.fits import DEFAULT_TOKENS_PER_CHAR, Fits
from auditor.replay.merging import absorbed
from auditor.replay.resumed import may_hold_history
from auditor.replay.script import CrossingScript, Edge, Script
from auditor.system.model import System

_DELEGATING_TOOL_TOKENS = 40  # assumed if the trace lacks the definition of the tool that calls a child


class Prompt(Struct, frozen=True):
    """An agent's standing prompt: the instructions and tool definitions that its threads start with."""

    # How much the trace shows. `text`: the whole text. `size`: the size, and at most a part of the text.
    # `harness`: like `size`, but most of it is text that every agent of the harness has.
    basis: Literal["text", "size", "harness"]
    tokens: int
    # The size of each line of instructions and each tool definition, by its hash.
    block_tokens: dict[int, float] = {}
    # For `harness`: the size of the agent's own instructions, from a description.
    own_tokens: int | None = None


class AgentPrompts(Struct, frozen=True):
    """Each agent's instructions, tools and usual model, which its parent takes over in a collapse."""

    prompts: dict[str, Prompt] = {}
    tool_blocks: dict[str, int] = {}  # by agent, the fingerprint of the tool that calls only that agent
    usual_models: dict[str, tuple[float, str]] = {}  # by agent, the output price and name of its usual model
    onward: frozenset[Edge] = frozenset()  # the handoffs and stages

    def added_tokens(self, host: str, guests: Iterable[str]) -> int:
        """Return the tokens of instructions and tools that `host` gains when `guests` are collapsed into it.

        Lines and tool definitions that agents share count once, and the tools that called the guests are
        subtracted.
        """
        own = self.prompts.get(host)
        blocks = dict(own.block_tokens) if own else {}
        added = beyond_harness = 0.0
        tools = []
        for guest in sorted(guests):
            prompt = self.prompts.get(guest)
            if prompt is None:
                continue
            if prompt.basis == "harness":
                added += prompt.own_tokens or 0
                beyond_harness = max(beyond_harness, prompt.tokens - (own.tokens if own else 0))
                continue
            added += max(0.0, prompt.tokens - sum(prompt.block_tokens.values()))  # what the trace hides
            for block, tokens in prompt.block_tokens.items():
                added += max(0.0, tokens - blocks.get(block, 0.0))
                blocks[block] = max(tokens, blocks.get(block, 0.0))
            tools.append(self.tool_blocks.get(guest, 0))
        added -= sum(blocks.get(tool, _DELEGATING_TOOL_TOKENS) for tool in tools)
        return round(max(added, beyond_harness))

    def lacks_instructions(self, agent: str) -> bool:
        """Whether the agent's own instructions are an unknown part of a coding agent's larger prompt.

        That is so if neither a log nor the description gives their size apart from the rest of that prompt.
        """
        return (
            agent in self.prompts
            and self.prompts[agent].basis == "harness"
            and not self.prompts[agent].own_tokens
        )

    def is_unseen(self, agent: str) -> bool:
        """Whether the traces show only the size of the agent's prompt, and not what it shares with others."""
        return agent in self.prompts and self.prompts[agent].basis == "size"

    def models_after(self, edges: frozenset[Edge]) -> dict[str, str]:
        """Map each parent that needs a more expensive model, once `edges` are collapsed, to that model.

        A parent needs the model of any child that carries on its work instead of reporting back. Otherwise a
        triage agent on a small model would look like a way to run its specialist on that model too.
        """
        usual, upgrades = self.usual_models, {}
        for host, guests in absorbed(edges & self.onward).items():
            if host in usual:
                price_usd, model = max(usual[agent] for agent in (host, *guests) if agent in usual)
                if price_usd > usual[host][0]:
                    upgrades[host] = model
        return upgrades


def measure_agent_prompts(scripts: Sequence[Script], fits: Fits, system: System) -> AgentPrompts:
    """Measure the size of each agent's instructions and tool definitions, and find its usual model.

    The size comes from one thread of each agent: among those whose prompt is logged in most detail, the one
    of median size.
    """
    seen: dict[str, list[Prompt]] = defaultdict(list)
    for script in scripts:
        crossing_into = {crossing.child: crossing for crossing in script.crossings}
        in_run: dict[str, Prompt] = {}
        resumed = may_hold_history(script.run)
        for index, thread in enumerate(script.threads):
            crossing = crossing_into.get(index)
            kind = crossing and crossing.logged.kind
            # A fork has its parent's prompt, unless the trace shows instructions of its own. The prompt of an
            # agent that gets the conversation back cannot be told from its history.
            if (
                thread
                and thread.sized
                and (kind != "fork" or fits.tokens_per_prompt_char(script.run.threads[index]) is not None)
                and not (kind == "handoff" and thread.agent in in_run)
            ):
                given_tokens = _given_tokens(script, crossing, in_run) if crossing else 0
                in_run[thread.agent] = _prompt(script, index, given_tokens, fits, system)
                # If only the size is known, a resumed agent's history would be mistaken for instructions.
                if index not in resumed or in_run[thread.agent].basis == "text":
                    seen[thread.agent].append(in_run[thread.agent])
    prompts = {}
    for agent, candidates in seen.items():
        best = min((prompt.basis for prompt in candidates), key=("text", "harness", "size").index)
        candidates = [prompt for prompt in candidates if prompt.basis == best]
        middle = median_low(prompt.tokens for prompt in candidates)
        prompts[agent] = next(prompt for prompt in candidates if prompt.tokens == middle)
    prompts |= _without_framing(prompts, scripts, system)
    onward = frozenset(
        crossing.edge for script in scripts for crossing in script.crossings if not crossing.returns
    )
    return AgentPrompts(prompts, _tool_blocks(scripts), _usual_models(scripts), onward)


def _without_framing(
    prompts: dict[str, Prompt], scripts: Sequence[Script], system: System
) -> dict[str, Prompt]:
    """Map a coding agent's subagents to their `prompts`, less the text that the harness gives them all.

    That text tells each how to be a subagent, so it does not move into the parent. The result has only the
    agents whose own text could be told apart.
    """
    children = {
        crossing.edge[1]
        for script in scripts
        for crossing in script.crossings
        if crossing.child is not None and script.run.threads[crossing.child].harness_prompt
    }
    shown = {
        agent: prompt for agent, prompt in prompts.items() if agent in children and prompt.basis == "text"
    }
    agents_per_block = Counter(block for prompt in shown.values() for block in prompt.block_tokens)
    stripped = {}
    for agent, prompt in shown.items():
        own = {block: tokens for block, tokens in prompt.block_tokens.items() if agents_per_block[block] == 1}
        if len(shown) > 1:
            stripped[agent] = Prompt("text", round(sum(own.values())), own)
        elif own_tokens := _described_tokens(agent, system):
            stripped[agent] = Prompt("harness", prompt.tokens, own_tokens=own_tokens)
    return stripped


def _described_tokens(agent: str, system: System) -> int | None:
    """Estimate the tokens in the agent's instructions from their length in the description.

    Return `None` if the description does not give that length.
    """
    described = system.agents.get(agent)
    own_chars = described.origin.instructions_chars if described and described.origin else None
    return own_chars and round(own_chars * DEFAULT_TOKENS_PER_CHAR)


def _usual_models(scripts: Sequence[Script]) -> dict[str, tuple[float, str]]:
    """Map each agent to the output price and the name of the priced model that it calls most often."""
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    prices_usd = {}
    for thread in (thread for script in scripts for thread in script.threads if thread):
        for step in thread.steps:
            if step.engine.name and step.engine.rates:
                calls[thread.agent][step.engine.name] += 1
                prices_usd[step.engine.name] = step.engine.rates.base.output_usd
    usual = {agent: counts.most_common(1)[0][0] for agent, counts in calls.items()}
    return {agent: (prices_usd[model], model) for agent, model in usual.items()}


def _tool_blocks(scripts: Sequence[Script]) -> dict[str, int]:
    """Map each agent to the hash of the name of the tool that calls it, if that tool is named after it.

    A tool with another name may call other agents too, so it stays after a collapse.
    """
    blocks = {}
    for script in scripts:
        for crossing in script.crossings:
            agent = crossing.logged.agent
            if crossing.tool and agent.lower().replace(" ", "_") in crossing.tool.lower():
                blocks[agent] = fingerprint(crossing.tool)
    return blocks


def _prompt(script: Script, index: int, given_tokens: int, fits: Fits, system: System) -> Prompt:
    """Measure the instructions and tools of thread `index`, whose parent gave it `given_tokens` of input."""
    logged, thread = script.run.threads[index], script.threads[index]
    assert thread is not None
    tokens_per_char = fits.tokens_per_prompt_char(logged)
    blocks: dict[int, float] = defaultdict(float)
    for block, chars in fits.standing(logged):
        blocks[block] += chars * (tokens_per_char or DEFAULT_TOKENS_PER_CHAR)
    if tokens_per_char is not None:
        return Prompt("text", round(sum(blocks.values())), dict(blocks))
    opening = fits.opening_tokens(logged)
    tokens = max(0, (thread.steps[0].prompt_tokens or 0) - (given_tokens if opening is None else opening))
    if not logged.harness_prompt:
        return Prompt("size", tokens, dict(blocks))
    return Prompt("harness", tokens, own_tokens=_described_tokens(logged.agent, system))


def _given_tokens(script: Script, crossing: CrossingScript, prompts: dict[str, Prompt]) -> int:
    """Return the size of the part of a child's first prompt that came from its parent.

    `prompts` has the instructions and tools measured so far in this run, by agent.
    """
    parent = script.threads[crossing.logged.parent]
    if crossing.returns or parent is None or not parent.sized:
        return crossing.brief_tokens + crossing.loaded_tokens
    asked = next((step for step in parent.steps if crossing in step.starts), parent.steps[-1])
    if crossing.logged.kind == "stage":
        return asked.kept_tokens + crossing.loaded_tokens
    own = prompts[parent.agent].tokens if parent.agent in prompts else parent.steps[0].prompt_tokens
    return (asked.call.input_tokens or 0) + asked.kept_tokens - (own or 0)
