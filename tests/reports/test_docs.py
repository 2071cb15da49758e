import re
from pathlib import Path

from msgspec import inspect

from gates.thresholds import Thresholds
from reports.audit.document import Audit
from reports.audit.runs import RunRecord
from reports.formats import render
from reports.trial.document import Trial
from tests.reports import audits

DOCS = Path(__file__).parents[2] / "docs" / "reports.md"
NAMED = set(re.findall(r"`(\w+)(?:\[\])?`", DOCS.read_text(encoding="utf-8")))


def keys(kind):
    if (
        isinstance(kind, inspect.StructType)
        and not kind.array_like
        and kind.cls not in (Thresholds, RunRecord, Trial)  # these have pages of their own
    ):
        return {key for field in kind.fields for key in (field.name, *keys(field.type))}
    inner = getattr(kind, "types", None) or filter(None, [getattr(kind, "item_type", None)])
    return {key for each in inner for key in keys(each)}


def test_every_json_key_is_documented():
    found = keys(inspect.type_info(Audit))
    assert "brief_not_written" in found
    assert found - NAMED == set()


def test_every_csv_column_is_documented():
    head = render(audits.review(), "csv").splitlines()[0]
    columns = re.sub(r"\w+(?=_(status|score|confidence))", "GATE", head).split(",")
    assert set(columns) - NAMED == set()
