"""An agent's model, prompt and return type, which every framework takes in much the same forms."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from auditor.system.source.found import Given
from auditor.system.source.python.values import (
    HOLE,
    Class,
    Const,
    Either,
    Map,
    Outside,
    Place,
    Seq,
    Thing,
    Value,
    is_opaque,
    known,
    options,
    usual,
)

_MODEL_KEYWORDS = ("model", "model_name", "model_id", "azure_deployment", "deployment_name")
_PROMPT_KEYS = ("content", "text")
_PROMPT_SETTINGS = ("input_variables", "optional_variables", "template_format", "name", "role")
_NO_PROSE = re.compile(r"system|human|user|ai|assistant|placeholder|\s*\{\w+\}\s*")  # a role, or a slot
_LEAST_PROMPT_CHARS = 200
_TYPE_WRAPPERS = ("Output", "Strategy", "OutputSchema")


def model_of(keyword: str, value: Value | None, depth: int = 0) -> Given | None:
    """From a name, or from a model object of any library."""
    if found := known(value):
        return Given(keyword, found) if isinstance(found.value, str) and found.value.strip() else None
    if isinstance(value, Either) and depth < 5:
        found_in = [model_of(keyword, each, depth + 1) for each in options(value)]
        agree = len({each and each.const.value for each in found_in}) == 1
        first = found_in[0] if agree or usual(value) else None
        return first and (first if len(found_in) == 1 else Given(first.keyword, first.const.as_default()))
    if isinstance(value, Map):
        value = Thing("", Place("", 0), kwargs={str(key): each for key, each in value.items.items()})
    if not isinstance(value, Thing) or depth >= 5:
        return None
    for name in _MODEL_KEYWORDS:
        if given := value.get(name):
            return model_of(name, given, depth + 1)
    takes_name_first = value.name[:1].isupper() or value.name == "init_chat_model"
    return model_of(keyword, value.args[0], depth + 1) if value.args and takes_name_first else None


def type_of(value: Value | None, at: Place) -> tuple[str, Place] | None:
    names = []
    for each in options(value):
        if isinstance(each, Class):
            names.append((each.name, each.at))
        elif isinstance(each, Outside) and not each.path.startswith("?"):
            names.append((each.path.rpartition(".")[2], at))
        elif isinstance(each, Seq) or (
            isinstance(each, Thing) and each.name.endswith(("|", *_TYPE_WRAPPERS))
        ):
            inner = each.items if isinstance(each, Seq) else [*each.args, *each.kwargs.values()]
            names += filter(None, (type_of(part, at) for part in inner if not isinstance(part, Seq)))
    return (" | ".join(dict.fromkeys(name for name, _ in names)), names[0][1]) if names else None


def prose(*values: Value | None) -> str:
    """The fixed text in prompts, messages and templates."""
    pieces = (each for each in _pieces(list(values)) if each != HOLE)
    return "\n".join(dict.fromkeys(pieces)).replace(HOLE, "")


def is_scrap(*values: Value | None) -> bool:
    """Whether the fixed text is only a few words around something that is not known."""
    return len(prose(*values)) < _LEAST_PROMPT_CHARS and any(HOLE in each for each in _pieces(list(values)))


def _pieces(waiting: list[Value | None]) -> Iterator[str]:
    seen = set()
    waiting.reverse()
    while waiting:
        value = waiting.pop()
        if value is None or value in seen:
            continue
        seen.add(value)
        if isinstance(value, Const) and isinstance(value.value, str):
            yield HOLE if _NO_PROSE.fullmatch(value.value) else value.value
        elif isinstance(value, Either):
            waiting += options(value)[:1]
        elif isinstance(value, Seq):
            waiting += value.items
        elif isinstance(value, Map):
            waiting += [value.items.get(key) for key in _PROMPT_KEYS]
        elif isinstance(value, Thing) and re.search("Message(?!sPlaceholder)|Prompt", value.path):
            given = (each for key, each in value.kwargs.items() if key not in _PROMPT_SETTINGS)
            waiting += [*value.args, *given, value.receiver]
        elif is_opaque(value):
            yield HOLE


def names_around(made: Thing) -> list[str]:
    """For what has no name of its own: its variable, then what it was made in."""
    around: list[str | None] = [
        each.function.name for each in made.stack[-1:] if each.function.name[:2] != "__"
    ]
    if (holder := holder_of(made)) and holder.cls:
        is_kept = made.variable in holder.attributes
        around.insert(0 if is_kept else len(around), holder.cls.name)
        around.append(holder.variable)
    found = [made.variable, made.cls.name if made.cls else None, *around]
    return [name for name in found if name]


def holder_of(made: Thing) -> Thing | None:
    """The instance whose method made it."""
    first = made.stack[-1].given[:1] if made.stack and made.stack[-1].function.owner else ()
    return next((each for each in first if isinstance(each, Thing) and each.cls), None)


def module_name(file: str) -> str:
    path = Path(file)
    return path.parent.name if path.stem in ("__init__", "agent", "graph", "main") else path.stem


def as_pattern(name: str) -> str:
    return "*".join(map(glob.escape, name.split(HOLE)))
