"""Try to patch each change, and record it as patched, already done, or to be made by hand."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from msgspec.structs import replace

from auditor.fixing.collapse.patcher import SourceCollapser
from auditor.fixing.context import FixContext
from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job, Patcher
from auditor.fixing.patchers import ignored_keys, patcher_for
from auditor.fixing.project import Project
from auditor.fixing.result import Edit, FixStep
from gates.words import listed
from reports.audit.change import ChangeSpec

_JOINT = ("parallel", "merge-siblings")  # these kinds apply to their agents as a group
_RULE = "ineffective-restriction"


class _Success(NamedTuple):
    files: list[str]  # empty if the project needed no edit for this agent
    job: Job


@dataclass
class _Attempt:
    """The outcome of trying to patch one change, for each of its agents."""

    succeeded: dict[str, _Success] = field(default_factory=dict)
    # The agents that could not be patched, keyed by (reason sentence, reason code).
    failed: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def files(self) -> list[str]:
        return _distinct(success.files for success in self.succeeded.values())

    @property
    def notes(self) -> list[str]:
        return _distinct(success.job.notes for success in self.succeeded.values() if success.files)

    @property
    def widenings(self) -> list[str]:
        return _distinct(success.job.widenings for success in self.succeeded.values() if success.files)


class Steps:
    """Patches changes into a project, and collects the outcome of each as a `FixStep`."""

    def __init__(self, context: FixContext, project: Project) -> None:
        self._context, self._project = context, project
        self._collapser = SourceCollapser(context, project)
        self._by_hand: list[tuple[FixStep, ChangeSpec | None]] = []
        self.patched: list[FixStep] = []
        self.done: list[FixStep] = []
        self.left_out: list[FixStep] = []
        self.edits: list[Edit] = []

    def rename_ignored_keys(self, leaving: Iterable[str], leave_out: Collection[str]) -> None:
        """Rename the frontmatter keys that Claude Code ignores to those that it applies, as one step per key.

        It skips the agents in `leaving`, which the fix removes, and the edits whose ids are in `leave_out`.
        """
        context, by_key = self._context, defaultdict(list)
        findings = (finding for finding in context.audit.findings if finding.rule == _RULE)
        found = {finding.agent for finding in findings if not finding.ignored_because}
        for agent in sorted(found - set(leaving)):
            for key in context.origin(agent).ignored_keys:
                if _rename_id(key, agent) in leave_out:
                    self.left_out.append(FixStep(f"Rename `{key}` for {agent}", reason="You left it out."))
                else:
                    by_key[key].append(agent)
        for key, agents in sorted(by_key.items()):
            self._rename(key, agents)

    def _rename(self, key: str, agents: list[str]) -> None:
        attempt = self._attempt(dict.fromkeys(agents, ignored_keys.rename), key)
        verify = f"An audit of the definitions no longer names `{key}`."
        if attempt.files:
            action = f"Rename `{key}` to `{ignored_keys.meant_by(key)}` for"
            notes = [f"Claude Code ignores `{key}`, so the limit that it states holds only from now on."]
            title = f"{action} {listed(list(attempt.succeeded))}"
            self.patched.append(
                FixStep(title, None, attempt.files, verify=verify, notes=notes + attempt.notes)
            )
            self.edits += [
                Edit(_rename_id(key, agent), f"{action} {agent}", None, files, job.widenings)
                for agent, (files, job) in attempt.succeeded.items()
                if files
            ]
        for (reason, _), names in attempt.failed.items():
            title = f"Replace the ignored key `{key}` of {listed(names)}"
            places = [self._place(name, key) for name in names]
            setting = "Say it with a key that the program applies, or delete it."
            self._by_hand.append((FixStep(title, None, places, setting, reason, verify), None))

    def make(self, spec: ChangeSpec) -> None:
        """Try to patch a change for each of its agents, and record the outcomes."""
        attempt = self._attempt(
            {agent: self._patcher(spec, agent) for agent in self._in_order(spec)}, spec.value
        )
        if succeeded := [agent for agent in spec.agents if agent in attempt.succeeded]:
            step = self._step(spec.for_agents(succeeded))
            if attempt.files:
                widenings = step.widenings + attempt.widenings
                self.patched.append(
                    replace(step, places=attempt.files, notes=attempt.notes, widenings=widenings)
                )
                self._list_edits(spec, attempt)
            else:
                self.done.append(step)
        for (reason, code), failed in attempt.failed.items():
            for part in map(spec.for_agents, self._with_one_setting(spec, failed)):
                places = dict.fromkeys(filter(None, (self._place(agent, spec.edit) for agent in part.agents)))
                step = replace(self._step(part), places=list(places), reason=reason, reason_code=code)
                self._by_hand.append((step, part))

    def work_order(self) -> list[FixStep]:
        """Return the steps to make by hand. Call this last: their line numbers are those after the patch."""
        steps = []
        for step, spec in self._by_hand:
            is_in_source = spec and spec.edit == "collapse" and self._collapser.handles(spec.agents[0])
            if spec and is_in_source and (merges := self._collapser.by_hand(spec.agents, step.reason_code)):
                step = replace(step, merges=merges, places=[merge.place for merge in merges])
            steps.append(step)
        return steps

    def removed_names(self, agents: Collection[str]) -> list[str]:
        """Return the agent and tool names that no file should mention once `agents` are collapsed or removed.

        For a collapse in Python source, they are only the names that the patch really removed.
        """
        in_source = self._collapser.removed_names
        others = (agent for agent in agents if not self._collapser.handles(agent))
        return sorted({*others, *(name for names in in_source.values() for name in names)})

    def _patcher(self, spec: ChangeSpec, agent: str) -> Patcher | None:
        if spec.edit == "collapse" and self._collapser.handles(agent):
            return self._collapser.collapse
        return patcher_for(self._context, spec.edit, agent)

    def _in_order(self, spec: ChangeSpec) -> list[str]:
        """Return a change's agents in patching order. For a collapse in Python source, children go first."""
        if spec.edit != "collapse" or not any(map(self._collapser.handles, spec.agents)):
            return list(spec.agents)
        edges = self._context.audit.plan.collapse
        agents = sorted(spec.agents, key=lambda agent: self._context.place(agent, "definition"))
        children = {agent: [edge.child for edge in edges if edge.parent == agent] for agent in agents}
        try:
            return [agent for agent in TopologicalSorter(children).static_order() if agent in spec.agents]
        except CycleError:
            return list(spec.agents)

    def _list_edits(self, spec: ChangeSpec, attempt: _Attempt) -> None:
        """Append to `edits` the parts of a patched change that the user can leave out separately.

        There is one for each agent that `attempt` edited, or one in all if a single setting covers several
        agents.
        """
        context, parts = self._context, [spec.for_agents([agent]) for agent in attempt.succeeded]
        if spec.edit != "collapse" and any(context.setting(part).reach != "agent" for part in parts):
            step = self.patched[-1]
            self.edits.append(Edit(str(spec), step.title, step.change, step.places, step.widenings))
            return
        for part, (files, job) in zip(parts, attempt.succeeded.values(), strict=True):
            if files:
                step = self._step(part)
                self.edits.append(
                    Edit(str(part), step.title, step.change, files, step.widenings + job.widenings)
                )

    def _with_one_setting(self, spec: ChangeSpec, agents: list[str]) -> list[list[str]]:
        """Split `agents` into groups that can share one sentence on how to make the change."""
        if spec.kind in _JOINT or self._context.setting(spec).reach != "agent":
            return [agents]
        groups = defaultdict(list)
        for agent in agents:
            sentence = self._context.setting(spec.for_agents((agent,))).sentence
            groups[sentence.replace(agent, "")].append(agent)
        return list(groups.values())

    def _step(self, spec: ChangeSpec) -> FixStep:
        context, collapsed = self._context, spec.agents if spec.edit == "collapse" else ()
        return FixStep(
            context.title(spec),
            str(spec),
            setting=context.setting(spec).sentence,
            verify=context.verification(spec),
            widenings=[sentence for agent in collapsed for sentence in self._lost_separations(agent)],
        )

    def _attempt(self, patchers: dict[str, Patcher | None], value: str) -> _Attempt:
        """Call the patching function that `patchers` gives for each agent, and return which agents succeeded.

        `value` is the change's value, such as a model's name. The edits of a function that fails are rolled
        back, and an agent whose function is `None` fails.
        """
        attempt = _Attempt()
        for agent, patcher in patchers.items():
            job = Job(self._context, self._project, agent, value, tuple(patchers))
            try:
                with self._project.trying() as files:
                    if patcher is None:
                        raise ByHandError("")
                    patcher(job)
            except ByHandError as error:
                attempt.failed[str(error), getattr(error, "code", "")].append(agent)
            else:
                attempt.succeeded[agent] = _Success(files, job)
        return attempt

    def _lost_separations(self, agent: str) -> list[str]:
        """Return a warning for each boundary into the agent that the plan collapses though it limits access.

        These are the boundaries that pass the permission gate.
        """
        audit = self._context.audit
        parents = {edge.parent for edge in audit.plan.collapse if edge.child == agent}
        gates = (
            boundary.gates.permission
            for boundary in audit.boundaries
            if boundary.child == agent and boundary.parent in parents
        )
        return [f"This separation goes: {gate.sentence}" for gate in gates if gate.status == "pass"]

    def _place(self, agent: str, key: str) -> str:
        file, line = self._context.place(agent, key)
        name = self._project.name(file) if file else ""
        return f"{name}:{line}" if name and line else name


def _rename_id(key: str, agent: str) -> str:
    return f"rename:{agent}={key}"


def _distinct(groups: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for group in groups for item in group))
