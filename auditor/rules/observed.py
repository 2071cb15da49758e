"""The rules' summaries of all runs, merged. The result does not depend on any verdict or threshold."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from auditor.model import Aspect
from auditor.model.compressed import CompressedList
from auditor.rules.observation import Merging, Observation, Presence, Routing, Visit
from auditor.system.harness import BUILT_IN_AGENTS, MAIN, built_in_agents


class Observed:
    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        """Merge the runs' observations, which must be in order of run id, one at a time to save memory."""
        self.runs = 0
        self.visits: dict[str, CompressedList[Visit]] = {}  # by child
        self.presence: dict[str, Presence] = defaultdict(Presence)
        self.prompts: dict[str, Counter[int | None]] = defaultdict(Counter)  # by agent, runs per prompt hash
        self.routings: list[Routing] = []
        self.withheld: Counter[tuple[Aspect, ...]] = Counter()  # runs, by the data that their pack omits
        self.below_main: set[str] = set()  # the children in coding sessions
        self.built_in = set(BUILT_IN_AGENTS)  # the agents that need no definition
        tallies: dict[str, dict[str, Merging]] = defaultdict(lambda: defaultdict(Merging))
        for observation in observations:
            self._add(observation)
            for rule, by_agent in observation.tallies.items():
                for name, tally in by_agent.items():
                    tallies[rule][name].add(tally)
        self.tallies = {
            rule: {name: merging.whole() for name, merging in mergings.items()}
            for rule, mergings in tallies.items()
        }

    def _add(self, observation: Observation) -> None:
        self.runs += 1
        self.withheld[observation.withheld] += 1
        if observation.routing:
            self.routings.append(observation.routing)
        for visit in observation.visits:
            if visit.child not in self.visits:
                self.visits[visit.child] = CompressedList(list[Visit])
            self.visits[visit.child].append(visit)
        self.built_in |= built_in_agents(observation.stack)
        if MAIN in observation.agents:
            self.below_main.update(visit.child for visit in observation.visits)
        for name, seen in observation.agents.items():
            whole = self.presence[name]
            whole.threads += seen.threads
            whole.tools |= seen.tools
            whole.delegates_with |= seen.delegates_with
            whole.other_tools |= seen.other_tools
            whole.standing_chars = max(whole.standing_chars, seen.standing_chars)
            self.prompts[name][observation.prompt_print] += 1
