"""Tries each change on the project, and sorts it: patched, done already, or to be made by hand."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from auditor.fixing.context import FixContext
from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers import ignored_keys, patcher_for
from auditor.fixing.project import Project
from auditor.fixing.result import FixStep
from gates.words import listed
from reports.audit.change import ChangeSpec

_JOINT = ("parallel", "merge-siblings")
_RULE = "ineffective-restriction"


@dataclass
class _Tried:
    agents: list[str] = field(default_factory=list)  # those for which the patcher raised nothing
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    widenings: list[str] = field(default_factory=list)
    failed: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # agents, by reason


class Steps:
    def __init__(self, context: FixContext, project: Project) -> None:
        self._context, self._project = context, project
        self.patched: list[FixStep] = []
        self.by_hand: list[FixStep] = []
        self.done: list[FixStep] = []

    def rename_ignored_keys(self, leaving: Iterable[str]) -> None:
        """One step for each key, however many agents have it."""
        context, by_key = self._context, defaultdict(list)
        found = {
            each.agent for each in context.audit.findings if each.rule == _RULE and not each.ignored_because
        }
        for agent in sorted(found - set(leaving)):
            for key in context.origin(agent).ignored_keys:
                by_key[key].append(agent)
        for key, agents in sorted(by_key.items()):
            tried = self._try(dict.fromkeys(agents, ignored_keys.rename), key)
            verify = f"An audit of the definitions no longer names `{key}`."
            if tried.files:
                title = f"Rename `{key}` to `{ignored_keys.meant_by(key)}` for {listed(tried.agents)}"
                notes = [f"Claude Code ignores `{key}`, so the limit that it states holds only from now on."]
                self.patched.append(
                    FixStep(title, None, tried.files, verify=verify, notes=notes + tried.notes)
                )
            for reason, names in tried.failed.items():
                title = f"Replace the ignored key `{key}` of {listed(names)}"
                places = [self._place(name, key) for name in names]
                setting = "Say it with a key that the program applies, or delete it."
                self.by_hand.append(FixStep(title, None, places, setting, reason, verify))

    def make(self, spec: ChangeSpec) -> None:
        patchers = {agent: patcher_for(self._context, spec.edit, agent) for agent in spec.agents}
        tried = self._try(patchers, spec.value)
        if tried.agents:
            step = self._step(spec.for_agents(tuple(tried.agents)))
            if tried.files:
                self.patched.append(
                    replace(
                        step,
                        places=tried.files,
                        notes=tried.notes,
                        widenings=step.widenings + tried.widenings,
                    )
                )
            else:
                self.done.append(step)
        for reason, failed in tried.failed.items():
            for agents in self._alike(spec, failed):
                step = self._step(spec.for_agents(agents))
                places = dict.fromkeys(filter(None, (self._place(agent, spec.edit) for agent in agents)))
                self.by_hand.append(replace(step, places=list(places), reason=reason))

    def _alike(self, spec: ChangeSpec, agents: list[str]) -> list[tuple[str, ...]]:
        """The agents for which one sentence says what to set."""
        if spec.kind in _JOINT or self._context.setting(spec).reach != "agent":
            return [tuple(agents)]
        groups = defaultdict(list)
        for agent in agents:
            sentence = self._context.setting(spec.for_agents((agent,))).sentence
            groups[sentence.replace(agent, "")].append(agent)
        return list(map(tuple, groups.values()))

    def _step(self, spec: ChangeSpec) -> FixStep:
        context = self._context
        widenings = [each for agent in spec.agents for each in self._opened(agent) if spec.edit == "collapse"]
        return FixStep(
            context.title(spec),
            str(spec),
            setting=context.setting(spec).sentence,
            verify=context.verification(spec),
            widenings=widenings,
        )

    def _try(self, patchers: dict[str, Patcher | None], value: str) -> _Tried:
        tried = _Tried()
        for agent, patcher in patchers.items():
            job = Job(self._context, self._project, agent, value, tuple(patchers))
            try:
                with self._project.trying() as files:
                    if patcher is None:
                        raise ByHandError("")
                    patcher(job)
            except ByHandError as error:
                tried.failed[str(error)].append(agent)
                continue
            tried.agents.append(agent)
            if files:
                for all_of, new in (
                    (tried.files, files),
                    (tried.notes, job.notes),
                    (tried.widenings, job.widenings),
                ):
                    all_of += [each for each in new if each not in all_of]
        return tried

    def _opened(self, agent: str) -> list[str]:
        """Where a collapsed boundary passes gate 2."""
        audit = self._context.audit
        parents = {edge.parent for edge in audit.plan.collapse if edge.child == agent}
        gates = (
            each.gates.permission
            for each in audit.boundaries
            if each.child == agent and each.parent in parents
        )
        return [f"This separation goes: {gate.sentence}" for gate in gates if gate.status == "pass"]

    def _place(self, agent: str, key: str) -> str:
        file, line = self._context.place(agent, key)
        return file and self._project.name(file) + f":{line}" * bool(line)
