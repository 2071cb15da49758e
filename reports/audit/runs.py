"""The per-run figures that make a saved audit a baseline for `check`.

They hold token counts and no dollars, so that both sides of a comparison can be priced with one table.
"""

import re
from typing import Annotated

from msgspec import Meta, Struct

from reports.audit.outcomes import Ending

# Metrics with these names are not better when higher. The pattern must not match `sentiment`, `harmless`,
# `unbiased`, `glossary`, or a negated fault such as `non_toxic`.
NOT_QUALITY = re.compile(
    "^(?!(no[nt]?[-_ ]|non)(toxic|hallucin|bias|harm|error|leak|violation)|.*[-_ ]free$)"
    ".*(latency|duration|(?<!sen)time|cost|token|length|error|_ms$|_s$|toxic|hallucin|(?<!un)bias"
    "|harm(?!less)|(?<!g)loss|distance|perplexity$|leak|violation)",
    re.IGNORECASE,
)
RECORDED_SCORER = "recorded outcomes"  # `Quality.scorer`, where the scores are the tests that `record` ran
LARGEST_SCORE = 1e30  # so that the squares of variances stay finite

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """The logged token counts of one agent's calls to one model, in one long-context price tier."""

    model: str | None
    calls: Annotated[int, Meta(ge=1, le=2**53)]
    input_tokens: Count  # cache reads and writes included
    output_tokens: Count
    largest_prompt_tokens: Count  # selects the price tier; 0 if the log gives only a sum over requests
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0  # includes the one-hour writes
    cache_write_1h_tokens: Count = 0
    provider: str | None = None
    price_tier: str | None = None  # such as `fast` or `batch`; None is the standard one
    # Tokens read from a cache that an earlier run wrote. None if there are no cache reads, or if an older
    # release saved the audit.
    inherited_read_tokens: Count | None = None
    # The extra cost of audio, images and video over text, at the prices in force when the audit was made.
    media_usd: float = 0.0


class AgentUsage(Struct, frozen=True, omit_defaults=True, gc=False):
    agent: str
    threads: Annotated[int, Meta(ge=1, le=2**53)]
    usage: list[Usage] = []


class RunRecord(Struct, frozen=True, omit_defaults=True):
    """One run's token usage, time, scores and gaps, as saved for `check` to compare."""

    id: str
    case: str | None = None  # the eval case, where an attribute names it
    prompt: str | None = None  # a hash of the first prompt
    wall_s: Annotated[float, Meta(ge=0)] | None = None
    calls_without_usage: Count = 0  # calls whose input or output count is missing or estimated
    score: Annotated[float, Meta(gt=-LARGEST_SCORE, lt=LARGEST_SCORE)] | None = None
    passed: Annotated[float, Meta(ge=0, le=1)] | None = None  # a share, where a case has several scores
    agents: list[AgentUsage] = []
    outcome: Ending | None = None  # None in audits from before there were outcomes
    unanswered: dict[str, Ending] = {}  # the agents that failed, with no later try that answered
    calls_undercounted: Count = 0  # calls logged with 0 tokens in or out, or too few for their text
    children_without_log: Count = 0
    case_name: str | None = None  # the scores file's name for a case that has no id; not used for pairing
    # Children that answered, but whose logs stop before the call that wrote the answer.
    children_cut_short: Count = 0
    tools_failed: bool = False  # the run called tools, and none of them worked
    other_scores: dict[str, Annotated[float, Meta(gt=-LARGEST_SCORE, lt=LARGEST_SCORE)]] = {}  # by metric
    case_scores: Count = 0  # how many scores were averaged, if `score` is the mean for the run's case

    @property
    def case_key(self) -> str:
        """The key that groups repeated runs of one eval case: the case id, else the prompt hash or run id."""
        return self.case or self.prompt or self.id


class Quality(Struct, frozen=True):
    """A summary of the runs' eval scores. Each case counts once, however often it ran."""

    cases: int
    mean_score: float
    pass_rate: float | None = None  # None where the scores do not say what passed
    scorer: str | None = None  # the scorer's name, if the scores file gives one
    blank_rows: int | None = None  # rows of the scores file with no score; None in older audits
