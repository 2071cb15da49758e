"""Patch a model or a turn limit that is a literal in Python source, or in a YAML file that it loads."""

import ast
import json
import re

from auditor.fixing.context import CREWAI, is_yaml
from auditor.fixing.edit.lines import BYTE_ORDER_MARK, ByHandError
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers.model_name import in_place_of
from auditor.system.model import Code, SourceSetting
from gates.words import listed

# Other limits count graph steps, loops or the calls of a whole run.
_COUNT_TURNS = ("max_turns", "max_iter", "request_limit", "run_limit", "turns")


def patchers_for(code: Code) -> dict[str, Patcher]:
    """Return functions that patch the model and the turn limit which an agent's code sets.

    The keys are "model" and "limit-turns". A key is absent if the code lacks that setting, or takes it from
    CrewAI's YAML.
    """
    patchers: dict[str, Patcher] = {}
    if (model := code.model) and not _is_in_crew_yaml(code, model):
        patchers["model"] = lambda job: _replace(job, model, in_place_of(str(model.value), job.value))
    if (limit := code.limit) and not _is_in_crew_yaml(code, limit):
        patchers["limit-turns"] = lambda job: _limit(job, limit)
    return patchers


def _is_in_crew_yaml(code: Code, setting: SourceSetting) -> bool:
    """Whether the setting is in CrewAI's YAML, which has a patcher of its own."""
    return code.framework == CREWAI and is_yaml(setting.at.file)


def _limit(job: Job, limit: SourceSetting) -> None:
    if limit.keyword not in _COUNT_TURNS:
        raise ByHandError(f"Its `{limit.keyword}` does not count the turns of one agent.")
    if job.context.shares_turn_limit(job.agent):
        raise ByHandError(f"Its `{limit.keyword}` also counts the turns of other agents in the same run.")
    if limit.keyword == "request_limit" and _may_share_usage(job, limit):
        raise ByHandError("A run passes `usage` on, so its `request_limit` may count other agents' requests.")
    _replace(job, limit, int(job.value))


def _may_share_usage(job: Job, limit: SourceSetting) -> bool:
    """Whether the Pydantic AI request `limit` of the job's agent may count other agents' requests too.

    That is assumed if `usage=` is passed in the limit's file, or in a file that defines or calls the child of
    one of the agent's boundaries.
    """
    files = {limit.at.file}
    for parent, child in job.context.system.boundaries():
        code = job.context.origin(child).code
        if job.agent in (parent, child) and code and parent in code.reached_at:
            files |= {code.reached_at[parent].file, code.at.file}
    return any(re.search(r"[(,]\s*usage\s*=|^\s+usage=", job.project.original(file), re.M) for file in files)


def _replace(job: Job, setting: SourceSetting, value: str | int) -> None:
    """Replace the setting's literal with `value`. Raise `ByHandError` if it is computed or shared."""
    if value == setting.value:
        return
    if not setting.literal:
        raise ByHandError(f"Its `{setting.keyword}` is computed, or is only the default of a setting.")
    if others := sorted(set(setting.shared_with) - set(job.agents)):
        raise ByHandError(f"The same literal serves {listed(others)}.")
    at, text = setting.at, job.project.original(setting.at.file)
    starts = [
        int(text.startswith(BYTE_ORDER_MARK)),
        *(found.end() for found in re.finditer(r"\r\n?|\n", text)),
    ]
    if at.end_line > len(starts):
        raise ByHandError("The file has changed since it was read.")
    start, end = starts[at.line - 1] + at.column, starts[at.end_line - 1] + at.end_column
    is_bare = is_yaml(at.file) and text[start:end] == str(setting.value)
    if not is_bare and _value_of(text[start:end]) != setting.value:
        raise ByHandError(f"Its `{setting.keyword}` is not one plain literal.")
    quote = "" if is_bare else text[end - 1]
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./:@-]*\w", value)
    job.project.replace_span(at.file, start, end, f"{quote}{value}{quote}" if is_plain else json.dumps(value))


def _value_of(source: str) -> object:
    try:
        return ast.literal_eval(source)
    except (SyntaxError, ValueError):
        return None
