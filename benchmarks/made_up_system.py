"""Traces of an invented system of any size, in our own format. The same arguments give the same bytes."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

_ROLES = ("reviewer", "migration_planner", "qa", "dependency_auditor", "writer")
_BRIEF_TOKENS, _ANSWER_TOKENS = 1100, 280
_START_S = 1_780_000_000.0

Row = dict[str, object]


def agent_names(agents: int) -> list[str]:
    return ["lead", *(f"{_ROLES[number % len(_ROLES)]}_{number}" for number in range(1, agents))]


def write_traces(path: Path, names: Sequence[str], runs: int, fan_out: int = 6) -> Path:
    """Write `runs` runs of a tree of agents to `path`, and return `path`.

    Each agent calls up to `fan_out` others. Every fifth agent reads a great deal, and the rest very little.
    """
    dice = random.Random(1)
    with path.open("w", encoding="utf-8") as stream:
        for run in range(runs):
            for row in _Run(names, fan_out, dice, _START_S + 3600 * run).thread(0):
                stream.write(json.dumps({"run": f"task-{run}", "case": f"case-{run}", **row}) + "\n")
    return path


class _Run:
    """Generates the trace rows of one run, on a clock that advances with each call."""

    def __init__(self, names: Sequence[str], fan_out: int, dice: random.Random, start_s: float) -> None:
        self._names, self._fan_out, self._dice, self._now_s = names, fan_out, dice, start_s

    def thread(self, agent: int) -> Iterator[Row]:
        """Yield the rows of the agent at index `agent`, with those of its descendants in between."""
        who: Row = {"agent": self._names[agent]}
        if agent:
            who["parent"] = self._names[(agent - 1) // self._fan_out]
        is_reader = agent % 5 == 1
        size, cached = self._dice.randint(1300, 1700), 0
        children = range(self._fan_out * agent + 1, min(self._fan_out * (agent + 1) + 1, len(self._names)))
        for step in range(4 if is_reader else 1):
            yield who | self._call(size, cached, 60)
            yield who | self._timed(0.4) | {"tool": "read_file", "arguments": {"path": f"{agent}/{step}.py"}}
            size, cached = size + self._dice.randint(200, 600) * (25 if is_reader else 1), size
        if children:
            yield who | self._call(size, cached, _BRIEF_TOKENS * len(children))
            for child in children:
                yield from self.thread(child)
            size, cached = size + (_BRIEF_TOKENS + _ANSWER_TOKENS) * len(children), size
        yield who | self._call(size, cached, _ANSWER_TOKENS)

    def _call(self, size: int, cached: int, output: int) -> Row:
        usage = {"input_tokens": size, "cache_read_tokens": cached // 128 * 128, "output_tokens": output}
        return {"model": "gpt-4.1", **usage, **self._timed(0.5 + output / 80)}

    def _timed(self, usual_s: float) -> Row:
        """Advance the clock by about `usual_s`, and return the row's `start` and `end`."""
        start_s = self._now_s + 0.01
        self._now_s = start_s + usual_s * self._dice.uniform(0.8, 1.2)
        return {"start": round(start_s, 3), "end": round(self._now_s, 3)}
