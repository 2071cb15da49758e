"""The bill by cause, in words."""

# As the end of "40% of the bill is ...".
CAUSE_PHRASES = {
    "first_prompt": "first prompts, sent again with every call",
    "tool_results": "tool results that stay in the context",
    "reports": "what subagents returned",
    "own_output": "the agents' earlier output, sent again",
    "messages": "later messages, sent again",
    "summaries": "compactions",
    "cache_expired": "caches that expired during a wait",
    "cache_broken": "cache misses with no wait before them",
    "output": "what the models write",
    "harness_work": "the harness's own calls",
}
