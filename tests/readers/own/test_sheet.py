import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from auditor.errors import InputError
from benchmarks.read_runs import read_runs
from tests.readers.same import placeless

FIXTURES = Path(__file__).parents[3] / "fixtures" / "own"
CLEAN = (FIXTURES / "calls.csv").read_text()
HEADER, *ROWS = csv.reader(io.StringIO(CLEAN))


@pytest.fixture
def read(tmp_path):
    def read(data):
        path = tmp_path / "sheet.csv"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        runs, gaps = read_runs([path])
        return runs, list(gaps)

    return read


def sheet(separator=",", header=HEADER, **changes):
    def changed(row):
        cells = zip(HEADER, row, strict=True)
        return [changes.get("tokens" if "tokens" in name else name, str)(cell) for name, cell in cells]

    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *map(changed, ROWS)])
    return text.getvalue()


def grouped(mark):
    return lambda cell: f"{int(cell):,}".replace(",", mark)


def dated(form):
    return lambda cell: datetime.fromisoformat(cell).strftime(form)


def comma(cell):
    return cell.replace(".", ",")


def unix_ms(cell):
    return int(datetime.fromisoformat(cell).replace(tzinfo=UTC).timestamp() * 1000)


FORMS = {
    "german": sheet(";", tokens=grouped("."), duration_s=comma, start=dated("%d.%m.%Y %H:%M:%S")),
    "french": sheet(";", tokens=grouped("\u202f"), duration_s=comma, start=dated("%d/%m/%Y %H:%M:%S")),
    "swiss": sheet(";", tokens=grouped("’")),
    "american": sheet(tokens=grouped(","), start=dated("%m/%d/%y %I:%M:%S %p")),
    "three decimals": sheet(";", tokens=grouped("."), duration_s=lambda cell: comma(f"{float(cell):.3f}")),
    "pandas floats": sheet(tokens=float, parent=lambda cell: cell or "NaN"),
    "unix milliseconds": sheet(start=unix_ms),
    "tabs in utf-16": sheet("\t").encode("utf-16"),
    "units": sheet(duration_s=lambda cell: f"{float(cell):.2E} s"),
    "full width": CLEAN.replace("security", "\uff53ecurity", 1).replace("1850", "\uff11850"),
    "bars": sheet("|"),
    "header case": sheet(header=[f" {name.replace('_', ' ').title()}" for name in HEADER]),
    "titles": "sep=,\nCalls in März,,\n,,,\n\n".encode("cp1252") + CLEAN.encode(),
    "wrapped heading": '"our\nnotes",' + CLEAN.strip().replace("\n", "\n,"),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "joined": CLEAN.replace("pr-102", "\ufeff" + ",".join(HEADER) + "\npr-102", 1),
}


def test_the_example_gives_its_sums(read):
    runs, gaps = read(CLEAN)
    assert [sum(call.input_tokens for call in run.calls()) for run in runs] == [52_290, 6410]
    assert [(run.wall_s, len(run.crossings)) for run in runs] == [(22, 2), (13.5, 1)]
    assert gaps == []


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_runs(read, form):
    runs, gaps = read(FORMS[form])
    assert (placeless(runs), gaps) == (placeless(read(CLEAN)[0]), [])


def test_a_sheet_says_the_same_as_json_lines(read):
    rows = [json.loads(line) for line in (FIXTURES / "support.jsonl").read_text().splitlines()]
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted({key for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()} for row in rows)
    runs, gaps = read(text.getvalue().replace("\r\n", "\n").replace("\n", "\r\n"))
    assert (placeless(runs), gaps) == (placeless(read_runs([FIXTURES / "support.jsonl"])[0]), [])


def test_a_name_saved_by_excel_on_windows_keeps_its_letters(read):
    [run], _ = read("run;agent;model\n1;Prüfer;m\n".encode("cp1252"))
    assert run.threads[0].agent == "Prüfer"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run;agent;model;duration_s\n1;a;m;1.250\n", ":2: in duration_s, .*decimals or thousands"),
        ('run,agent,model,duration_s\n1,a,m,"1,250"\n', ":2: in duration_s, .*decimals or thousands"),
        ("run,agent,input_tokens\n1,a,850.000\n1,a,12.000\n", ":2: in input_tokens, .*850 or 850000"),
        ("run,agent,model,start\n1,a,m,01/02/2026 10:00:00\n", ":2: in start, .*day or the month"),
        ("run,agent,model\n1.23457E+15,a,m\n", ":2: in run, .*rounded"),
        ("run,agent,input_tokens,Prompt Tokens\n", ":1: two columns both mean input_tokens"),
        ('run,agent,model\n1,a,"m\nm"\n1,a,"m\n1,a,m\n', ":4: a quoted cell"),
    ],
)
def test_what_is_ambiguous_stops_with_its_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,a,1,850,40,\n", "more cells"),
        ("1,a,1.23E+05,40,\n", "whole number"),
        ("Total,,100,10,\n", "no agent"),
        ("1,a,18", "cut short"),
    ],
)
def test_a_row_that_would_be_misread_is_skipped(read, row, words):
    [run], [gap] = read("run,agent,input_tokens,output_tokens,tool\n1,a,100,10\n" + row)
    assert [call.input_tokens for call in run.calls()] == [100]
    assert (gap.kind, gap.line) == ("skipped_lines", 3)
    assert words in gap.reason


def test_times_that_a_spreadsheet_cut_to_minutes_are_unknown(read):
    runs, [gap] = read(sheet(start=dated("%m/%d/%Y %H:%M")))
    assert [run.wall_s for run in runs] == [None, None]
    assert (gap.kind, gap.count) == ("doubtful_records", len(ROWS))


def test_a_sheet_with_no_run_column_is_told_so(read):
    runs, [gap] = read("agent,model,input_tokens,output_tokens\na,m,1,1\n")
    assert runs == []
    assert "no run" in gap.reason


@pytest.mark.parametrize("page", [f"# Calls\n```\n{CLEAN}```\n", "| run | agent | model |\n|---|---|---|\n"])
def test_a_page_about_the_format_is_not_a_trace(read, page):
    assert [gap.kind for gap in read(page)[1]] == ["unrelated_files"]


COUNTED = "run,agent,model,input_tokens,output_tokens"


@pytest.mark.parametrize(
    ("rows", "outputs"),
    [
        (["1850,140.000", "920,1200.000"], [140, 1200]),
        (["1850,140.000", "920,12.0"], [140, 12]),
        (["1850,2.000", "920,140"], [2000, 140]),
        (["1.850,2.000"], [2000]),
    ],
)
def test_other_cells_show_what_three_zeros_mean(read, rows, outputs):
    [run], _ = read(COUNTED + "".join(f"\nr,lead,m,{row}" for row in rows) + "\n")
    assert [call.output_tokens for call in run.calls()] == outputs


def test_three_zeros_that_nothing_explains(read):
    with pytest.raises(InputError, match="may be 140 or 140000"):
        read(f"{COUNTED}\nr,lead,m,920,140.000\n")


def test_joined_files_may_order_their_columns_differently(read):
    [run], gaps = read(
        f"{COUNTED}\nr,lead,m,1850,140\nAgent,Run,Output tokens,Input tokens\nlead,r,300,2240\n"
    )
    assert ([(call.input_tokens, call.output_tokens) for call in run.calls()], gaps) == (
        [(1850, 140), (2240, 300)],
        [],
    )


@pytest.mark.parametrize(
    ("last", "counts"),
    [("tool", "12,850,140"), ("tool", "920,1,400"), ("notes", "1,850,140"), ("notes", "12,050,140")],
)
def test_an_unquoted_comma_in_a_short_row(read, last, counts):
    with pytest.raises(InputError, match="comma for thousands"):
        read(f"{COUNTED},{last}\nr,lead,m,{counts}\n")


@pytest.mark.parametrize(
    "days",
    [("26-03-17", "26-03-18"), ("26/03/24", "26/03/25"), ("24-03-26", "25-03-26"), ("25-12-31", "26-01-01")],
)
def test_a_year_of_two_digits_is_found_first_or_last(read, days):
    rows = f"r,lead,m,9,1,{days[0]} 23:59:58,1\nr,lead,m,9,1,{days[1]} 00:00:01,1\n"
    [run], _ = read(f"{COUNTED},start,duration_s\n{rows}")
    assert (run.wall_s, datetime.fromtimestamp(run.start_s + 4, UTC).year) == (4, 2026)


def test_a_year_that_could_be_either(read):
    with pytest.raises(InputError, match="year first or last"):
        read(f"{COUNTED},start\nr,lead,m,9,1,26-03-25 09:00:00\n")


@pytest.mark.parametrize(("second", "lines"), [("13240,300", [2]), ("13240,300,7", [])])
def test_a_comma_that_may_have_moved_cells_into_other_numbers_is_reported(tmp_path, second, lines):
    rows = ["run,agent,model,input_tokens,output_tokens,duration_s", "r,a,m,12,850,140", f"r,a,m,{second}"]
    (tmp_path / "calls.csv").write_text("\n".join([*rows, ""]))
    _, gaps = read_runs([tmp_path])
    assert [gap.line for gap in gaps if "thousands" in gap.reason] == lines
