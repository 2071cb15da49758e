"""What users stored with an earlier release still opens whole."""

import json

import pytest

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from tests.conftest import ROOT

AUDITS = sorted((ROOT / "fixtures" / "audits").glob("*/*.json"))


def lost(old, new, path=""):
    """Yield the path of every value in `old` that `new` lacks or has changed."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from lost(value, new[key], f"{path}/{key}") if key in new else [f"{path}/{key}"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{path}/{index}")
    elif old != new:
        yield path


@pytest.mark.parametrize("path", AUDITS, ids=lambda path: path.name)
def test_a_saved_audit_keeps_every_value_and_renders_in_every_format(path):
    audit = auditor.load_audit(path)
    assert list(lost(json.loads(path.read_bytes()), json.loads(auditor.render(audit, "json")))) == []
    for name in ("text", "markdown", "html", "csv", "sarif"):
        assert "security_reviewer" in auditor.render(audit, name, full=True)


def test_an_audit_of_release_1_1_is_a_baseline_for_the_same_traces_today():
    baseline = auditor.load_audit(ROOT / "fixtures" / "audits" / "v1" / "demo-1.1.json")
    assert auditor.check_against(auditor.audit(DEMO_TRACES, DEMO_SYSTEM), baseline, DEMO_SYSTEM).passed


def test_a_pack_of_release_1_1_gives_the_same_audit_as_its_traces():
    packed = auditor.audit(ROOT / "fixtures" / "packs" / "demo-1.1.parquet", DEMO_SYSTEM)
    direct = auditor.audit(DEMO_TRACES, DEMO_SYSTEM)
    assert (packed.totals, packed.plan, packed.decision) == (direct.totals, direct.plan, direct.decision)
