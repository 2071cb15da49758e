"""What a pack must not hold."""

import json
import re

import msgspec
import pytest
from msgspec import inspect

import auditor
from auditor.errors import InputError
from auditor.model import Run
from auditor.probes import fingerprint
from auditor.readers.pack import conceal
from auditor.readers.pack.key import KEY_VARIABLE, pack_key
from auditor.rules.paths import resolved
from benchmarks.read_runs import read_runs
from tests.pack.support import all_that_is_in, packed
from tests.readers.logs.claude_lines import Log, tool
from tests.readers.logs.support import write
from tests.readers.samples import FIXTURES, plain_bytes, trace_files

PLANTED = "swordfish"
TRACES = [path for path in trace_files() if "packs" not in path.parts]


def fields(kind=None):
    """Each field below a run, with the plain types that it holds."""
    kind = kind or inspect.type_info(Run)
    for field in kind.fields:
        held = list(_held(field.type))
        yield f"{kind.cls.__name__}.{field.name}", {type(each) for each in held}
        for each in held:
            if isinstance(each, inspect.StructType):
                yield from fields(each)


def _held(kind):
    yield kind
    inner = [getattr(kind, name, None) for name in ("item_type", "key_type", "value_type")]
    for each in filter(None, [*inner, *getattr(kind, "types", ()), *getattr(kind, "item_types", ())]):
        yield from _held(each)


def filled(kind, name=""):
    """A value of that type in which each text and each number tells which field it is in."""
    if isinstance(kind, inspect.StructType):
        return kind.cls(*(filled(each.type, f"{kind.cls.__name__}.{each.name}") for each in kind.fields))
    if isinstance(kind, inspect.UnionType):
        return filled(kind.types[0], name)
    if isinstance(kind, inspect.LiteralType):
        return "memory" if "memory" in kind.values else kind.values[0]
    if isinstance(kind, inspect.TupleType):
        return tuple(filled(each, name if at == 0 else "") for at, each in enumerate(kind.item_types))
    if isinstance(kind, inspect.DictType):
        return {filled(kind.key_type, name): filled(kind.value_type, name)}
    if isinstance(kind, inspect.CollectionType):
        return (tuple if isinstance(kind, inspect.VarTupleType) else list)([filled(kind.item_type, name)])
    text = "." + name.replace(".", ":") + ";"
    return {inspect.StrType: text, inspect.IntType: fingerprint(name), inspect.FloatType: 1.5}.get(
        type(kind), True
    )


def concealed(anonymous):
    run = filled(inspect.type_info(Run))
    conceal.Concealer(b"key", anonymous=anonymous).conceal(run)
    return msgspec.json.encode(run).decode()


def test_every_field_that_can_hold_text_is_classed():
    """A new one goes into KEPT or REPLACED. Either way, `pack` and docs/pack.md must then say so."""
    classed = " ".join([*conceal.KEPT.values(), conceal.REPLACED]).split()
    assert sorted(classed) == sorted({name for name, held in fields() if inspect.StrType in held})


def test_an_anonymous_run_has_the_kept_texts_and_no_others():
    left = {name.replace(":", ".") for name in re.findall(r"(\w+:\w+);", concealed(anonymous=True))}
    assert left == set(" ".join(conceal.KEPT.values()).split())


def test_every_fingerprint_and_no_other_number_gets_the_key():
    numbers = {name for name, held in fields() if inspect.IntType in held}
    text = concealed(anonymous=False)
    keyed = {name for name in numbers if str(fingerprint(name)) not in text}
    assert keyed == {name for name in numbers if re.search("print|hash|digest|standing", name)}


def prose(path):
    """The words of its prompts, arguments and results that stand beside another word."""
    return set(re.findall(rb"(?<![\w/.-])[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}", plain_bytes(path)))


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.relative_to(FIXTURES).as_posix())
def test_text_planted_in_any_format_is_not_in_the_pack(path, tmp_path):
    data, copy = plain_bytes(path), tmp_path / "customer-folder" / path.name
    phrases = prose(path)
    if b"\x00" not in data and not data.startswith(b"\n"):  # lengths in a binary format must stay
        data = re.sub(rb"(?<=[a-z]{2}) (?=[a-z]{2,} [a-z]{2})", f" {PLANTED} ".encode(), data)
    copy.parent.mkdir()
    copy.write_bytes(data)
    runs, _ = read_runs([copy])
    if not runs:  # a sidecar
        return
    held = all_that_is_in(packed(copy, tmp_path / "p"))
    assert PLANTED not in held
    assert [phrase for phrase in phrases if phrase.decode() in held.partition('"gaps"')[0]] == []
    prints = [
        each
        for run in runs
        for t in run.threads
        for c in t.tool_calls()
        for each in (c.arguments_print, c.result_print)
    ]
    assert not any(str(each) in held for each in [*prints, *(run.prompt_print for run in runs)] if each)

    held = all_that_is_in(packed(copy, tmp_path / "p", anonymous=True))
    paths = [tool.path for run in runs for thread in run.threads for tool in thread.tool_calls()]
    private = [*paths, *(each for run in runs for each in (run.id, run.case_id, run.workdir))]
    assert not any(repr(each) in held for each in private if each)
    assert "customer-folder" not in held and path.name not in held


def test_a_short_secret_cannot_be_guessed_without_the_key(tmp_path, monkeypatch):
    row = {"run": "1", "agent": "a", "input_tokens": 9, "tool": "vault", "arguments": "pin", "result": "4711"}
    (tmp_path / "t.jsonl").write_text(json.dumps(row))

    def result_print(key):
        monkeypatch.setenv(KEY_VARIABLE, key * 32)
        (run,), _ = read_runs([packed(tmp_path / "t.jsonl", tmp_path / "p")])
        assert key * 32 not in all_that_is_in(tmp_path / "p")
        return next(run.threads[0].tool_calls()).result_print & 0xFFFFFFFF

    assert result_print("x") == result_print("x") != result_print("y")
    assert result_print("x") not in {fingerprint(f"{pin:04}") & 0xFFFFFFFF for pin in range(10_000)}


def test_a_path_in_a_tools_name_is_replaced(tmp_path):
    names = ["/home/swordfish/bin/python_/home/swordfish/server.py_add", "github/search"]
    logs = write(
        tmp_path / "logs", {"s.jsonl": Log().call(1, "m", 100, *(tool(name, name) for name in names))}
    )
    path, plain = sorted(auditor.pack(logs, tmp_path / "p", anonymous=True).tools)
    assert (path.endswith("/server.py_add"), plain) == (True, "github/search")
    assert PLANTED not in all_that_is_in(tmp_path / "p")


def test_the_checksum_of_a_query_gets_the_key_too(tmp_path):
    asked = tool("t", "Fetch", path="https://example.com/a?pin=4711")
    logs = write(tmp_path / "logs", {"s.jsonl": Log().call(1, "m", 100, asked)})
    plain, keyed = (
        next(read_runs([each])[0][0].threads[0].tool_calls()).path
        for each in (logs, packed(logs, tmp_path / "p"))
    )
    assert keyed.startswith("https://example.com/[") and plain.rpartition("/")[2] not in keyed


@pytest.mark.parametrize("path", ["src/a.py", "/repo/src/a.py", "./docs/../src/a.py", "\\repo\\src\\a.py"])
def test_anonymous_paths_to_one_file_still_meet(path):
    hide = conceal.Concealer(b"key", anonymous=True).path
    assert resolved(hide(path), hide("/repo")) == hide("src/a.py") != hide("src/b.py")
    assert hide(hide(path)) == hide(path)


def test_the_key_is_made_once_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    assert pack_key() == pack_key()
    (path,) = (tmp_path / "config" / "boundary-audit").iterdir()
    assert (pack_key().place, path.stat().st_mode & 0o077) == (str(path), 0)


def test_a_key_that_cannot_be_kept_serves_once_and_a_short_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    (tmp_path / "config").touch()
    assert pack_key().place is None and pack_key() != pack_key()
    monkeypatch.setenv(KEY_VARIABLE, "password")
    with pytest.raises(InputError, match="could be guessed"):
        pack_key()


@pytest.mark.parametrize(
    "model",
    [
        "arn:aws:bedrock:us-east-1:471100004711:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "bedrock/arn:aws:bedrock:us-east-1:471100004711:application-inference-profile/abc",
        "projects/shop-471100004711/locations/us-central1/publishers/google/models/gemini-2.5-pro",
        "ft:gpt-4.1-mini-2025-04-14:shop-471100004711::AbC",
        "/home/471100004711/models/small.gguf",
    ],
)
def test_an_account_in_a_models_name_is_replaced_unless_the_description_prices_it(model, tmp_path):
    traces, system = tmp_path / "t.jsonl", tmp_path / "system.yaml"
    traces.write_text(json.dumps({"run": "1", "agent": "a", "model": model, "input_tokens": 9_000}))
    system.write_text(json.dumps({"agents": {}, "models": {model: {"alias": "gpt-4.1"}}}))
    for given in (None, system):
        path = packed(traces, tmp_path / "p", given, anonymous=True)
        assert ("471100004711" in all_that_is_in(path)) == bool(given)
        assert auditor.audit(path, given, jobs=1).totals == auditor.audit(traces, given, jobs=1).totals
