"""A model or a turn limit that Python source, or a YAML file that it loads, gives as a literal."""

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
    patchers: dict[str, Patcher] = {}
    if (model := code.model) and not _is_a_crews(code, model):
        patchers["model"] = lambda job: _replace(job, model, in_place_of(str(model.value), job.value))
    if (limit := code.limit) and not _is_a_crews(code, limit):
        patchers["limit-turns"] = lambda job: _limit(job, limit)
    return patchers


def _is_a_crews(code: Code, setting: SourceSetting) -> bool:
    """That file is edited key by key, which can also add one."""
    return code.framework == CREWAI and is_yaml(setting.at.file)


def _limit(job: Job, limit: SourceSetting) -> None:
    if limit.keyword not in _COUNT_TURNS:
        raise ByHandError(f"Its `{limit.keyword}` does not count the turns of one agent.")
    _replace(job, limit, int(job.value))


def _replace(job: Job, setting: SourceSetting, value: str | int) -> None:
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
