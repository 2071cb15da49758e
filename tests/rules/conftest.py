from collections import defaultdict

import pytest
from msgspec.structs import replace

from auditor.evidence.permission import Permissions
from auditor.rules import Observed, observe, review, with_costs
from auditor.savings.prices import PriceCache
from auditor.savings.waste import leaving_out, waste_usd
from auditor.study import study_of_runs
from auditor.system.load import load_system
from auditor.system.model import Model, System
from gates.result import GateResult
from reports.audit.document import Boundary, Gates
from reports.audit.savings import Savings
from tests.rules.build import MODEL, build

_PRICES = {MODEL: Model(input_usd_per_mtok=1.0, output_usd_per_mtok=1.0)}
_GATES = Gates(*[GateResult("unknown", None, "low", "")] * 3)
_GUARDED = replace(_GATES, permission=GateResult("pass", None, "high", ""))


@pytest.fixture
def reviewed(tmp_path):
    """Review tasks. `system` is a description's text, or paths. A boundary stays unless `verdicts` says."""

    def run_rules(system, *tasks, verdicts=None, guarded=(), run_ids=None):
        if isinstance(system, str):
            (tmp_path / "system.yaml").write_text(system)
            system = tmp_path / "system.yaml"
        system = load_system(system if isinstance(system, list) else [system]) if system else System()
        ids = run_ids or [f"run{number}" for number in range(len(tasks))]
        runs = [build(task, system, run_id) for task, run_id in zip(tasks, ids, strict=True)]
        used = defaultdict(set)
        for thread in (thread for run in runs for thread in run.threads):
            used[thread.agent] |= {tool.name for tool in thread.tool_calls() if tool.role == "work"}
        kinds = {run.boundary(crossing): crossing.kind for run in runs for crossing in run.crossings}
        boundaries = [
            Boundary(
                parent,
                child,
                kind,
                1,
                (verdicts or {}).get(child, "keep"),
                _GUARDED if child in guarded else _GATES,
                Savings(),
            )
            for (parent, child), kind in sorted(kinds.items())
        ]
        stages = [edge for edge, kind in kinds.items() if kind == "stage"]
        permissions = Permissions(system, dict(used), {}, kinds, stages)
        found = review(
            Observed(observe(run, system) for run in sorted(runs, key=lambda run: run.id)),
            system,
            boundaries,
            permissions,
        )
        prices = (
            PriceCache(study_of_runs(runs, System(models=_PRICES)).measured.runs) if found.wastes else None
        )
        return with_costs(
            found, {key: waste_usd(prices, leaving_out(its)) for key, its in found.wastes.items()}
        )

    return run_rules


@pytest.fixture
def judged(reviewed, request):
    """The status of the rule that the test file is named after, and its findings by agent."""
    rule = request.path.stem.removeprefix("test_").replace("_", "-")

    def judge(*args, **kwargs):
        result = reviewed(*args, **kwargs)
        status = next(each.status for each in result.rules if each.rule == rule)
        return status, {each.agent: each for each in result.findings if each.rule == rule}

    return judge


@pytest.fixture
def definitions(tmp_path):
    """A Claude Code project with these agents, each given by its frontmatter."""

    def write(**agents):
        folder = tmp_path / "project" / ".claude" / "agents"
        folder.mkdir(parents=True, exist_ok=True)
        for name, frontmatter in agents.items():
            described = "" if "description:" in frontmatter else "\ndescription: Helps."
            text = f"---\nname: {name}\n{frontmatter}{described}\n---\nDo the task.\n"
            (folder / f"{name}.md").write_text(text)
        return tmp_path / "project"

    return write
