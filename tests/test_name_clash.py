import subprocess
import sys

import pytest


@pytest.mark.parametrize("file", ["reports.py", "gates/__init__.py"])
@pytest.mark.parametrize("code", ["import auditor; auditor.audit", "from auditor.fixing import make_fix"])
def test_a_module_of_the_users_that_hides_one_of_ours_is_named(tmp_path, file, code):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert f"{tmp_path / file} hides boundary-audit's own package" in done.stderr
