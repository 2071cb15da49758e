"""What probes keep must not be the data itself, and no input may hang them."""

import json

import pytest

from auditor.probes import Probes
from auditor.probes.secrets import as_path
from auditor.system.model import System, Tool
from benchmarks.read_runs import read_runs

PLAIN = Probes(System())


@pytest.mark.parametrize(
    "path",
    [
        "https://example.org/x?token=SECRET",
        "https://example.org/x#SECRET",
        "postgres://user:SECRET@example.org/x",
        "/api/x?token=SECRET",
        "data:text/plain,SECRET",
        "a whole\nSECRET file",
        "Server=h;User Id=app;Password=SECRET",
        "Driver={ODBC 18};Server=tcp:h,1433;Uid=app;Pw=SECRET",
        "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=SECRET/x+y==",
        "Endpoint=sb://bus.example.org/;SharedAccessKey=SECRET",
        "host=db user=app password=SECRET",
        "jdbc:sqlserver://h:1433;password=SECRET",
        "jdbc:oracle:thin:app/SECRET@h:1521/orders",
        "app/SECRET@h:1521/orders",
        "app:SECRET@tcp(h:3306)/orders",
        "postgres://app:SECRET/1@h/orders",
        "redis:6379,password=SECRET",
        "/data/orders.db;Password=SECRET",
        "https://hooks.example.com/services/T0/B0/SECRET",
        "https://api.example.org/bot123:SECRET/sendMessage",
        "https://eo1SECRET23456.m.example.net",
        "hooks.example.com/services/T0/B0/SECRET",
        "localhost:5678/webhook/SECRET",
        "/services/T0AB/B0CD/SECRET",
        "/bot123:SECRET0123456789abcdef/sendMessage",
        "/api/webhooks/12/SECRET0123456789abcdef",
        "//app:SECRET@host/share",
        "https%3A%2F%2Fapp%3ASECRET%40host",
        "s3://bucket/a.csv?X-Amz-Signature=SECRET",
        "Authorization: Bearer SECRET",
        "/keys/sk-proj-SECRET0123456789abcdef",
        '{"pin": "SECRET"}',
    ],
)
def test_a_path_keeps_no_secret(path):
    call = PLAIN.tool_call(f"GET {path}" if "://" in path else "get", {"path": path})
    assert "SECRET" not in call.path + call.name


@pytest.mark.parametrize(
    "path",
    [
        "/repo/year=2026 password reset.csv",
        "year=2026/month=01/key=5/part.parquet",
        "s3://bucket/year=2026/part.parquet",
        "file:///repo/a.py",
        "github.com/org/tool/main.go",
        "node_modules/@types/node/index.d.ts",
        "img/logo@2x.png",
        "C:\\Users\\me@corp\\a;b.txt",
        "src/auth/token.py",
        "src/hooks/useOAuth2RedirectHandlerState.ts",
        "src/hooks/useOrganizationMembership",
        "services/TAX/BILLING.md",
        "docs/sk-learn-notes-for-beginners.md",
    ],
)
def test_a_file_keeps_its_name(path):
    assert PLAIN.tool_call("read", {"path": path}).path == path


def test_two_queries_still_differ_and_a_plain_path_stays():
    given = ["https://example.org/x?a=1", "https://example.org/x?a=2", "src/c#/what?/a=b.py"]
    first, second, plain = (PLAIN.tool_call("get", {"path": path}).path for path in given)
    assert (first != second, first.startswith("https://example.org/["), plain) == (True, True, given[2])


@pytest.mark.parametrize(
    ("answer", "places"),
    [
        ({"salaries": {"Alice": 1, "Bob": 2}}, []),
        ({"alice": 1, "bob": 2.5, "total": 3}, [".total"]),
        ({"alice": 1, "bob": "none"}, []),
        ({"status": "ok", "salaries": {"alice": 1, "bob": None}}, [".salaries", ".status"]),
        ({"Status": "ok", "Alice": 1}, [".Status"]),
        (
            {"findings": [{"file": "a", "line": 1, "sku": "b"}]},
            [".findings", ".findings.[]", ".findings.[].file", ".findings.[].line", ".findings.[].sku"],
        ),
    ],
)
def test_a_shape_has_fields_and_not_the_keys_of_a_map(answer, places):
    assert [place for place, _ in PLAIN.answer(answer).shape] == ["", *places]


WORDS, SENTENCE = r"^(\w+\s?)*$", "Which invoices from the northern warehouse are still unpaid?"


@pytest.mark.parametrize(
    ("schema", "arguments", "fault"),
    [
        ({"properties": {"q": {"pattern": WORDS}}}, {"q": SENTENCE}, "q breaks the schema's pattern rule"),
        ({"properties": {"q": {"pattern": WORDS}}}, {"q": SENTENCE[:-1]}, ""),
        (
            {"patternProperties": {WORDS: {}}, "additionalProperties": False},
            {SENTENCE: 1},
            "the whole breaks the schema's additionalProperties rule",
        ),
        (
            {"patternProperties": {WORDS: {"type": "string"}}},
            {"q": 1},
            "the whole breaks the schema's type rule",
        ),
        ({"properties": {"q": {"pattern": "^(a|aa)+$"}}}, {"q": "a" * 90 + "!"}, None),
    ],
)
def test_a_pattern_that_backtracks_does_not_hang(monkeypatch, schema, arguments, fault):
    if fault is None:
        monkeypatch.setattr("auditor.probes.patterns._LIMIT_S", 0.01)
    probes = Probes(System(tools={"search": Tool(arguments=schema)}))
    assert probes.tool_call("search", arguments).schema_fault == fault


@pytest.mark.parametrize(
    ("rule", "cause"), [({"pattern": "^(a|aa)+$"}, "a pattern"), ({"$ref": "#/$defs/gone"}, "a $ref")]
)
def test_a_schema_that_cannot_be_applied_is_a_gap(monkeypatch, tmp_path, rule, cause):
    monkeypatch.setattr("auditor.probes.patterns._LIMIT_S", 0.01)
    row = {"run": "r", "agent": "a", "tool": "search", "arguments": {"q": "a" * 90 + "!"}}
    (tmp_path / "rows").write_text(json.dumps(row))
    _, gaps = read_runs([tmp_path], System(tools={"search": Tool(arguments={"properties": {"q": rule}})}))
    assert [gap.reason[: len(cause)] for gap in gaps] == [cause]


@pytest.mark.parametrize(
    "url", ["host.test/a?SECRET_0123", "/api?to=a/b&SECRET", "/api?a/b=SECRET", "me:SECRET@host.test/a"]
)
def test_a_url_with_no_scheme_loses_its_secrets_too(url):
    assert "SECRET" not in Probes(System()).tool_call("fetch", {"path": url}).path


@pytest.mark.parametrize("text", ["mysql -u root -pHunter22 shop", "scott/Hunter22@orcl"])
def test_a_command_or_a_database_login_in_place_of_a_path_is_hashed(text):
    assert "Hunter22" not in as_path(text)


@pytest.mark.parametrize(
    "path", ["img/logo@2x", "docs/notes - draft.md", "img/logo@dark.png", "My Files/a -b.txt"]
)
def test_a_file_that_only_resembles_those_is_kept(path):
    assert as_path(path) == path
