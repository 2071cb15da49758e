"""Every trace under fixtures/, and ways to spoil one."""

import json
import shutil
from pathlib import Path

from auditor.files.input_file import InputFile
from auditor.model import Gaps
from auditor.readers.recognise import recognise

FIXTURES = Path(__file__).parents[2] / "fixtures"
_LARGE_BYTES = 150_000

_JUNK = [
    *(None, True, 0, -1, 1.5, 2**63, 10**30, 1e308, float("nan"), float("inf")),
    *("", " ", "0", "-7", "1e999", "²", "9" * 5000, "\ud800", "\x00", "{", "[]", "null", '{"a":NaN}'),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00", "[" * 2000),
    *([], [None], [[]], ["x"], [{}], {}, {"": None}, {"type": []}),
]


def trace_files(folder=FIXTURES):
    files = (InputFile(str(path), Gaps()) for path in sorted(folder.rglob("*")) if path.is_file())
    return [Path(file.name) for file in files if recognise(file, Gaps())]


def plain_bytes(path):
    """The start of a large file of lines is enough."""
    with InputFile(str(path), Gaps()).open() as stream:
        data = stream.read()
    lines = data.startswith(b"{") and data.partition(b"\n")[0].rstrip().endswith(b"}")
    return data[: data.find(b"\n", _LARGE_BYTES) + 1 or None] if lines else data


def copy_with_relatives(path, folder):
    """A session's log, its children's logs and their sidecars make sense only together."""
    session = next((up.parent for up in path.parents if up.name == "subagents"), path.with_suffix(""))
    if session.is_dir():
        shutil.copytree(session, folder / session.name)
        for log in session.parent.glob(f"{session.name}.*"):
            shutil.copy(log, folder)
    return folder / path.relative_to(session.parent)


def json_records(data):
    """None unless the data is one JSON document or sound JSON Lines."""
    for texts in ([data], [line for line in data.splitlines() if line.strip()]):
        try:
            return [json.loads(text) for text in texts]
        except (ValueError, RecursionError):
            continue
    return None


def mutated(data, chance):
    records = json_records(data)
    if not records or chance.random() < 0.2:
        return _with_bad_bytes(data, chance)
    for _ in range(chance.choice([1, 2, 5, 20])):
        _change(records, chance)
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _with_bad_bytes(data, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(data))
        insert = chance.choice(
            [b"", b'"', b",", b"\n", b"}", b"[", b"-", b"\\", b"\xff", chance.randbytes(3)]
        )
        data = data[:at] + insert + data[at + chance.choice([0, 1, 1, 40, len(data)]) :]
    return data


def _change(root, chance):
    if not (places := list(_places(root))):
        return
    holder, key = chance.choice(places)
    value, action = holder[key], chance.random()
    if (
        isinstance(value, str)
        and value.startswith(("{", "["))
        and (inner := json_records(value))
        and action < 0.7
    ):
        _change(inner, chance)  # span attributes hold JSON as text
        holder[key] = json.dumps(inner[0] if inner else None)
    elif action < 0.5:
        holder[key] = _copy(chance.choice(_JUNK))
    elif action < 0.65:
        del holder[key]
    elif isinstance(holder, list):
        holder.insert(chance.randint(0, len(holder)), _copy(value) if action < 0.85 else holder.pop(key))
    else:  # another record's value, which crosses ids and makes cycles of parents
        ending = str(key).lower()[-2:]
        holder[key] = _copy(chance.choice([h[k] for h, k in places if str(k).lower().endswith(ending)]))


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from _places(value[key])


def _copy(value):
    return json.loads(json.dumps(value))
