"""List the checks of trace text that a description requires, and find those that a pack cannot answer.

A pack has no text, so it holds the results of only the checks that were required when it was made.
"""

import hashlib
from collections.abc import Iterable

import msgspec

from auditor.model import Aspect
from auditor.probes.declared import seeks_writers
from auditor.system.model import System

Needs = dict[Aspect, list[str]]  # for each kind of check, a hash of each setting that requires it


def needs_of(system: System) -> Needs:
    """Return which checks of the traces' text the description `system` requires, and the settings for each.

    A key is a kind of check, such as "arguments" for the tools' argument schemas. Its value holds a hash of
    each setting that requires it, sorted. A kind that no setting requires is left out.
    """
    agents, tools, hints = system.agents.items(), system.tools.items(), system.traces
    shells = [name for name, tool in tools if "execute" in (tool.effects or ())]
    asked: dict[Aspect, Iterable[object]] = {
        "arguments": ((name, tool.arguments) for name, tool in tools if tool.arguments),
        "path_arguments": ((name, tool.path_argument) for name, tool in tools if tool.path_argument),
        "approvals": (tool.approval for _, tool in tools),
        "returns": ((name, agent.returns) for name, agent in agents if agent.returns),
        "refusals": (word for _, agent in agents for word in agent.refusals),
        "acceptance": (agent.acceptance for _, agent in agents),
        "writers": [True, *shells] if seeks_writers(system) else (),
        "route": [hints.route_attribute],
        "structure": [
            hints.agent_spans and ("agent_spans", sorted(hints.agent_spans)),
            hints.join_by and ("join_by", hints.join_by),
            hints.case_attribute and ("case_attribute", hints.case_attribute),
        ],
    }
    digests = {
        aspect: sorted({_digest(setting) for setting in settings if setting})
        for aspect, settings in asked.items()
    }
    return {aspect: hashes for aspect, hashes in digests.items() if hashes}


def unmet(needs: Needs, met: dict[str, list[str]]) -> list[Aspect]:
    """Return the kinds of check of the traces' text that a description requires and a pack cannot answer.

    `needs` holds what the description requires, and `met` what was checked when the pack was made. Both map
    each kind of check to hashes of its settings. A kind is returned if `met` lacks any of its hashes.
    """
    return [aspect for aspect, digests in needs.items() if not set(digests) <= set(met.get(aspect, ()))]


def _digest(value: object) -> str:
    text = msgspec.json.encode(msgspec.to_builtins(value, str_keys=True, enc_hook=str), order="sorted")
    return hashlib.sha256(text).hexdigest()[:16]
