"""A project on disk, an audit of it, and git to apply the patch."""

import json
import shutil
import subprocess

import pytest
from msgspec.structs import replace

import auditor
from auditor.fixing import make_fix
from auditor.fixing.choose import choose
from auditor.fixing.context import FixContext
from auditor.system.load import for_stack, load_system
from reports.audit.change import ChangeSpec
from reports.audit.document import AgentTotals, Edge

SETTINGS = ".claude/settings.json"


def agent(name, front="", body="Do the work.\n"):
    head = "\n".join(filter(None, [f"name: {name}", "description: Helps.", front]))
    return {f".claude/agents/{name}.md": f"---\n{head}\n---\n{body}"}


class Project:
    def __init__(self, folder, files):
        self.folder = folder
        for name, content in files.items():
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def text(self, name):
        return (self.folder / name).read_bytes().decode()

    def settings(self):
        return json.loads(self.text(SETTINGS))

    def fix(self, *changes, used=None, collapsed=(), stack=None):
        """`used` is the tools that traces would show, by agent; `collapsed` is the plan's boundaries."""
        system, audit = load_system([self.folder]), auditor.audit(system=self.folder)
        seen = [AgentTotals(name, 1, 1, tools_used=tools) for name, tools in (used or {}).items()]
        plan = replace(audit.plan, collapse=[Edge(*edge) for edge in collapsed])
        audit = replace(audit, agents=seen, plan=plan, stack=stack)
        choice = choose(
            FixContext(audit, for_stack(system, stack)), [ChangeSpec.parse(change) for change in changes]
        )
        before = self.files()
        fix = make_fix(audit, system, systems=[self.folder], choice=choice)
        assert self.files() == before
        return fix

    def apply(self, *changes, settles=True, **options):
        """Also checks that nothing is left to patch afterwards."""
        fix = self.fix(*changes, **options)
        git_apply(fix.patch, fix.folder)
        again = self.fix(*changes, **options)
        assert again.patch == b""
        assert again.by_hand == fix.by_hand or not settles
        return fix


def git(*arguments, folder, given=None):
    if not shutil.which("git"):
        pytest.skip("needs git")
    command = ["git", "-c", "core.autocrlf=false", "-c", "apply.whitespace=nowarn", *arguments]
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def git_apply(patch, folder):
    git("apply", folder=folder, given=patch)
