"""The editors change one value, and no other byte."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.fixing.edit import json_text, toml_text
from auditor.fixing.edit.definition import Definition
from auditor.fixing.edit.lines import ByHandError


def edited(front, edit, ending="\n"):
    definition = Definition(f"---\nname: a\n{front}\n---\nBody".replace("\n", ending))
    edit(definition.head)
    return definition.text.replace(ending, "\n").removeprefix("---\nname: a\n").removesuffix("\n---\nBody")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("model: opus  # dear", "model: haiku  # dear"),
        ("model:   'opus'", "model:   'haiku'"),
        ('"model": "opus" # a', '"model": "haiku" # a'),
        ("model:", "model: haiku"),
        ("model: # none", "model: haiku # none"),
        ("model: >-\n  opus\ncolor: red", "model: haiku\ncolor: red"),
        ("model: a\nmodel: b", "model: a\nmodel: haiku"),
        ("note: Use it: so\n# last", "note: Use it: so\n# last\nmodel: haiku"),
        ("note: |\n  model: opus", "note: |\n  model: opus\nmodel: haiku"),
    ],
)
def test_setting_a_key(before, after, ending):
    assert edited(before, lambda head: head.set(["model"], "haiku"), ending) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1", "a: 1\nexperimental:\n  cacheTtl: 1h"),
        ("experimental:\n    x: 1\na: 1", "experimental:\n    x: 1\n    cacheTtl: 1h\na: 1"),
        ("experimental:\n  cacheTtl: 5m", "experimental:\n  cacheTtl: 1h"),
    ],
)
def test_setting_a_nested_key(before, after):
    assert edited(before, lambda head: head.set(["experimental", "cacheTtl"], "1h")) == after


def test_a_value_cannot_add_a_key():
    assert (
        edited("a: 1", lambda head: head.set(["model"], "x\ntools: Bash")) == 'a: 1\nmodel: "x\\ntools: Bash"'
    )


def test_what_cannot_be_edited_safely_is_refused():
    with pytest.raises(ByHandError):
        edited("experimental: {x: 1}", lambda head: head.set(["experimental", "cacheTtl"], "1h"))
    with pytest.raises(ByHandError):
        edited("model: &m opus\nother: *m", lambda head: head.set(["model"], "haiku"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tools: Edit, Read, NotebookEdit # all", "tools: Read, NotebookEdit # all"),
        ("tools: NotebookEdit,Edit", "tools: NotebookEdit"),
        ("tools: Read Edit Grep", "tools: Read Grep"),
        ('tools: ["Read", "Edit"]', 'tools: ["Read"]'),
        ('tools: "Edit, Read"', 'tools: "Read"'),
        ("tools: [\n  Edit,\n  Read\n  ]", "tools: [\n  Read\n  ]"),
        ("tools:\n  - Read\n  # why\n  - Edit # rare\nx: 1", "tools:\n  - Read\n  # why\nx: 1"),
        ("tools:\n- Edit", "tools: []"),
        ("tools: Edit", "tools: []"),
    ],
)
def test_removing_an_item(before, after, ending):
    assert edited(before, lambda head: head.remove_items(["tools"], ["Edit"]), ending) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tools: Read # one", "tools: Read, Edit # one"),
        ("tools: [ Read ]", "tools: [ Read, Edit ]"),
        ("tools: 'Read'", "tools: 'Read, Edit'"),
        ("tools:\n   - Read\n\nx: 1", "tools:\n   - Read\n   - Edit\n\nx: 1"),
        ("tools: []", "tools: Edit"),
        ("x: 1", "x: 1\ntools: Edit"),
    ],
)
def test_adding_an_item(before, after):
    assert edited(before, lambda head: head.add_items(["tools"], ["Edit"])) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{\n  "env": {\n    "A": "1"\n  }\n}'),
        ('{"x":1.50}', '{"x":1.50, "env": {"A": "1"}}'),
        (
            '{\r\n\t"env": {\r\n\t\t"B": 2\r\n\t}\r\n}',
            '{\r\n\t"env": {\r\n\t\t"B": 2,\r\n\t\t"A": "1"\r\n\t}\r\n}',
        ),
        ('\ufeff{ "env" : { "A" : "}" } }', '\ufeff{ "env" : { "A" : "1" } }'),
        ('{"env": null}', '{"env": {"A": "1"}}'),
    ],
)
def test_setting_a_json_value(before, after):
    assert json_text.set_value(before, ["env", "A"], "1") == after


KEYS = st.text('ab"}, é', max_size=3)
VALUES = st.recursive(
    KEYS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, VALUES), st.lists(KEYS), st.sampled_from([None, 1, 4, "\t"]))
def test_adding_to_a_json_list_keeps_the_rest(others, items, indent):
    text = json.dumps({"p": {"deny": items}} | others, indent=indent)
    after = json_text.add_item(text, ["p", "deny"], "New")
    assert json.loads(after) == {"p": {"deny": [*items, "New"]}} | others
    rest = iter(after)
    assert all(character in rest for character in text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'model = "b"\n'),
        ("model='a' # why\r\n", 'model="b" # why\r\n'),
        ('name = "x"\n[t]\nmodel = "a"', 'name = "x"\nmodel = "b"\n[t]\nmodel = "a"'),
        ('# top\nsay = """\nmodel = "a"\n"""', '# top\nmodel = "b"\nsay = """\nmodel = "a"\n"""'),
        ("[t]\nx = 1\n", 'model = "b"\n[t]\nx = 1\n'),
    ],
)
def test_setting_a_toml_value(before, after):
    assert toml_text.set_value(before, "model", "b") == after
