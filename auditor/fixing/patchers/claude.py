"""Patch Claude Code's frontmatter and settings. docs/accuracy.md says how each patch was tested."""

from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers.claude_collapse import collapse, remove
from auditor.fixing.patchers.claude_settings import Settings
from auditor.fixing.patchers.model_name import check_family
from auditor.system.definitions.claude_agent import tool_entries
from auditor.system.definitions.claude_project import FORCE_MODEL
from auditor.system.grants import covers, denies, is_pattern, mcp_parts
from auditor.system.harness import MAIN
from auditor.system.stacks.stack import split_cap
from auditor.tokens import BYTES_PER_TOKEN

_IS_RECENT = "Claude Code 2.1.358 was seen to apply this key; an older version may ignore it."


def _file(job: Job) -> str:
    """Return the path of the file that defines the job's agent, or raise `ByHandError` if there is none."""
    if file := job.context.origin(job.agent).defined_in:
        return file
    if job.agent in job.context.stack(job.agent).built_in_agents:
        raise ByHandError(f"{job.agent} is built in, so it has no file.")
    raise ByHandError(f"The definition of {job.agent} is not among the files given with `--system`.")


def _has_built_in(job: Job) -> bool:
    """Whether the change also applies to a built-in agent, which only the settings can configure."""
    return not set(job.context.stack(job.agent).built_in_agents).isdisjoint(job.agents)


def _model(job: Job) -> None:
    check_family(job.context.models(job.agent) or ["claude"], job.value)
    settings = Settings(job)
    if job.agent == MAIN:
        settings.refuse_if_set("ANTHROPIC_MODEL")
        if "model" not in job.context.origin(MAIN).key_lines:
            settings.set(("model",), job.value)
            return
    elif MAIN in job.agents and job.context.follows_root(job.agent):
        return
    else:
        settings.refuse_if_set(FORCE_MODEL)
    with job.editing(_file(job)) as definition:
        definition.head.set(["model"], job.value)
    if job.agent != MAIN:
        job.notes.append("A `model` argument in the Agent call still outranks the frontmatter.")


def _limit_turns(job: Job) -> None:
    if job.agent == MAIN:
        raise ByHandError("It is a flag, and no file holds it.")
    with job.editing(_file(job)) as definition:
        definition.head.set(["maxTurns"], int(job.value))
    job.notes.append("At the limit Claude Code stops the agent, with no closing summary.")


def _drop_tools(job: Job) -> None:
    tools = job.value.split(",")
    if MAIN in job.agents and job.context.denies_for_all(MAIN):
        for tool in tools:
            Settings(job).deny(tool)
        return
    with job.editing(_file(job)) as definition:
        head = definition.head
        listed = tool_entries(head.get("tools")) if "tools" in head.data else ["*"]
        head.remove_items(
            ["tools"], [entry for entry in listed if not is_pattern(entry) and _grants_any(entry, tools)]
        )
        # Tools that come from a pattern, from `memory` or from the agent's own servers have to be denied.
        left = [entry for entry in listed if is_pattern(entry)] + job.context.origin(job.agent).extra_tools
        denied = tool_entries(head.get("disallowedTools"))
        head.add_items(["disallowedTools"], [t for t in tools if covers(left, t) and not denies(denied, t)])


def _grants_any(entry: str, tools: list[str]) -> bool:
    return any(covers([entry], tool) for tool in tools)


def _cache(job: Job) -> None:
    job.notes.append(_IS_RECENT)
    settings = Settings(job)
    lifetime = "5m" if job.value == "on" else job.value
    settings.refuse_if_set("DISABLE_PROMPT_CACHING")
    if lifetime != "5m":
        settings.refuse_if_set("FORCE_PROMPT_CACHING_5M")
    if job.agent == MAIN:
        _set_lifetime(settings, "promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL", lifetime)
        return
    key, variable = "subagentPromptCacheTtl", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"
    for_all = settings.get("env", variable) or settings.get(key)
    if for_all == lifetime:
        return
    if _has_built_in(job):
        _set_lifetime(settings, key, variable, lifetime)
        return
    if for_all:
        raise ByHandError(f"The settings give every subagent {for_all}, which outranks its frontmatter.")
    with job.editing(_file(job)) as definition:
        definition.head.set(["experimental", "cacheTtl"], lifetime)


def _set_lifetime(settings: Settings, key: str, variable: str, lifetime: str) -> None:
    settings.set(("env", variable) if settings.get("env", variable) else (key,), lifetime)


def _compact(job: Job) -> None:
    job.notes.append(_IS_RECENT)
    settings = Settings(job)
    settings.refuse_if_set("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
    if settings.get("autoCompactEnabled") is False:
        raise ByHandError("The settings turn compaction off, with `autoCompactEnabled`.")
    window = int(job.value) + job.context.stack(job.agent).compaction_margin_tokens
    if MAIN not in job.agents and not _has_built_in(job):
        with job.editing(_file(job)) as definition:
            definition.head.set(["autoCompactWindow"], window)
    elif settings.get("env", variable := "CLAUDE_CODE_AUTO_COMPACT_WINDOW"):
        settings.set(("env", variable), str(window))
    else:
        settings.set(("autoCompactWindow",), window)


def _cap_results(job: Job) -> None:
    tool, tokens = split_cap(job.value)
    if mcp_parts(tool):
        Settings(job).set(("env", "MAX_MCP_OUTPUT_TOKENS"), str(tokens))
        job.notes.append(
            "It cuts the results of every MCP tool, unless the tool's server sets its own limit."
        )
        return
    job.notes.append(_IS_RECENT)
    if tool == "Bash":
        Settings(job).set(("bashOutputMaxChars",), tokens * BYTES_PER_TOKEN)
    else:
        Settings(job).set(("env", "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS"), str(tokens))


PATCHERS: dict[str, Patcher] = {
    "model": _model,
    "limit-turns": _limit_turns,
    "drop-tools": _drop_tools,
    "cache": _cache,
    "compact": _compact,
    "cap-results": _cap_results,
    "collapse": collapse,
    "remove": remove,
}
