"""Find a model's public prices from its name, however a gateway or harness spells it."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from auditor.pricing.provider_rules import as_of_s, listed_rules, newer_models
from auditor.pricing.rates import Rates, marked_up
from auditor.pricing.table import Listing, Markup, Period, table_listing

_BEDROCK_NAME = re.compile(
    r"(us|us-gov|eu|apac|jp|au|ca|global)\.[a-z0-9-]+\.|(anthropic|amazon|meta|mistral|cohere|openai)\."
)
_LOCAL_SERVER = re.compile(r"(ollama|lm[_ -]?studio|llama[._-]?cpp|llamafile|(hosted_)?vllm|gpt4all|local)")
_LOCAL_NAME = re.compile(r".*(:(latest|e?[\d.x]+b([-_].*)?)|\.gguf)")  # Ollama's tags, and files of weights
_TIER_IN_NAME = re.compile(r"(.+)[-:](fast|flex|batch|priority)")
_RELEASE = re.compile(r"([-@]\d{8})?(-v\d(:\d)?)?$")
_ON_BEDROCK = re.compile(r"(?:([a-z-]+)\.)?anthropic\.(.+)")
_REGIONAL = Rates.flat(*[1.1] * 5)  # the table's regional markup for each Claude on Bedrock since 4.5
_FREE, _ONE = Rates.flat(*[0.0] * 5), Rates.flat(*[1.0] * 5)


def is_local(model: str, provider: str | None) -> bool:
    """Whether the model runs on the user's own machines, so that no vendor's price applies."""
    model = model.lower()
    server = model.partition("/")[0] if "/" in model else model.partition(":")[0] if ":" in model else ""
    on_server = _LOCAL_SERVER.match((provider or "").lower()) or _LOCAL_SERVER.match(server)
    return bool(on_server or _LOCAL_NAME.fullmatch(model))


@cache
def find_listing(model: str, provider: str | None) -> Listing | None:
    """Return a model's public prices and context window, or `None` if it is unlisted or runs locally."""
    model = model.strip().lower().removesuffix("[1m]").removeprefix("models/")
    if model.endswith((":free", "-free")):
        return Listing(model, None, (Period(_FREE),))
    if is_local(model, provider):
        return None
    found = next(_listings(model, provider), None)
    # The table matches by the start of a name, which would give `x-fast` the standard price of `x`.
    if (named := _TIER_IN_NAME.fullmatch(model)) and not (found and named[2] in found.id):
        return _in_tier(find_listing(named[1], provider), named[2])
    return found and replace(found, markups=found.markups + _documented_markups(found))


def _listings(model: str, provider: str | None) -> Iterator[Listing]:
    """Yield candidate listings, best first: from the public table, then from our entries for newer models."""
    spellings = list(_spellings(model, provider))
    yield from filter(None, (table_listing(*spelling) for spelling in spellings))
    for name, _ in spellings:
        on_bedrock = _ON_BEDROCK.fullmatch(name)
        name = _RELEASE.sub("", on_bedrock[2] if on_bedrock else name).replace(".", "-")
        if newer := newer_models().get(name):
            rates = Rates.flat(*newer["usd_per_mtok"])
            if on_bedrock and on_bedrock[1] != "global":
                name, rates = f"regional.anthropic.{name}", marked_up(rates, _ONE, _REGIONAL)
            yield Listing(name, newer["window_tokens"], (Period(rates),))


def _spellings(model: str, provider: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield the `(model, provider)` pairs to look up: as logged, then without gateways' prefixes."""
    if provider:
        # Such as `openai.chat`, `gcp.vertex_ai` or `aws.bedrock`.
        for part in dict.fromkeys([provider, *provider.split(".")]):
            yield model, part
    if _BEDROCK_NAME.match(model):
        yield model, "aws"
    yield model, None
    if model.startswith("text-embedding-"):  # the table does not tell the provider from this name
        yield model, "openai"
    if prefixed := re.fullmatch(r"([\w.-]+)[/:](.+)", model):
        yield from _spellings(prefixed[2].removeprefix("models/"), prefixed[1])
        yield model, "openrouter"


def _documented_markups(listing: Listing) -> tuple[Markup, ...]:
    """Return the tiers, such as `batch`, that `provider_rules.toml` gives a model and `listing` lacks."""
    factors = listed_rules(listing.id, as_of_s()).get("tier_factors", {})
    return tuple(
        Markup(name, _ONE, Rates.flat(*[factor] * 5))
        for name, factor in factors.items()
        if listing.markup_at(name, as_of_s()) is None
    )


def _in_tier(listing: Listing | None, name: str) -> Listing | None:
    """Return the listing repriced at the price tier `name`, such as `flex`.

    Return `None` if it has no such tier, or if `listing` is `None`.
    """
    if listing is None or (markup := listing.markup_at(name, as_of_s())) is None:
        return None
    periods = tuple(
        replace(period, rates=period.rates and marked_up(period.rates, markup.standard, markup.special))
        for period in listing.periods
    )
    # A call that also states the tier must not pay for it twice.
    markups = (*(other for other in listing.markups if other.name != name), Markup(name, _ONE, _ONE))
    return replace(listing, id=f"{listing.id}-{name}", periods=periods, markups=markups)
