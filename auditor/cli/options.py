"""Options that several commands share."""

import click

from auditor.cli.target import Target
from reports.formats import FORMATS

traces = click.argument("traces", nargs=-1)
system = click.option(
    "--system",
    "systems",
    metavar="PATH",
    multiple=True,
    help="A YAML description, Python source, a Claude Code or Codex project, CrewAI's agents.yaml or an MCP "
    "tool list. Repeat it to merge several.",
)
output = click.option(
    "--output",
    "-o",
    type=Target(),
    help="Write to this file instead of standard output.",
)
scores = click.option(
    "--scores",
    metavar="FILE",
    help="Eval scores by case: CSV, JSON, or the results of promptfoo, Inspect or pydantic-evals.",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    help="Processes to use.  [default: one for a small input, otherwise all cores]",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")


def _models(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Parse the `--model AGENT=MODEL` options into a model for each agent."""
    models: dict[str, str] = {}
    for value in values:
        agent, _sign, model = map(str.strip, value.rpartition("="))
        if not agent or not model:
            raise click.BadParameter(f"{value!r} is not AGENT=MODEL, such as reviewer=gpt-4.1-mini.")
        if models.setdefault(agent, model) != model:
            raise click.BadParameter(f"{agent!r} is given two models. Choose one.")
    return models


model = click.option(
    "--model",
    "models",
    metavar="AGENT=MODEL",
    multiple=True,
    callback=_models,
    help="Put another model for an agent into the plan. Repeat it for more agents.",
)
collapse = click.option(
    "--collapse",
    metavar="A,B",
    multiple=True,
    help="Replace the recommended plan. PARENT:CHILD is one boundary; a name is all those into that agent.",
)
change = click.option(
    "--change",
    "changes",
    metavar="KIND:AGENTS[=VALUE]",
    multiple=True,
    help="Put a change into the plan, such as compact:main=100000 or checklist:A,B. Repeat it for more.",
)
full = click.option("--full", is_flag=True, help="Add the appendix to the text report.")
report_format = click.option(
    "--format",
    "report_format",
    type=click.Choice(list(FORMATS)),
    help="[default: by the ending of --output, else text]",
)
