"""Price a design from workloads that the user edits in a form."""

from collections.abc import Mapping

import msgspec

from auditor.dashboard import typed
from auditor.dashboard.inputs import Input, Stored
from auditor.dashboard.opened import Opened
from auditor.dashboard.opening import open_inputs
from auditor.draft import Survey
from auditor.draft.spelling import spelt
from auditor.draft.workloads import draft_workloads
from auditor.errors import InputError
from auditor.study.design.loads import sketch_of
from auditor.system.model import System, Workload

FILE = "workloads.yaml"
FIELDS = {
    "model": "Model",
    "per_run": "Uses in a run",
    "turns": "Model calls a use",
    "instructions_tokens": "Instructions",
    "brief_tokens": "Brief",
    "reads_tokens": "Reads",
    "reports_tokens": "Reports",
}

Form = Mapping[str, dict[str, str]]  # by agent, the text in each of `FIELDS`


class Workloads(Stored):
    """The YAML description generated from the form in which the user gives agents' assumed calls and tokens.

    Each submission of the form replaces the previous file.
    """


def drafted(system: System) -> Form:
    """Return the initial text of the form for assumed calls and tokens, as {agent: {key of `FIELDS`: text}}.

    A value comes from the description, or else from the guess that `boundary-audit init` would write.
    """
    drafts = draft_workloads(Survey(), system, list(system.agents)).entries
    sketch, form = sketch_of(system), {}
    for name in (name for group in sketch.groups for name in group):
        agent = system.agents[name]
        entry = drafts[name][0] if name in drafts else {}
        ranges = {key: value if isinstance(value, list) else [value, value] for key, value in entry.items()}
        sources = (agent.workload or Workload(), msgspec.convert(ranges, Workload))
        fields = {"model": sketch.models[name] or ""}
        for key in list(FIELDS)[1:]:
            values = (getattr(source, prefix + key) for source in sources for prefix in ("", "guessed_"))
            fields[key] = typed.written_span(next(filter(None, values), sketch.ranges.get((name, key))))
        form[name] = fields
    return form


def priced(opened: Opened, form: Form, runs_per_month: str) -> Opened:
    """Open a new audit of the same system, with the form's assumed calls and tokens as one more description.

    `form` is the text typed, by agent and field. Raises `InputError` if a field is invalid, or if the values
    generate no run.
    """
    lines, problems = ["agents:"], []
    for name, fields in form.items():
        workload: dict[str, object] = {"model": model} if (model := fields["model"].strip()) else {}
        for key in list(FIELDS)[1:]:
            try:
                ends = typed.span(fields[key])
            except InputError as error:
                problems.append(f"{name}, {FIELDS[key]}: {error}")
                continue
            if ends:
                workload[key] = ends[0] if ends[0] == ends[1] else list(ends)
        lines += [f"  {spelt(name)}:", f"    workload: {spelt(workload)}"]
    if problems:
        raise InputError("\n".join(problems))
    if volume := typed.number(runs_per_month):
        lines.insert(0, f"runs_per_month: {volume:.13g}")
    result = open_inputs([], [*project(opened), Workloads(FILE, "\n".join([*lines, ""]).encode())])
    if not result.original.assumed:
        raise InputError(
            "These workloads make no run. Fill in each number that the description only guesses."
        )
    result.source, result.label = result.source._replace(places=opened.source.places), opened.label
    return result


def project(opened: Opened) -> list[Input]:
    """Return the descriptions that the user gave, without the one generated from the app's workloads form."""
    return [given for given in opened.source.systems if not isinstance(given, Workloads)]


def written(opened: Opened) -> Workloads | None:
    """Return the description generated from the app's workloads form, or `None` if there is none yet."""
    return next((given for given in opened.source.systems if isinstance(given, Workloads)), None)
