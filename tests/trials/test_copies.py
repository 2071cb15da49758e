import os
import subprocess
import sys

import pytest

from auditor import InputError, record
from auditor.trials import tree
from auditor.trials.copies import copies_of
from auditor.trials.request import Request
from auditor.trials.secrets import Secrets

PATCH = b"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-ARM = 'before'\n+ARM = 'after'\n"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "repository" / "project"
    folder.mkdir(parents=True)
    (folder / "app.py").write_text("ARM = 'before'\n")
    return folder


def copied(project, **options):
    return copies_of(
        Request(command=["pytest"], systems=[project], budget_usd=1, output=project / "trial", **options)
    )


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, check=True).stdout


def test_a_copy_has_the_working_tree_and_leads_back_to_none_of_it(project):
    for name in ("data", ".venv", "trial", "__pycache__"):
        (project / name).mkdir()
    for name in (".env", "data/notes", ".venv/pyvenv.cfg", "trial/trial.json", "../outside"):
        (project / name).write_text(name)
    (project / "absolute").symlink_to(project / "data" / "notes")
    (project / "relative").symlink_to("../outside")
    os.mkfifo(project / "pipe")
    with copied(project) as copies:
        copy = copies.fresh("before")
        assert sorted(path.name for path in copy.iterdir()) == [
            ".env",
            ".venv",
            "absolute",
            "app.py",
            "data",
            "relative",
        ]
        assert (copy / "absolute").resolve() == copy / "data" / "notes"
        assert (copy / "relative").read_text() == "../outside"
        assert (copy / ".venv").resolve() == project / ".venv"
        assert copies.environment("before")["UV_NO_SYNC"] == "1"
        words = [f"{project}/.venv/bin/pytest", f"--rootdir={project}", f"{project}-2/evals"]
        assert copies.command(words, "before") == [words[0], f"--rootdir={copy}", words[2]]
        assert copies.scratch.stat().st_mode & 0o077 == 0
    assert not copies.scratch.exists()
    assert (project / ".venv" / "pyvenv.cfg").exists()


def test_a_program_outside_the_project_is_found_from_the_users_folder(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    (project.parent / "pytest").touch()
    monkeypatch.setenv("DATABASE", f"sqlite:///{project}/app.db")
    with copied(project) as copies:
        assert copies.command(["./pytest"], "before") == [str(project.parent / "pytest")]
        assert copies.environment("before")["DATABASE"] == f"sqlite:///{copies.folder('before')}/app.db"


def test_a_fresh_copy_forgets_what_a_run_did(project):
    (project / "kept").write_text("kept")
    with copied(project) as copies:
        copy = copies.fresh("before")
        (copy / "app.py").write_text("ARM = 'edited'\n")
        (copy / "kept").unlink()
        (copy / "kept" / "inner").mkdir(parents=True)
        (copy / "new").touch()
        assert tree.hashes(copies.fresh("before")) == tree.hashes(project)


def test_a_commit_in_a_copy_leaves_the_repository_alone(project):
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    (project / "app.py").write_text("ARM = 'uncommitted'\n")
    before = tree.hashes(project / ".git")
    with copied(project) as copies:
        copy = copies.fresh("before")
        assert git(copy, "status", "--short") == b" M app.py\n"
        git(copy, "commit", "-qam", "second")
        assert git(copy, "remote") == b""
    assert tree.hashes(project / ".git") == before


@pytest.mark.parametrize(
    "saved",
    [
        PATCH,
        PATCH.replace(b"\n", b"\r\n"),
        PATCH.rstrip(),
        PATCH.replace(b"\n", b"\r\n").decode().encode("utf-16"),
    ],
)
def test_a_patch_applies_however_it_was_saved(project, saved):
    (project.parent / "saved.patch").write_bytes(saved)
    request = Request(
        command=["pytest"],
        systems=[project],
        budget_usd=1,
        output=project / "t",
        patch_file=project.parent / "saved.patch",
    )
    with copies_of(request) as copies:
        assert copies.apply(request.patch, "saved.patch") == PATCH
        assert copies.patched_files == ["app.py"]
        assert (copies.fresh("before") / "app.py").read_text() == "ARM = 'before'\n"


def test_a_diff_of_a_repository_applies_to_a_project_inside_it(project):
    git(project.parent, "init", "-q")
    git(project.parent, "add", ".")
    (project / "app.py").write_text("ARM = 'after'\n")
    patch = git(project, "diff")
    with copied(project) as copies, pytest.raises(InputError, match="undo the edit"):
        copies.apply(patch, "mine.patch")
    git(project, "checkout", "app.py")
    with copied(project) as copies:
        copies.apply(patch, "mine.patch")
        assert copies.patched_files == ["app.py"]


@pytest.mark.parametrize(
    "hook",
    [
        "{project}",
        "import sys, importlib.util as u; sys.meta_path.append(type('Finder', (), "
        "dict(u=u, find_spec=lambda self, name, *_: "
        "self.u.spec_from_file_location(name, '{project}/app.py') if name == 'app' else None))())",
    ],
    ids=["path", "finder"],
)
def test_an_editable_install_imports_the_copy(project, tmp_path, hook):
    base = {"PYTHONUSERBASE": str(tmp_path / "base"), "PYTHONDONTWRITEBYTECODE": "1"}
    python = [sys._base_executable, "-c"]  # a virtual environment ignores the user's site folder
    site = subprocess.check_output(
        [*python, "import site; print(site.USER_SITE)"], env=base, text=True
    ).strip()
    os.makedirs(site)  # noqa: PTH103
    (tmp_path / site / "editable.pth").write_text(hook.format(project=project) + "\n")
    show = [*python, "import app; print(app.ARM)"]
    with copied(project) as copies:
        copies.apply(PATCH, "patch")
        copies.fresh("after")
        assert subprocess.check_output(show, env=base, cwd=tmp_path) == b"before\n"
        variables = base | copies.environment("after")
        record(show, tmp_path / "spans", cwd=tmp_path, env=variables, log=tmp_path / "log")
        assert (tmp_path / "log").read_text() == "after\n"


def test_secrets_are_masked_at_their_own_length(tmp_path):
    (tmp_path / ".env").write_text(
        'export A_KEY="first secret"\r\nMODEL=gpt-4.1-mini\nDB=pg://me:second-secret@db/x\n'
    )
    secrets = Secrets(
        {"B_TOKEN": "third-secret", "MAX_TOKENS": "10000000"}, [tmp_path / ".env"], ["C_KEY=fourth-secret"]
    )
    text = b"first secret gpt-4.1-mini second-secret third-secret 10000000 fourth-secret"
    assert (
        secrets.masked(text) == b"************ gpt-4.1-mini ************* ************ 10000000 *************"
    )
