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


@pytest.mark.parametrize(
    ("traces", "sources", "name"),
    [
        (["monday/"], ["shop/", "notes/system.yaml"], "shop"),
        (["monday/"], ["shop/.claude/agents/"], "shop"),
        (["monday/"], ["shop/ops/system.yaml"], "monday"),
        ([], ["shop/ops/system.yaml"], "shop"),
        ([], ["shop/src/crew/config/agents.yaml"], "shop"),
        ([], ["notes/billing.yaml"], "billing"),
        ([], ["loose/config/system.yaml"], "loose"),
    ],
)
def test_the_project_names_a_system_rather_than_the_folder_of_its_description(
    traces, sources, name, tmp_path
):
    for path in [*traces, *sources, "shop/.git/"]:
        (tmp_path / path.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
    assert name_of([tmp_path / path for path in traces], [str(tmp_path / path) for path in sources]) == name
