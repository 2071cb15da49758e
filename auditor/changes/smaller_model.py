"""Choose the cheaper model to propose, under an id that the current model's provider accepts."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

from auditor.pricing import Pricer

_MOST_OF_PRICE = 0.75  # a smaller step down is not worth an eval
_BEDROCK_PREFIX = re.compile(r"([a-z-]+\.)?anthropic\.")
_VERSION = re.compile(r"(?<!\d)(\d{1,2})(?:[-.](\d)(?!\d))?")


class _Size(Struct, frozen=True):
    names: str
    offers: list[str]


class _Line(Struct, frozen=True):
    names: str
    sizes: list[_Size]


class _Catalogue(Struct, frozen=True):
    line: list[_Line]
    released: dict[str, str]


def one_step_down(model: str, seen: Sequence[str], pricer: Pricer) -> str | None:
    """Return the vendor's next smaller model that is clearly cheaper than `model`.

    Failing that, return the most expensive such model of the same family in `seen`, the models in the traces,
    or `None`.
    """

    def is_cheaper(other: str) -> bool:
        return price_share(other, model, pricer) < _MOST_OF_PRICE

    if smaller := next(filter(is_cheaper, _smaller_models(model, pricer)), None):
        # Prefer the traces' spelling of that model, since its latency is fitted under that name.
        same = (name for name in seen if pricer.listed_name(name) == pricer.listed_name(smaller))
        return next(same, smaller)
    cheaper = [name for name in seen if pricer.same_family(model, name) and is_cheaper(name)]
    return max(cheaper, key=lambda name: price_share(name, model, pricer), default=None)


def shown_name(model: str | None, pricer: Pricer) -> str:
    """Return the name to show for a model: the price table's name for it.

    If that name starts with Bedrock's `regional.` or `global.`, return `model` as it is.
    """
    listed = pricer.listed_name(model)
    return model if model and re.match(r"(regional|global)\.", listed) else listed


def _smaller_models(model: str, pricer: Pricer) -> Iterator[str]:
    """Yield the ids of the vendor's models that are smaller than `model`, from the next size down.

    Within one size, the models whose version is nearest to that of `model` come first.
    """
    name = re.sub(r".*(anthropic\.|/)", "", pricer.listed_name(model))
    line = next((line for line in _catalogue().line if re.match(line.names, name)), None)
    if line is None:  # other vendors' siblings are known only where the price table has that very name
        siblings = (name.replace("-pro", "-flash"), f"{name}-mini")
        yield from (sibling for sibling in siblings if pricer.listed_name(sibling) == sibling)
        return
    at = next((at for at, size in enumerate(line.sizes) if re.search(size.names, name)), len(line.sizes))
    for size in line.sizes[at + 1 :]:
        offers = [offer for offer in size.offers if "codex" not in offer or "codex" in model]
        for offer in sorted(offers, key=lambda offer: _distance(offer, name)):
            yield _spelled_like(model, offer)


def _distance(offer: str, name: str) -> tuple[bool, int, int]:
    """Return a key that sorts the candidate model `offer` by how near its version is to that of `name`.

    The same major version comes first, then the nearest version, and on a tie the older one.
    """
    offered, current = _version(offer), _version(name)
    return offered // 10 != current // 10, abs(offered - current), offered


def _version(name: str) -> int:
    """Return the version in a model's name, times ten. A name without one counts as the newest."""
    found = _VERSION.search(name)
    return int(found[1]) * 10 + int(found[2] or 0) if found else 1_000


def _spelled_like(model: str, offer: str) -> str:
    """Return the id `offer` in the style of `model`, for Claude on Bedrock, Vertex AI or a gateway."""
    if not offer.startswith("claude-"):
        return offer
    released = _catalogue().released.get(offer)
    if prefix := _BEDROCK_PREFIX.search(model):
        return prefix[0] + (f"{offer}-{released}-v1:0" if released else offer)
    if "@" in model and released:
        return f"{offer}@{released}"
    return re.sub(r"(?<=\d)-(?=\d)", ".", offer) if re.search(r"\d\.\d", model) else offer


def price_share(model: str, other: str, pricer: Pricer) -> float:
    """Return the price of `model` as a share of that of `other`: the larger of input and output.

    It is 1 if either is unpriced, or if `other` is free.
    """
    rates, other_rates = pricer.rates(model), pricer.rates(other)
    if (
        rates is None
        or other_rates is None
        or not other_rates.base.input_usd
        or not other_rates.base.output_usd
    ):
        return 1.0
    return max(
        rates.base.input_usd / other_rates.base.input_usd, rates.base.output_usd / other_rates.base.output_usd
    )


@cache
def _catalogue() -> _Catalogue:
    text = files(__package__).joinpath("model_lines.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), _Catalogue)
