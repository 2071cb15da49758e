"""Save what the commands print on the fixtures and the corpus, so that two versions can be compared.

    git worktree add /tmp/release RELEASE
    python -m benchmarks.outputs /tmp/release before
    python -m benchmarks.outputs . after
    diff -r before after

Every case gets a text file with each command's exit code, standard output and standard error.
It forks a process for each command, so it needs Linux or macOS.
"""

import argparse
import hashlib
import importlib
import json
import multiprocessing
import os
import pkgutil
import re
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OTHER_FORMATS = ["text", "markdown", "html", "csv", "sarif"]
DEMO = ["fixtures/demo/traces.jsonl.xz", "--system", "fixtures/demo/system.yaml"]
DESIGN = ["--system", "fixtures/descriptions/review-panel.yaml"]
DEMO_CHANGES = """
    cache:review_lead=1h parallel:style_reviewer,docs_reviewer remove:docs_reviewer checklist:style_reviewer
    same-steps:style_reviewer collapse:review_lead:test_reviewer merge-siblings:style_reviewer,docs_reviewer
    use-code:review_lead drop-tools:security_reviewer drop-tools:security_reviewer=read_file
    drop-repeated-reads:security_reviewer trim-prompt:review_lead=200 cap-results:security_reviewer=2000
    cap-results:security_reviewer=read_file:2000 add-boundary:security_reviewer limit-turns:review_lead=2
    compact:security_reviewer=30000 model:docs_reviewer=gpt-4.1-mini collapse:security_reviewer
    colapse:x collapse: collapse:nobody collapse:docs_reviewer=1 cache:review_lead=2h compact:review_lead=x
    model:review_lead model:review_lead=unheard-of
""".split()  # noqa: SIM905
CLAUDE_CHANGES = """
    cache:main=1h compact:main=100000 cap-results:main=4000 cap-results:Explore=Read:4000
    drop-tools:main=TodoWrite
    model:Explore=claude-haiku-4-5 model:main=claude-haiku-4-5 limit-turns:Explore=20 collapse:Explore
""".split()  # noqa: SIM905


def every_format(*args):
    """Return the commands that audit `args` once, and render the other formats from the saved audit."""
    saved = "{scratch}/audit.json"
    reports = [
        ["audit", saved, "--format", name, *(["--full"] if name == "text" else [])] for name in OTHER_FORMATS
    ]
    return [["audit", *args, "--output", saved], ["cat", saved], *reports]


def fixture_cases():
    """Yield (name, commands) for each case that is built from `fixtures/`."""
    fixtures = ROOT / "fixtures"
    for folder in ("logs", "spans", "own", "packs", "audits/v1"):
        for path in sorted((fixtures / folder).iterdir()):
            name, pack = str(path.relative_to(ROOT)), "{scratch}/pack.parquet"
            packing = [["pack", name, "--output", pack], ["hash", pack], ["audit", pack]]
            yield name, [*every_format(name), ["init", name], ["fix", name], *packing]
    for path in sorted((fixtures / "descriptions").iterdir()):
        system = ["--system", str(path.relative_to(ROOT))]
        yield system[1], [*every_format(*system), ["fix", *system]]
    yield "demo", [["demo"], ["demo", "--format", "json"], *every_format(*DEMO), ["fix", *DEMO]]
    for change in DEMO_CHANGES:
        yield f"demo {change}", [*every_format(*DEMO, "--change", change), ["fix", *DEMO, "--change", change]]
    for flags in (["--collapse", "style"], ["--collapse", ""], ["--model", "style=gpt-4.1-mini"]):
        yield f"design {' '.join(flags)}", [*every_format(*DESIGN, *flags), ["fix", *DESIGN, *flags]]
    commands = ["demo", "audit", "init", "fix", "trial", "record", "check", "pull", "pack", "ui", "tokenizer"]
    yield "help", [["--help"], *([command, "--help"] for command in commands)]
    yield "errors", [["audit"], ["fix"], ["audit", "missing"], ["audit", DEMO[2]], ["audit", "README.md"]]


def corpus_cases(corpus):
    """Yield (name, commands) for each case that is built from the corpus of real traces."""
    for number, line in enumerate((corpus / "cases.jsonl").read_text().splitlines()):
        case = json.loads(line)
        files, args = [f"{corpus}/{name}" for name in case["files"]], case.get("args", [])
        args = [f"{corpus}/{arg}" if (corpus / arg).is_file() else arg for arg in args]
        system = ["--system", f"{{dots}}{corpus}/{case['system']}"] if "system" in case else []
        if "baseline" in case:
            saved = "{scratch}/baseline.json"
            commands = [["audit", *(f"{corpus}/{name}" for name in case["baseline"]), *system, "-o", saved]]
            for name in ("text", "json", "markdown", "junit"):
                commands.append(["check", *files, "--baseline", saved, *system, *args, "--format", name])
        else:
            collapse = ["--collapse", ",".join(case["collapse"])] if "collapse" in case else []
            commands = every_format(*files, *system, *collapse, *args)
            commands += [["fix", *files, *system, *collapse], ["init", *files, *system]] if system else []
        yield f"{number:03} {(case['files'] or [case['system']])[0]}", commands
    for project in sorted((corpus / "public/agent-definitions").iterdir()):
        logs, system = corpus / "public/claude-code" / project.name, ["--system", f"{{dots}}{project}"]
        given = [str(logs), *system] if logs.exists() else system
        fixes = [["fix", *given, "--change", change] for change in CLAUDE_CHANGES] if logs.exists() else []
        yield project.name, [*every_format(*given), ["fix", *given], ["init", *given], *fixes]
    for project in sorted((corpus.parent / "lab/apps").iterdir()):
        system = ["--system", str(project)]
        yield f"lab {project.name}", [*every_format(*system), ["init", *system], ["fix", *system]]


def large_cases(logs):
    for jobs in ("1", "2"):
        yield f"large {jobs}", every_format(str(logs), "--jobs", jobs)


def expand(word, scratch):
    """Return a command's argument with its `{scratch}` or `{dots}` placeholder filled in.

    `{dots}` marks a project in the corpus, which spells a leading dot as `dot-`. Such a folder is copied into
    `scratch` with its real names.
    """
    if not word.startswith("{dots}"):
        return word.replace("{scratch}", str(scratch))
    source = Path(word.removeprefix("{dots}"))
    if not source.is_dir():
        return str(source)
    copy = scratch / source.name
    if not copy.exists():
        shutil.copytree(source, copy, copy_function=shutil.copyfile)
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o700)
        for path in sorted(copy.rglob("dot-*"), reverse=True):
            path.rename(path.with_name("." + path.name.removeprefix("dot-")))
    return str(copy)


def run(argv):
    """Run one command in a forked process, and return its exit code and output as text.

    The pseudo-commands `cat` and `hash` return a file's contents and its SHA-256.
    """
    if argv[0] in ("cat", "hash"):
        data = Path(argv[1]).read_bytes() if Path(argv[1]).exists() else b""
        return data.decode() if argv[0] == "cat" else hashlib.sha256(data).hexdigest() + "\n"
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        if not (pid := os.fork()):
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
            multiprocessing.current_process().daemon = False  # the command may start workers of its own
            try:
                sys.modules["auditor.cli"].main(argv, prog_name="boundary-audit")
            except SystemExit as stop:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(stop.code or 0)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0)
        err.seek(0)
        return (b"exit %d\n%b--- stderr\n%b" % (code, out.read(), err.read())).decode(errors="replace")


def save_case(job):
    """Run the commands of `job`, a (target file, commands) pair, and write their output to that file."""
    target, commands = job
    with tempfile.TemporaryDirectory() as scratch:
        expanded = ([expand(word, Path(scratch)) for word in command] for command in commands)
        text = "".join(f"$ {' '.join(argv)}\n{run(argv)}" for argv in expanded)
        target.write_text(text.replace(scratch, "SCRATCH").replace(str(ROOT), "."))


def preload(tree):
    """Import the version under test once, so that each forked command starts at once."""
    sys.path.insert(0, str(tree))
    os.environ["PYTHONPATH"] = str(tree)  # for worker processes
    os.environ["PYTHONSAFEPATH"] = "1"
    for name in ("genai_prices.data", "scipy.optimize", "scipy.special", "networkx", "pyarrow.parquet"):
        importlib.import_module(name)
    for package in ("auditor", "reports"):
        for module in pkgutil.walk_packages([str(tree / package)], f"{package}."):
            if "dashboard" not in module.name and "bootstrap" not in module.name:
                importlib.import_module(module.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tree", type=Path, help="the checkout whose code is run")
    parser.add_argument("output", type=Path)
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared/corpus")
    parser.add_argument("--large", type=Path, help="logs of enough runs to be sampled")
    parser.add_argument("--match", default="", help="a regular expression for the names of the cases")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    output, tree = args.output.resolve(), args.tree.resolve()
    cases = list(fixture_cases())
    cases += corpus_cases(args.corpus.resolve()) if args.corpus.is_dir() else []
    cases += large_cases(args.large.resolve()) if args.large else []
    output.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)
    os.environ |= {"BOUNDARY_AUDIT_PACK_KEY": "k" * 32, "OPENBLAS_NUM_THREADS": "1"}
    preload(tree)
    jobs = [
        (output / f"{re.sub(r'[^A-Za-z0-9.=-]+', '_', name)[:150]}.txt", commands)
        for name, commands in cases
        if re.search(args.match, name)
    ]
    with multiprocessing.get_context("fork").Pool(args.jobs) as pool:
        for _ in pool.imap_unordered(save_case, jobs):
            pass


if __name__ == "__main__":
    main()
