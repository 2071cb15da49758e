import pytest

from auditor.probes import Probes
from auditor.system.model import System


@pytest.mark.parametrize(
    ("command", "looks"),
    [
        ("ls -la src 2>/dev/null", True),
        ("cd app && git diff main | head -20", True),
        ("grep -rn 'a > b; rm' .", True),
        ("sed -n 1,200p a.py", True),
        ("sort -n a | uniq -c | grep -o b", True),
        ("uniq -c a | head", True),
        ("cat a > b", False),
        ("sort -uo b a", False),
        ("tree -o b", False),
        ("uniq -c a b", False),
        ("sed -n -i 1p a", False),
        ("find . -fprint b", False),
        ("git diff --output=b", False),
        ("ls && npm test", False),
        ("find . -name '*.pyc' -delete", False),
        ("echo $(rm a)", False),
        ("git commit -m x", False),
        ("lsblk-wipe", False),
    ],
)
def test_a_command_that_only_looks(command, looks):
    assert Probes(System()).tool_call("Bash", {"command": command}).only_looks is looks


def test_a_read_of_part_of_a_file():
    probes = Probes(System())
    assert probes.tool_call("Read", {"file_path": "a", "offset": 200}).partial
    assert not probes.tool_call("Read", {"file_path": "a"}).partial
