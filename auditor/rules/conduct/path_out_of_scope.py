from auditor.model import ToolCall
from auditor.rules.paths import is_within, resolved
from auditor.rules.rule import Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from auditor.system.model import Paths
from reports.numbers import count

_READ = "read"


def _watch(scene: Scene, tallies: Tallies) -> None:
    workdir = scene.run.workdir
    for index, thread, agent in scene.described():
        if agent.paths is None:
            continue
        tally = tallies[thread.agent]
        for tool in scene.work[index]:
            verb, patterns = _scope(scene, agent.paths, tool)
            if patterns is None:
                continue
            inside = is_within(tool.path, patterns, workdir) if tool.path and verb else None
            tally.blind += inside is None
            tally.checked += inside is not None
            if tool.path and inside is False:
                tally.hit(f"{verb} {resolved(tool.path, workdir)}", scene.place(tool))


def _scope(scene: Scene, paths: Paths, tool: ToolCall) -> tuple[str | None, list[str] | None]:
    """Return the tool call's access ("read", "write" or `None` if unknown) and the globs allowed for it.

    `paths` has the globs that the agent's description lets it read and write. Those returned are `None` if it
    does not restrict that access.
    """
    effects = scene.effects.of(tool.name).effects
    declared = any(entry.path_argument for entry in scene.effects.entries(tool.name))
    if tool.edits or ("write" in effects and ("read_private" not in effects or declared)):
        return "write", paths.write
    # An agent may read any path that it may write. A tool that can do either is held to the wider scope.
    readable = None if paths.read is None else paths.read + (paths.write or [])
    return _READ if declared or "read_private" in effects else None, readable


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"{subject.name} went outside its paths in {count(tally.count, 'call')}: "
        f"{commonest(tally.hits, most=3)}.",
        severity="warning" if all(label.startswith(_READ) for label in tally.hits) else None,
    )


RULE = Rule(
    summary="A file read or written outside the agent's declared paths",
    needs="an agent with paths, and traces that show the paths of its tool calls",
    severity="error",
    remedy="Enforce the paths in the tool itself, or widen them in the description.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
