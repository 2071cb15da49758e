"""Small inputs for the app's tests."""

import zipfile

from reports.trial.document import Pair, PassRate, Ratio, Side, Trial

PLUGIN_AGENT = "acme:review:security-sentinel"
AGENTS_PY = """\
from agents import Agent

checker = Agent(name="qa_2", instructions="Check the answer.", model="gpt-4.1")
lead = Agent(name="lead", instructions="Answer.", model="gpt-4.1", tools=[checker.as_tool("ask", "Checks.")])
"""
TRIAL = Trial(
    verdict="adopt",
    reason="cheaper",
    name="shop",
    cases=30,
    spent_usd=4.12,
    cost_ratio=Ratio(0.62, 0.57, 0.68, 0.1, 0.062),
    pass_rate=PassRate(1.0, 1.0, -0.08, 0.08),
    pairs=[Pair(f"case {n}", Side(0.1, 1.0), Side(0.062, 1.0)) for n in range(30)],
)


def write_calls(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["run,model,agent,parent,input_tokens,output_tokens", *rows]))
    return path


def write_project(folder):
    (agents := folder / ".claude" / "agents").mkdir(parents=True)
    for name in ("reviewer_1", "qa_2"):
        (agents / f"{name}.md").write_text(
            f"---\nname: {name}\ndescription: Looks.\ntools: Read\n---\nLook.\n"
        )
    return folder


def write_source(folder):
    folder.mkdir(parents=True)
    (folder / "app.py").write_text(AGENTS_PY)
    return folder


def zipped(folder):
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path
