import pytest

from auditor.study.naming import name_of


@pytest.mark.parametrize(
    ("paths", "name"),
    [
        (["acme/"], "acme"),
        (["acme/traces/"], "acme"),
        (["acme/logs/2026-03/a.jsonl"], "acme"),
        (["acme/x/a.jsonl", "acme/y/b.jsonl"], "acme"),
        (["inbox/acme.tar.gz"], "acme"),
        (["acme/runs.parquet"], "acme"),
        (["-Users-ada-acme/"], "acme"),
        (["tmp/a.jsonl"], None),
        (["ada/.claude/projects/"], None),
    ],
)
def test_a_system_is_named_after_its_folder_and_never_after_a_person(paths, name, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / "ada")
    for path in paths:
        (tmp_path / path.rpartition("/")[0]).mkdir(parents=True)
    assert name_of([tmp_path / path for path in paths], []) == name
