"""Infer from a model's name which model it is, and how its provider counts tokens."""

import re
from functools import lru_cache

# A model's own name, after whatever a cloud puts before it. Any other name may be a deployment's.
_OWN_NAME = re.compile(
    r"\b(claude|gpt|o\d|gemini|gemma|llama|mistral|grok|qwen|deepseek|kimi|glm|nova)[^/]*$"
)
_REPEATED = re.compile(r"^(o\d|[^/]{4,}?|.{4,}?[^/])(?:\1)*(?=\1)")
_MAX_NAME_CHARS = 20_000


@lru_cache(maxsize=1024)
def once(name: str) -> str:
    """Reduce a repeated name, such as `gpt-4ogpt-4o`, to one copy.

    LangChain concatenates the strings of a stream's chunks when it merges them.
    """
    return _REPEATED.sub("", name) if len(name) < _MAX_NAME_CHARS else name


@lru_cache(maxsize=1024)
def own_name(model: str | None) -> str:
    """Return a model's name in lower case from its family on, such as `claude` or `gpt`, with "-" for ".".

    This drops a provider's or region's prefix. Return "" if the name has no well-known family.
    """
    found = _OWN_NAME.search((model or "").lower())
    return found[0].replace(".", "-") if found else ""


def may_be_one_model(one: str | None, other: str | None) -> bool:
    """Whether two names may mean the same model, allowing for a version suffix or a deployment's name."""
    names = [own_name(one), own_name(other)]
    if not any(names):
        names = [(name or "").rpartition("/")[2] for name in (one, other)]
    plain, name = sorted(names, key=len)
    return not plain or (name.startswith(plain) and not name[len(plain) :].lstrip("-@:v")[:1].isalpha())


@lru_cache(maxsize=1024)
def billed_model(logged: str | None, served: str | None) -> str | None:
    """Return the model name to bill: the span's (`logged`) or the response's (`served`). None if neither.

    The span's name is preferred, since it may say more, such as a region. The response's wins if it names a
    well-known model and the span's does not agree, as with a deployment or a router.
    """
    logged, served = logged and once(logged), served and once(served)
    if own_name(served) and not (own_name(logged) and may_be_one_model(logged, served)):
        return served
    return logged or served


def counts_cache_apart(model: str | None) -> bool:
    """Whether the provider's own input count may leave out the cache, as Anthropic's and Bedrock's do."""
    name = own_name(model)
    return not name or name.startswith(("claude", "nova"))


def counts_reasoning_apart(model: str | None) -> bool:
    """Whether the provider's own output count leaves out reasoning."""
    return own_name(model).startswith(("gemini", "grok"))


@lru_cache(maxsize=1024)
def is_for_media(model: str | None) -> bool:
    return re.search(r"-(audio|realtime|image|live)\b", own_name(model)) is not None


def is_for_embedding(model: object) -> bool:
    return "embed" in str(model).lower()
