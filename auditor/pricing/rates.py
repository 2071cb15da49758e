"""Prices per token, and the arithmetic that turns one request's token counts into dollars."""

from functools import cache

from msgspec import Struct
from msgspec.structs import astuple, replace

from auditor.model import Media, ModelCall


class Tier(Struct, frozen=True, gc=False):
    """The dollars per token that apply to a whole request if its prompt is larger than `above_tokens`."""

    above_tokens: int
    input_usd: float
    output_usd: float
    cache_read_usd: float
    cache_write_usd: float
    cache_write_1h_usd: float

    def cost_usd(self, input_tokens: int, read: int, written: int, written_1h: int, output: int) -> float:
        """Return the cost of one request with these token counts.

        `read` and `written` are cache reads and writes, and `input_tokens` includes both. `written` includes
        `written_1h`, the writes with a one-hour lifetime.
        """
        plain = input_tokens - read - written
        return (
            (plain * self.input_usd if plain > 0 else 0.0)
            + read * self.cache_read_usd
            + (written - written_1h) * self.cache_write_usd
            + written_1h * self.cache_write_1h_usd
            + output * self.output_usd
        )


class MediaFactors(Struct, frozen=True, gc=False):
    """The price of a token of audio, an image or video, as a multiple of the price of text."""

    input_audio: float = 1.0
    input_image: float = 1.0
    input_video: float = 1.0
    output_audio: float = 1.0
    output_image: float = 1.0
    output_video: float = 1.0
    cached_audio: float = 1.0
    cached_image: float = 1.0

    def extra_usd(self, media: Media, tier: Tier, cached_share: float) -> float:
        """Return how much more a call's media tokens cost than the same number of text tokens.

        `cached_share` is the fraction of media input that counts as read from the cache, where the log does
        not say.
        """
        inputs = (
            (media.input_audio_tokens, media.cached_audio_tokens, self.input_audio, self.cached_audio),
            (media.input_image_tokens, media.cached_image_tokens, self.input_image, self.cached_image),
            (media.input_video_tokens, None, self.input_video, 1.0),
        )
        extra_usd = tier.output_usd * (
            media.output_audio_tokens * (self.output_audio - 1)
            + media.output_image_tokens * (self.output_image - 1)
            + media.output_video_tokens * (self.output_video - 1)
        )
        for tokens, logged_cached, factor, cached_factor in inputs:
            cached = tokens * cached_share if logged_cached is None else min(logged_cached, tokens)
            extra_usd += (tokens - cached) * (factor - 1) * tier.input_usd
            extra_usd += cached * (cached_factor - 1) * tier.cache_read_usd
        return extra_usd


class Rates(Struct, frozen=True, gc=False):
    """A model's prices per token: the base prices, those for long prompts, and the factors for media."""

    base: Tier
    long_context: tuple[Tier, ...] = ()  # ascending
    # False if one-hour writes have no price, and the five-minute price is used.
    long_writes_priced: bool = True
    media: MediaFactors = MediaFactors()

    @classmethod
    def flat(cls, *usd_per_mtok: float) -> "Rates":
        """Build rates that are the same for any prompt size, from five prices per million tokens.

        Their order is input, output, cache read, cache write, and one-hour cache write.
        """
        return cls(Tier(0, *(usd / 1e6 for usd in usd_per_mtok)))

    def tier(self, prompt_tokens: int) -> Tier:
        found = self.base
        for tier in self.long_context:
            if prompt_tokens > tier.above_tokens:
                found = tier
        return found

    def media_usd(self, call: ModelCall) -> float:
        """Return what a call's audio, images and video add to the cost of its tokens as text."""
        if call.media is None:
            return 0.0
        input_tokens = call.input_tokens or 0
        cached_share = min((call.cache_read_tokens or 0) / input_tokens, 1.0) if input_tokens else 0.0
        return self.media.extra_usd(
            call.media, self.tier(0 if call.aggregate else input_tokens), cached_share
        )


@cache
def marked_up(rates: Rates, standard: Rates, special: Rates) -> Rates:
    """Return `rates` with each price multiplied by the ratio of its `special` to its `standard` price.

    `special` are the listed rates of a price tier, such as `flex`, and `standard` those without the tier.
    """
    if rates == standard:
        return special

    def tier(above_tokens: int) -> Tier:
        rows = (astuple(source.tier(above_tokens + 1))[1:] for source in (rates, standard, special))
        prices = (price * new / old if old else price for price, old, new in zip(*rows, strict=True))
        return Tier(above_tokens, *prices)

    starts = {long.above_tokens for source in (rates, standard, special) for long in source.long_context}
    return Rates(tier(0), tuple(map(tier, sorted(starts))), rates.long_writes_priced, rates.media)


def with_long_writes(rates: Rates, times_input: float) -> Rates:
    """Return the rates with one-hour cache writes priced at `times_input` times the input price."""
    tiers = [
        replace(tier, cache_write_1h_usd=tier.input_usd * times_input)
        for tier in (rates.base, *rates.long_context)
    ]
    return Rates(tiers[0], tuple(tiers[1:]), media=rates.media)
