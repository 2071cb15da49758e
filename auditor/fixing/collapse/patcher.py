"""Make the plan's collapses in a project's Python source, one child at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from auditor.fixing.collapse.description import update_descriptions
from auditor.fixing.collapse.merge import Merged, merge
from auditor.fixing.collapse.order import merge_by_hand
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.context import FixContext
from auditor.fixing.job import Job
from auditor.fixing.mentions import heading
from auditor.fixing.project import Project
from auditor.fixing.result import Merge
from auditor.system.source.python.values import Map
from gates.words import listed

_LOST_SETTINGS = ("model_settings", "generate_content_config", "planner", "retries", "conversation_manager")


class SourceCollapser:
    """Patches collapses into Python source, and keeps track of those that it has made."""

    def __init__(self, context: FixContext, project: Project) -> None:
        self._context, self._project = context, project
        self._readings: dict[Path, Reading] = {}
        self._hosts: dict[str, list[str]] = {}  # maps each child that the patch collapses to its parents
        self.removed_names: dict[str, list[str]] = {}  # by child, the agent and tool names that are removed

    def handles(self, child: str) -> bool:
        """Whether the child, or one of its parents in the plan, is defined in the given Python source."""
        return self._source(child) is not None

    def collapse(self, job: Job) -> None:
        """Edit the in-memory project to collapse the child `job.agent` into each of its parents in the plan.

        If one boundary cannot be patched, it raises `RefusedError` and none is changed.
        """
        before = reading = self._read(job.agent)
        child, done = job.agent, []
        for parent in self._parents(child, reading):
            if not _is_done(reading, parent, child):
                done.append(merge(reading, parent, child))
                reading = done[-1].after
        for path, text in sorted(reading.edited.items() - before.edited.items()):
            self._project.write(path, text)
        for merged in done:
            update_descriptions(job, merged)
            job.widenings.extend(_widenings(merged))
            job.notes.extend(_notes(merged))
        if done:
            job.notes.extend(_why_it_stays(done[-1]))
            self._readings[reading.source] = reading
            self._hosts[child] = [merged.boundary.parent_name for merged in done]
            is_gone = child not in reading.found.agents
            self.removed_names[child] = (
                [child, *(merged.boundary.tool_name for merged in done)] if is_gone else []
            )

    def by_hand(self, children: Sequence[str], reason_code: str) -> list[Merge]:
        """Return, for each parent, how to collapse `children` into it by hand once the patch is applied.

        `reason_code` says why they were not patched. The list is empty if the source cannot be analysed.
        """
        with suppress(RefusedError):
            reading = self._read(children[0])
            agents, by_parent = reading.found.agents, dict[str, list[str]]()
            for child in filter(agents.__contains__, children):
                for parent in self._context.hosts(child) or self._parents(child, reading):
                    if parent in agents and parent != child:
                        by_parent.setdefault(parent, []).append(child)
            planned = self._context.audit.plan.edges
            stays = {child for parent, child, _ in reading.found.links if (parent, child) not in planned}
            stays |= set(children) if reason_code == "used_by_code" else set()
            return [merge_by_hand(reading, parent, merged, stays) for parent, merged in by_parent.items()]
        return []

    def _parents(self, child: str, reading: Reading) -> list[str]:
        """Return the agents to collapse the child into, or raise `RefusedError` if the plan has none.

        A parent that was itself collapsed adds the agents that took over its work, and is dropped if the
        source `reading` no longer defines it.
        """
        parents = [edge.parent for edge in self._context.audit.plan.collapse if edge.child == child]
        for collapsed, hosts in self._hosts.items():
            if collapsed in parents:
                parents = [name for name in parents if name in reading.found.agents] + hosts
        if not parents:
            raise RefusedError("not_a_tool", f"The plan has no boundary into {child}.")
        return list(dict.fromkeys(parents))

    def _source(self, child: str) -> Path | None:
        """Return the folder or file, among those that the user gave, that defines the child or its parent.

        Return `None` if neither agent is defined in the given Python source.
        """
        context = self._context
        parents = (edge.parent for edge in context.audit.plan.collapse if edge.child == child)
        sources = [Path(source).resolve() for source in context.system.sources]
        for name in (child, *parents):
            if code := context.origin(name).code:
                file = Path(code.at.file).resolve()
                holding = (source for source in sources if file.is_relative_to(source))
                return next(holding, next((source for source in sources if source.suffix == ".py"), None))
        return None

    def _read(self, child: str) -> Reading:
        """Return the cached analysis of the source that defines the child.

        Caching is safe because all other kinds of change are patched before the collapses.
        """
        project, source = self._project, self._source(child) or self._project.root
        if source not in self._readings:
            edited = {str(path): project.read(path) for path in project.changed()}
            self._readings[source] = Reading(source, project, edited)
        return self._readings[source]


def _is_done(reading: Reading, parent: str, child: str) -> bool:
    """Whether the parent has a `## Checklist: CHILD` section in its prompt, and no longer calls the child."""
    site = reading.found.agents.get(parent)
    has_checklist = site is not None and f"{heading(child)}\n" in site.instructions
    return has_checklist and all(link[:2] != (parent, child) for link in reading.found.links)


def _widenings(merged: Merged) -> Iterator[str]:
    """Yield sentences about the tools and agents that the parent gains from the collapse."""
    boundary, before = merged.boundary, merged.boundary.reading.found
    parent, child = boundary.parent_name, boundary.child_name
    gained = [tool for tool in before.agents[child].tools if tool not in before.agents[parent].tools]
    gained += [
        f"the agent {target}"
        for source, target, _ in before.links
        if source == child and (parent, target, "call") not in before.links
    ]
    gained += [
        f"its `{key}`" for key in boundary.keywords.tools if key != "tools" and boundary.child.get(key)
    ]
    if gained:
        yield f"{parent} gains {listed(gained, 20)}, to do the work of {child}."
    if gained and isinstance(boundary.delegation.tool, Map):
        yield f"Any subagent of {parent} that lists no tools inherits those too."


def _notes(merged: Merged) -> Iterator[str]:
    """Yield a sentence for each model, output type, setting or limit that the collapse affects."""
    boundary, agents = merged.boundary, merged.boundary.reading.found.agents
    parent, child = boundary.parent_name, boundary.child_name
    parent_model, child_model = (
        site.model and site.model.const.value for site in (agents[parent], agents[child])
    )
    if child_model and parent_model != child_model:
        new_model = parent_model or f"the model of {parent}"
        yield f"{child} ran on {child_model}. Its work now runs on {new_model}."
    if returns := agents[child].returns:
        yield f"{child} answered in the form of `{returns[0]}`, which nothing enforces any more."
    if lost := [f"`{key}`" for key in _LOST_SETTINGS if boundary.child.get(key)]:
        yield f"What {child} set under {listed(lost)} does not move with it."
    if limit := agents[child].limit:
        yield f"The work of {child} is no longer held by its `{limit.keyword}`."
    if limit := agents[parent].limit:
        yield f"The `{limit.keyword}` of {parent} now has to cover its children's work too."
    elif boundary.framework == "openai-agents":
        yield f"The `max_turns` of the run of {parent}, 10 by default, has to cover its children's work too."


def _why_it_stays(merged: Merged) -> Iterator[str]:
    """Yield a sentence saying why the child is still defined after the collapse, if it is."""
    child, found = merged.boundary.child_name, merged.after.found
    if parents := [parent for parent, target, _ in found.links if target == child]:
        yield f"{child} stays, since {listed(parents)} still needs it."
    elif child in found.agents:
        where = merged.after.where(found.agents[child].at.file, found.agents[child].at.line)
        why = (
            "a test or a `__main__` block uses it" if merged.is_kept_for_tests else "other code refers to it"
        )
        yield f"No agent calls {child} any more. Its definition at {where} stays, since {why}."
