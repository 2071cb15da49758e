import json

import pytest
import yaml
from jsonschema import Draft7Validator
from msgspec import inspect

from auditor.system.keys import DESCRIPTION
from auditor.system.kinds import ListOf, MapOf, Section
from auditor.system.model import System
from auditor.system.schema import json_schema
from tests.conftest import ROOT
from tests.system.loading import VERSION_1, errors

SCHEMA = json.loads(json_schema())
FILLED_BY_THE_LOADER = {
    "sources",
    "given_paths",
    "coding_stack",
    "warnings",
    "unresolved",
    "agents.origin",
    "tools.hints",
}


def key_paths(kind, above=""):
    if isinstance(kind, MapOf | ListOf):
        yield from key_paths(kind.value if isinstance(kind, MapOf) else kind.item, above)
    elif isinstance(kind, Section):
        for key, (inner, _) in kind.keys.items():
            yield above + key
            yield from key_paths(inner, f"{above}{key}.")


def field_paths(info, above=""):
    for field in getattr(info, "fields", ()):
        if above + field.name not in FILLED_BY_THE_LOADER:
            yield above + field.name
            yield from field_paths(field.type, f"{above}{field.name}.")
    inner = [*getattr(info, "types", ()), getattr(info, "value_type", None), getattr(info, "item_type", None)]
    for each in filter(None, inner):
        yield from field_paths(each, above)


def test_the_committed_schema_is_the_loaders():
    committed = (ROOT / "auditor" / "system" / "description.schema.json").read_text()
    assert json.loads(committed) == SCHEMA, "write it again with `python -m auditor.system.schema`"
    Draft7Validator.check_schema(SCHEMA)


def test_every_field_of_the_model_has_a_key():
    assert set(key_paths(DESCRIPTION)) == {"version", *field_paths(inspect.type_info(System))}


def test_every_key_is_in_the_fixture_and_the_docs():
    fixture = "".join(path.read_text() for path in VERSION_1.parent.glob("*.yaml"))
    docs = (ROOT / "docs" / "description.md").read_text()
    keys = {path.rpartition(".")[2] for path in key_paths(DESCRIPTION)}
    assert [key for key in sorted(keys) if f"{key}:" not in fixture] == []
    assert [key for key in sorted(keys) if f"`{key.removeprefix('guessed_')}`" not in docs] == []


def test_the_schema_accepts_the_fixture():
    assert list(Draft7Validator(SCHEMA).iter_errors(yaml.safe_load(VERSION_1.read_text()))) == []


@pytest.mark.parametrize(
    "text",
    [
        "name: x",
        "{agents: {}, version: 2}",
        "{agents: {a: {tool: []}}}",
        "{agents: {a: {budget: {turns: 0}}}}",
        "{agents: {}, tools: {t: {effects: [read]}}}",
        "{agents: {}, policy: {max_cost_increase: 10}}",
        "{agents: {}, ignore: [{rule: r}]}",
    ],
)
def test_schema_and_loader_refuse_alike(tmp_path, text):
    assert errors(tmp_path, text)
    assert not Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))
