"""Update the project's description, so that it still matches the source after a collapse."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from auditor.fixing.collapse.merge import Merged
from auditor.fixing.context import is_yaml
from auditor.fixing.edit.lines import ByHandError, readable
from auditor.fixing.edit.yaml_text import Yaml
from auditor.fixing.job import Job
from auditor.fixing.project import Project
from auditor.system.definitions.frontmatter import mapping

_INHERITED = ("tools", "credentials", "delegates")


def update_descriptions(job: Job, merged: Merged) -> None:
    """Move the child into the parent in each description file that has their boundary.

    A file that cannot be edited only gets a note, since the program does not depend on it.
    """
    parent, child = merged.boundary.parent_name, merged.boundary.child_name
    for path in _descriptions(job, parent, child):
        try:
            description = Yaml(job.project.text(path), mapping)
            _update(description, merged)
            job.project.write(path, description.text)
        except ByHandError as error:
            job.notes.append(f"Move {child} into {parent} in `{job.project.name(path)}` by hand. {error}")
            continue
        if description.get("agents", parent, "workload"):
            job.notes.append(
                f"The `workload` of {parent} in `{job.project.name(path)}` has to cover {child} too."
            )


def descriptions_at_top(project: Project) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield (path, `agents` mapping) for each YAML file in the project's root folder that has one."""
    for path in sorted(project.root.iterdir()) if project.is_given else ():
        data = mapping(readable(project.current(path))) if is_yaml(path.name) else None
        if data and isinstance(data.get("agents"), dict):
            yield path, data["agents"]


def _descriptions(job: Job, parent: str, child: str) -> list[Path]:
    """Return the description files to update: given ones that name the child, and any with this boundary."""
    given = (
        Path(source).resolve()
        for source in job.context.system.sources
        if is_yaml(source) or source.endswith(".json")
    )
    found = {path for path in given if child in job.project.current(path)}
    for path, agents in descriptions_at_top(job.project):
        if isinstance(entry := agents.get(parent), dict) and child in (entry.get("delegates") or ()):
            found.add(path)
    return sorted(found)


def _update(description: Yaml, merged: Merged) -> None:
    """Edit one description so that the parent has the child's tools, credentials and delegates.

    References to the child are removed from the parent. The child's own entry is removed too if the patched
    source no longer defines the child.
    """
    boundary, agents = merged.boundary, merged.after.found.agents
    parent, child = ("agents", boundary.parent_name), ("agents", boundary.child_name)
    for key in _INHERITED:
        moved = description.get(*child, key) or (
            list(agents[boundary.parent_name].tools) if key == "tools" else []
        )
        moved = (
            [name for name in moved if name != boundary.parent_name] if isinstance(moved, list) else [moved]
        )
        if description.get(*parent, key):
            description.add_items([*parent, key], moved)
        # With no list, the parent's tools are read from the source.
        elif moved and description.get(*parent) and (key != "tools" or description.get(*parent, key) == []):
            description.set_list([*parent, key], moved)
    description.remove_items([*parent, "delegates"], [boundary.child_name])
    description.remove_items([*parent, "tools"], [boundary.tool_name])
    _remove_entry(description, [*parent, "expects"], boundary.child_name)
    if boundary.child_name not in agents:
        description.remove(child)
        _remove_entry(description, ["policy", "max_agent_cost_usd"], boundary.child_name)


def _remove_entry(description: Yaml, path: list[str], name: str) -> None:
    """Remove the key `name` from the mapping at `path`, or the whole mapping if it has no other key."""
    is_alone = list(description.get(*path) or ()) == [name]
    description.remove(path if is_alone else [*path, name])
