"""Ordinary mess gives the same runs as clean input."""

import json
import random

import pytest

from tests.readers.logs.support import FIXTURES, only_run, read, totals, without_places, write

FORMATS = ["claude-code", "claude-stream", "codex", "atif", "opencode", "gemini-cli", "qwen-code"]


def load(name):
    folder = FIXTURES / name
    return {
        str(path.relative_to(folder)): [json.loads(line) for line in path.read_text().splitlines()]
        if path.suffix == ".jsonl"
        else [json.loads(path.read_text())]
        for path in sorted(folder.rglob("*.json*"))
    }


def changed(value, change, key=""):
    if isinstance(value, dict):
        return {name: changed(inner, change, name) for name, inner in value.items() if name != "requestId"}
    return [changed(item, change) for item in value] if isinstance(value, list) else change(key, value)


def dump(folder, files, save):
    for name, records in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(save(records), encoding="utf-8")


def lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def is_count(key, value):
    return key.lower().endswith("tokens") and isinstance(value, int)


SAVES = {
    "spaces and sorted keys": lambda records: lines(records, sort_keys=True),
    "unescaped": lambda records: lines(records, ensure_ascii=False),
    "indented": lambda records: lines(records, indent=2),
    "an array": lambda records: json.dumps(records if len(records) > 1 else records[0], indent=1),
    "strings": lambda records: lines(changed(records, lambda k, v: str(v) if is_count(k, v) else v)),
    "nulls": lambda records: lines(changed(records, lambda k, v: (v or None) if is_count(k, v) else v)),
    "each twice": lambda records: lines(record for record in records for _ in range(2)),
    "all twice": lambda records: lines(records * 2),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("name", FORMATS)
def test_saved_another_way(tmp_path, name, save):
    dump(tmp_path, load(name), SAVES[save])
    assert without_places([only_run(tmp_path)]) == without_places([only_run(FIXTURES / name)])


@pytest.mark.parametrize("name", FORMATS)
def test_repeated_files(tmp_path, name):
    write(tmp_path / "archive", load(name))
    write(tmp_path / "live", load(name))
    assert without_places([only_run(tmp_path)]) == without_places([only_run(FIXTURES / name)])


@pytest.mark.parametrize("name", ["claude-code", "claude-stream"])
def test_a_session_cut_in_two_at_any_line_and_named_in_either_order(tmp_path, name):
    files = load(name)
    session = files.pop("session.jsonl")
    clean = without_places([only_run(FIXTURES / name)])
    for cut in range(1, len(session)):
        first, second = ("a.jsonl", "b.jsonl") if cut % 2 else ("b.jsonl", "a.jsonl")
        run = only_run(tmp_path / str(cut), files | {first: session[:cut], second: session[cut:]})
        assert without_places([run]) == clean, cut


def test_all_formats_in_one_folder():
    runs, gaps = read(FIXTURES)
    assert (len(runs), gaps) == (len(FORMATS), [])
    assert totals(*runs) == totals(*(only_run(FIXTURES / name) for name in FORMATS))


@pytest.mark.parametrize("name", FORMATS)
def test_lost_shuffled_and_mistyped_records_still_give_sound_runs(tmp_path, name):
    odd = [None, "", "t1", "a1", "kid", 0, -1, 1e300, True, [], {}, [None], {"type": []}]
    most_calls = 2 * totals(only_run(FIXTURES / name))[0]
    for seed in range(60):
        chance = random.Random(seed)

        def change(_, value, chance=chance):
            return chance.choice(odd) if chance.random() < 0.02 else value

        files = {
            file: [r for r in changed(its, change) if chance.random() < 0.9]
            for file, its in load(name).items()
        }
        for records in files.values() if seed % 3 == 0 else ():
            chance.shuffle(records)
        runs, gaps = read(tmp_path / str(seed), files)
        assert (runs or gaps) and totals(*runs)[0] <= most_calls


@pytest.mark.parametrize("path", ["claude-stream/session.jsonl", "codex/root.jsonl"])
def test_a_log_after_a_banner_is_read_but_an_example_in_prose_is_not(tmp_path, path):
    log = (FIXTURES / path).read_text()
    (tmp_path / "out.txt").write_text("Warning: an update is available\n" + log)
    (tmp_path / "notes.md").write_text("A line of prose.\n" * 10 + log)
    runs, gaps = read(tmp_path)
    assert (len(runs), [gap.kind for gap in gaps]) == (1, ["skipped_lines", "unrelated_files"])
