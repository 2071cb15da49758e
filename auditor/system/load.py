"""Load the paths given to `--system`, and merge them into one `System`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from auditor.errors import InputError
from auditor.files.text import LENIENT, STRICT
from auditor.hints import Hint
from auditor.system.code import read_code
from auditor.system.definitions import claude_agent, claude_project, codex, crewai, mcp
from auditor.system.definitions.folder import files_in, is_coding_project, loaded_by
from auditor.system.description import Data, check_names, read_description
from auditor.system.harness import CODING_STACKS
from auditor.system.keys import DESCRIPTION
from auditor.system.kinds import Place
from auditor.system.model import System, Unresolved
from auditor.system.nodes import Node, parse
from auditor.system.problems import Problems, UnreadableError, quoted
from auditor.system.source.python.project import Project
from auditor.system.source.read import open_project
from auditor.system.stacks import stack_named
from auditor.system.text import is_description, read_text

_SOURCES = (
    "a description, a Claude Code project or agents folder, CrewAI's agents.yaml or an MCP tools/list result"
)
_FRAMEWORKS = "LangGraph, the OpenAI Agents SDK, Google ADK, CrewAI, Pydantic AI or Strands"
_SOURCE_NOT_READ = (
    "also holds Python that uses an agent framework, which is not read beside a coding agent's definitions. "
    "To read it instead, name its own folder or its main file."
)
_SETTINGS_NOT_READ = (
    "is not read, since the folder's Python makes agents. To read it instead, name its folder."
)
_OWN_DESCRIPTION = "system.yaml"
_STACK_BY_SUFFIX = {".md": "claude-code", ".json": "claude-code", ".toml": "codex"}
_STRUCTURE_KEYS = {"origin", "delegates", "handoffs", "after", "supervisor", "sees", "reads_from", "workload"}
_KEYS_OF_TRACES = {"resourceSpans", "sessionId", "trace_id", "traceId", "spans", "observations", "totals"}


def load_system(paths: Sequence[str | Path], stack: str | None = None, *, as_named: bool = False) -> System:
    """Merge descriptions, agent definitions and Python source into one `System`. The later description wins.

    If `stack` names a coding agent, such as "codex", other coding agents' files in a folder are left out. The
    first folder's `system.yaml` is read too, unless `as_named` is set. Raise `InputError` with every problem
    of every file.
    """
    given = list(dict.fromkeys(map(Path, paths)))

    def merged(*found: Path) -> System:
        sources = _Sources(stack)
        for path in (*given, *found):
            sources.add(path)
        return replace(sources.merged(), given_paths=list(map(str, given)))

    if as_named or (own := project_description(given)) is None:
        return merged()
    try:
        return merged(own)
    except InputError as error:  # the file was not asked for, and may be another program's
        system, problem = merged(), str(error).partition("\n")[0]
        warning = (
            f"{own} was not used as the description. {problem} Give it to --system to see every problem."
        )
        return replace(system, warnings=[*system.warnings, warning])


def project_description(paths: Sequence[Path]) -> Path | None:
    """Return the `system.yaml` of the first folder in `paths`, if that file is a description.

    Return `None` otherwise, and also if `paths` already include a description file.
    """

    def describes(path: Path) -> bool:
        try:
            return is_description(read_text(path).encode())
        except UnreadableError:
            return False

    own = next((path / _OWN_DESCRIPTION for path in paths if path.is_dir()), None)
    return (
        own
        if own and describes(own) and not any(describes(path) for path in paths if path.is_file())
        else None
    )


def for_stack(system: System, stack: str | None) -> System:
    """Reload `system` for the coding agent `stack`, such as "codex", if it came from another's files.

    In any other case, including a `stack` that is no coding agent, return `system` as it is.
    """
    if stack not in CODING_STACKS or system.coding_stack in (None, stack):
        return system
    return load_system(system.given_paths, stack)


def holds_source(path: Path) -> bool:
    """Whether the path is a Python file or project that uses one of the supported frameworks."""
    project = open_project(path) if path.is_dir() or (path.suffix == ".py" and path.is_file()) else None
    return bool(project and project.of_interest)


class _Sources:
    """Collects the data and the problems of each path given to `--system`, and merges them."""

    def __init__(self, stack: str | None) -> None:
        self._stack = stack
        self._stacks_read: set[str] = set()
        self._problems = Problems()
        self._files: list[str] = []
        self._descriptions: list[tuple[Node, Data, Place]] = []
        # The data of each source that is not a description or settings, by file.
        self._others: dict[str, Data] = {}
        self._settings: dict[str, Data] = {}
        self._codex: dict[str, str] = {}  # the text of each file
        self._unresolved: list[Unresolved] = []
        # Files that did not parse, which may be why no agent was found.
        self._unparsed: list[tuple[str, int, str]] = []
        self._all_read = True

    def add(self, path: Path) -> None:
        try:
            if path.is_dir():
                self._add_folder(path)
            elif path.suffix == ".py" and path.is_file():
                if not self._add_code(path, open_project(path)):
                    raise UnreadableError(f"makes no agent of {_FRAMEWORKS}. Try its folder.")
            else:
                self._add_file(path, read_text(path, LENIENT if path.suffix.lower() == ".md" else STRICT))
                self._files.append(str(path))
        except UnreadableError as error:
            for problem in self._unparsed:
                self._problems.error(*problem)
            self._problems.error(str(path), error.line, str(error), error.hint)
            self._all_read = False
        except OSError as error:
            self._problems.error(
                str(path), 0, f"cannot be read: {error.strerror}. Check the path and its rights."
            )
            self._all_read = False

    def _add_folder(self, folder: Path) -> None:
        files = files_in(folder, self._stack)
        notes = [path for path in files if path.suffix.lower() == ".md" and not _defines_agent(path)]
        defining = [path for path in files if path not in notes]
        # `_stack` is set for a coding agent's traces, which the Python that it worked on does not describe.
        if not self._stack and self._add_python(folder, defining):
            return
        self._stacks_read.update(_STACK_BY_SUFFIX.get(path.suffix.lower(), "") for path in defining)
        if self._stack and not defining:
            title = stack_named(self._stack).title
            self._problems.warn(
                str(folder),
                0,
                f"has no agents or settings that were read for {title}, whose traces these are.",
            )
            return
        if len(notes) == len(files) and is_coding_project(folder):
            self._problems.warn(
                str(folder), 0, "defines no agents or settings, so only the traces show them."
            )
        elif len(notes) == len(files):
            raise UnreadableError(
                "holds no Claude Code agents or settings, no Codex agents, no CrewAI agents.yaml, "
                f"and no Python that makes an agent of {_FRAMEWORKS}. "
                "Name a description or an MCP tools/list result by its own path.",
                hint=Hint.GIVE_AS_TRACES,
            )
        for path in files:
            if path not in notes:
                self.add(path)
            elif "agents" in path.parts and not path.stem.isupper():  # README.md and the like
                self._problems.warn(str(path), 0, "has no frontmatter with a `name`, so it defines no agent.")

    def _add_python(self, folder: Path, others: list[Path]) -> bool:
        """Add the agents in the folder's Python source. `others` are its other files that define agents.

        Return false, adding nothing, if the source shows no sign of agents or `others` has a coding agent's
        definitions. Otherwise CrewAI's YAML files among `others` are added too.
        """
        if not (project := open_project(folder)):
            return False
        if any(loaded_by(path) and path.suffix.lower() != ".json" for path in others):
            if project.of_interest:
                self._problems.warn(str(folder), 0, _SOURCE_NOT_READ)
            return False
        if not self._add_code(folder, project):
            return False
        crews = [path for path in others if path.suffix.lower() in (".yaml", ".yml")]
        for path in crews:
            if os.path.abspath(path) not in project.data_read:  # noqa: PTH100
                self.add(path)
        for path in [path for path in others if path not in crews][:1]:
            self._problems.warn(str(path), 0, _SETTINGS_NOT_READ)
        return True

    def _add_code(self, path: Path, project: Project | None) -> bool:
        """Add the agents in the Python source at `path`, whose `project` is `None` if it uses no framework.

        Return whether it has any agent, or any code that could not be analysed and may hide one.
        """
        data = read_code(project, self._problems) if project else {}
        unresolved = data.pop("unresolved", [])
        self._unresolved += unresolved
        if not data.get("agents") and not unresolved:
            self._unparsed += (
                [(project.shown(at.file), at.line, why) for at, why in project.warnings] if project else []
            )
            return False
        self._others[str(path)] = data
        self._files.append(str(path))
        return True

    def _add_file(self, path: Path, text: str) -> None:
        place = Place(str(path), self._problems)
        if path.suffix.lower() == ".toml":
            self._codex[place.file] = codex.checked(path, text)
            return
        if claude_agent.defines_agent(path, text):
            self._others[place.file] = claude_agent.read_definition(path, text, place)
            return
        is_settings = path.name in claude_project.SETTINGS_FILES
        # An empty settings file sets nothing.
        document = {} if is_settings and not text.strip() else _as_json(text, required=is_settings)
        if (tools := mcp.listed_tools(document)) is not None:
            self._others[place.file] = mcp.read_tools(tools, server=path.name.split(".")[0])
        elif claude_project.is_settings(document, path.name):
            self._settings[place.file] = claude_project.read_settings(document)
        else:
            _refuse_other_files(path, text, document)
            self._add_yaml(text, place)

    def _add_yaml(self, text: str, place: Place) -> None:
        document = parse(text)
        if document.root is None:
            raise UnreadableError("is empty. `boundary-audit init TRACES` drafts a description.")
        if crewai.is_crew(document.root):
            self._others[place.file] = crewai.read_crew(document.root, place)
        elif crewai.is_tasks(document.root):
            raise UnreadableError("holds CrewAI's tasks. Give the agents.yaml beside it.")
        else:
            self._descriptions.append((document.root, read_description(document.root, place), place))
        for line, fault in document.faults:
            place.error(line, fault)

    def merged(self) -> System:
        data = self._merge_others()
        for _, description, _ in self._descriptions:
            data = _overlay(data, description)
        if self._all_read:  # otherwise a name may be defined in the file that could not be read
            for root, _, place in self._descriptions:
                check_names(root, data, place)
        self._problems.raise_errors()
        data |= {"sources": sorted(set(self._files)), "warnings": self._problems.warnings()}
        data["coding_stack"] = self._stack or min(self._stacks_read - {""}, default=None)
        return replace(msgspec.convert(data, System), unresolved=sorted(set(self._unresolved)))

    def _merge_others(self) -> Data:
        data: Data = codex.read_project(self._codex, self._problems) if self._codex else {}
        for file, source in sorted(self._others.items()):
            for name in sorted(source.get("agents", {}).keys() & data.get("agents", {}).keys()):
                first = data["agents"][name]["origin"]["file"]
                self._problems.warn(
                    file, 0, f"defines {quoted(name)} again. The definition in {first} is used."
                )
                del source["agents"][name]
            data = DESCRIPTION.merge(data, source)
        agents = data.get("agents", {})
        defined = [agent["origin"]["file"] for agent in agents.values() if agent["origin"].get("claude_code")]
        if files := sorted(self._settings, key=claude_project.precedence) or defined:
            settings = [self._settings[file] for file in files if file in self._settings]
            home = files[0] if settings else str(Path(files[0]).parent)
            data = DESCRIPTION.merge(data, claude_project.add_root(agents, settings, home))
        return data


def _overlay(weaker: Data, description: Data) -> Data:
    """Return `description` merged key by key over `weaker`, the data of the files that it overrides.

    An agent's `denied` lists are joined, less any tool that `description` names in the agent's `tools` and
    does not itself deny.
    """
    merged = DESCRIPTION.merge(weaker, description)
    for name, agent in description.get("agents", {}).items():
        if before := weaker.get("agents", {}).get(name):
            regranted = set(agent.get("tools", [])) - set(agent.get("denied", []))
            merged["agents"][name]["denied"] = [
                entry for entry in merged["agents"][name].get("denied", []) if entry not in regranted
            ]
            # An entry that only repeats a definition, as in a draft, keeps the definition's origin. It does
            # not count as a person stating that the agent has no contract.
            adds = any(agent[key] != before.get(key) for key in agent.keys() - _STRUCTURE_KEYS)
            merged["agents"][name]["origin"] = before["origin"] | (agent["origin"] if adds else {})
    return merged


def _defines_agent(path: Path) -> bool:
    try:
        return claude_agent.defines_agent(path, read_text(path, LENIENT))
    except UnreadableError:
        return True  # the file is then read again, which reports the error


def _as_json(text: str, required: bool) -> Any:
    """Parse JSON, or JSON Lines into a list. Return `None` for other text, or raise if JSON is `required`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if required:
            raise UnreadableError(f"is not valid JSON: {error.msg}. Correct it.", error.lineno) from None
    except (ValueError, RecursionError):
        return None
    try:
        return [json.loads(line) for line in text.split("\n") if line.strip()] or None
    except (ValueError, RecursionError):
        return None


def _refuse_other_files(path: Path, text: str, document: Any) -> None:
    """Raise `UnreadableError` for a recognised file that is not a description, saying what it is instead.

    `document` is the file parsed as JSON, or `None`. Reading such a file as a description would only give a
    page of errors.
    """
    if '"inputSchema"' in text and not (isinstance(document, dict) and "agents" in document):
        _as_json(text, required=True)
        raise UnreadableError("is not an MCP tools/list result, which has `tools`, each with a `name`.")
    if isinstance(document, dict) and "mcpServers" in document:
        raise UnreadableError(
            "says how to start MCP servers, which the audit never does. "
            "Save each server's tools/list result as SERVER.json and give those."
        )
    has_trace_keys = isinstance(document, dict) and document.keys() & _KEYS_OF_TRACES
    if has_trace_keys or isinstance(document, list) or path.suffix.lower() in (".csv", ".tsv", ".jsonl"):
        raise UnreadableError(f"is not {_SOURCES}.", hint=Hint.GIVE_AS_TRACES)
    if path.suffix.lower() == ".md":
        raise UnreadableError(
            "has no frontmatter with a `name` between two `---` lines, so it defines no agent."
        )
