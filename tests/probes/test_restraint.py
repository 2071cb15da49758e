import pytest

from auditor.probes.restraint import forbids_answering, writer_after, writer_in


@pytest.mark.parametrize(
    ("instructions", "forbidden"),
    [
        ("Gather facts. Do NOT answer. Use the tools.", True),
        ("Rules:\n- **Never answer the user's question**\n- Be brief", True),
        ("Plan only; do not give a final answer", True),
        ("Do not answer questions about law.", False),
        ("Never answer from memory.", False),
        ("If you are unsure, do not answer.", False),
    ],
)
def test_only_a_flat_ban_forbids_answering(instructions, forbidden):
    assert forbids_answering(instructions) is forbidden


@pytest.mark.parametrize(
    ("command", "writer"),
    [
        ("cd app && uv run ruff format a.py", "ruff format"),
        ("npx prettier docs --write", "prettier --write"),
        ("sed -i.bak 's/a/b/' a.py", "sed -i"),
        ("git commit -m 'Add it'", "git commit"),
        ("ruff format --check .", None),
        ("ruff check a.py", None),
        ("git merge-base main HEAD", None),
        ("sed -n '1,5p' a.py | grep -i x", None),
        ("grep 'x; rm a' a.py", None),
        ("cat <<EOF\nrm a\nEOF", None),
        ("rm /tmp/list.txt", None),
        ("make format", None),
    ],
)
def test_commands_that_change_files(command, writer):
    assert writer_in(command) == writer


def test_a_formatters_own_report_decides():
    assert writer_after(None, "Linting\n2 files reformatted, 1 file left unchanged") == "a formatter"
    assert writer_after(None, "2 files would be reformatted") is None
    assert writer_after("ruff format", "3 files left unchanged") is None
