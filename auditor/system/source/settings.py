"""Read an agent's model, prompt and return type, which every framework takes in much the same forms."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from auditor.system.source.agents import ModelSetting
from auditor.system.source.python.values import (
    HOLE,
    CallResult,
    Class,
    Const,
    Either,
    External,
    Map,
    Place,
    Seq,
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
_MIN_PROMPT_CHARS = 200
_TYPE_WRAPPERS = ("Output", "Strategy", "OutputSchema")


def model_of(keyword: str, value: Value | None, depth: int = 0) -> ModelSetting | None:
    """Return the model name in the argument `keyword=value`, or `None` if the source does not show it.

    `value` is a string or any library's model object. `depth` counts the recursion, to limit it.
    """
    if found := known(value):
        return ModelSetting(keyword, found) if isinstance(found.value, str) and found.value.strip() else None
    if isinstance(value, Either) and depth < 5:
        settings = [model_of(keyword, option, depth + 1) for option in options(value)]
        agree = len({setting and setting.const.value for setting in settings}) == 1
        first = settings[0] if agree or usual(value) else None
        return first and (
            first if len(settings) == 1 else ModelSetting(first.keyword, first.const.as_default())
        )
    if isinstance(value, Map):
        value = CallResult(
            "", Place("", 0), kwargs={str(key): argument for key, argument in value.items.items()}
        )
    if not isinstance(value, CallResult) or depth >= 5:
        return None
    for name in _MODEL_KEYWORDS:
        if given := value.get(name):
            return model_of(name, given, depth + 1)
    takes_name_first = value.name[:1].isupper() or value.name == "init_chat_model"
    return model_of(keyword, value.args[0], depth + 1) if value.args and takes_name_first else None


def type_of(value: Value | None, at: Place) -> tuple[str, Place] | None:
    """Return the name and location of an agent's output type, or `None` if `value` is no known type.

    A union is written `A | B`. `at` is the location to use for a type that the project does not define.
    """
    names = []
    for option in options(value):
        if isinstance(option, Class):
            names.append((option.name, option.at))
        elif isinstance(option, External) and not option.path.startswith("?"):
            names.append((option.path.rpartition(".")[2], at))
        elif isinstance(option, Seq) or (
            isinstance(option, CallResult) and option.name.endswith(("|", *_TYPE_WRAPPERS))
        ):
            inner = option.items if isinstance(option, Seq) else [*option.args, *option.kwargs.values()]
            names += filter(
                None, (type_of(argument, at) for argument in inner if not isinstance(argument, Seq))
            )
    return (" | ".join(dict.fromkeys(name for name, _ in names)), names[0][1]) if names else None


def prose(*values: Value | None) -> str:
    """Return the fixed text in prompts, messages and templates, without the parts filled in at run time."""
    return prose_with_gaps(*values).replace(HOLE, "")


def prose_with_gaps(*values: Value | None) -> str:
    """Return the fixed text in prompts, with the marker `HOLE` where text is filled in at run time."""
    return "\n".join(dict.fromkeys(piece for piece in _pieces(list(values)) if piece != HOLE))


def is_fragment(*values: Value | None) -> bool:
    """Whether a prompt's fixed text is only a few words around something that is unknown."""
    return len(prose(*values)) < _MIN_PROMPT_CHARS and any(HOLE in piece for piece in _pieces(list(values)))


def _pieces(waiting: list[Value | None]) -> Iterator[str]:
    """Yield the strings inside the prompts, messages and templates in `waiting`, emptying that list.

    The marker `HOLE` replaces a role such as "system", a lone `{variable}`, or text unknown until run time.
    """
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
        elif isinstance(value, CallResult) and re.search("Message(?!sPlaceholder)|Prompt", value.path):
            given = (argument for key, argument in value.kwargs.items() if key not in _PROMPT_SETTINGS)
            waiting += [*value.args, *given, value.receiver]
        elif is_opaque(value):
            yield HOLE


def names_around(instance: CallResult) -> list[str]:
    """Return candidate names for an unnamed agent, best first.

    They are its variable, its class, and then the function, class and object that constructed it.
    """
    around: list[str | None] = [
        caller.function.name for caller in instance.stack[-1:] if caller.function.name[:2] != "__"
    ]
    if (holder := holder_of(instance)) and holder.cls:
        is_kept = instance.variable in holder.attributes
        around.insert(0 if is_kept else len(around), holder.cls.name)
        around.append(holder.variable)
    found = [instance.variable, instance.cls.name if instance.cls else None, *around]
    return [name for name in found if name]


def holder_of(instance: CallResult) -> CallResult | None:
    """Return the instance of a project class whose method constructed `instance`, or `None`."""
    first = instance.stack[-1].given[:1] if instance.stack and instance.stack[-1].function.owner else ()
    return next((value for value in first if isinstance(value, CallResult) and value.cls), None)


def module_name(file: str) -> str:
    """Return the file's stem, or its folder's name if the stem is generic, such as `main`."""
    path = Path(file)
    return path.parent.name if path.stem in ("__init__", "agent", "graph", "main") else path.stem


def as_pattern(name: str) -> str:
    """Turn a name into a glob, with `*` for each `HOLE`, the marker of text unknown until run time."""
    return "*".join(map(glob.escape, name.split(HOLE)))
