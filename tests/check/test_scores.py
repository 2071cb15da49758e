import json
import zipfile
import zlib

import pytest
import zstandard

from auditor.check.scores import with_scores
from auditor.errors import InputError
from auditor.probes.text import fingerprint
from auditor.study.run_record import prompt_key
from reports.audit.runs import RunRecord
from tests.check.build import audit

AUDIT = audit(
    [
        RunRecord("t1", "café", prompt_key(fingerprint("Say yes"))),
        RunRecord("t2", "café", prompt_key(fingerprint("Say yes"))),
        RunRecord("t3", "2", prompt_key(fingerprint("Say no"))),
    ]
)
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"text": "Say no"}]}]


@pytest.fixture
def scored(tmp_path):
    def read(content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / "scores"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return with_scores(AUDIT, path)

    return read


def scores(done):
    return [run.score for run in done.runs]


@pytest.mark.parametrize(
    "content",
    [
        "case,score\ncafé,1\n2,0.5\n",
        "\ufeffScores of Monday\r\n\r\nCase ID;Score;\r\ncafé;1,0;\r\n;;\r\n2;0,5;\r\n",
        "case\tscore\ncafé\tPASS\n2\t50%".encode("utf-16"),
        "case,score\ncafé,1\n2,0.5".encode("utf-16-le"),
        "case,score\ncafé,1\n2,0.5".encode("utf-32"),
        "case, score\ncafé, true\n2, P".encode("cp1252"),
        "case,score\ncafe\u0301,1\n2,0.5",
        '"Monday\ncase,"our\nnotes",score\ncafé,,1\n2,,0.5',
        "prompt,score\nSay yes,1\nSay no,0.5",
        "case,score\nSay yes,1\nt3,0.5",
        '{"case": "café", "score": true}\n\n{"caseId": 2, "score": 0.5}\n',
        [{"id": "café", "score": 1}, {"id": 2, "score": "0.5"}],
    ],
)
def test_the_same_scores_however_they_were_saved(scored, content):
    done = scored(content)
    assert (scores(done), done.warnings) == ([1, 1, 0.5], [])
    assert (done.quality.cases, done.quality.mean_score, done.quality.pass_rate) == (2, 0.75, None)


def test_repeats_share_their_mean_unless_a_row_names_the_run(scored):
    assert scores(scored("case,score\ncafé,1\ncafé,0\n2,1")) == [0.5, 0.5, 1]
    assert scores(scored("run,case,score\nt1,café,1\nt2,café,0\n,2,1")) == [1, 0, 1]


@pytest.mark.parametrize(
    "content", ["case,score\ncafé,1\n2,0", "case,passed\ncafé,yes\n2,no", "case,score,pass\ncafé,7,1\n2,3,0"]
)
def test_what_passed(scored, content):
    assert scored(content).quality.pass_rate == 0.5


def test_what_does_not_match_is_reported_by_place_and_never_quoted(scored):
    done = scored("case,score\ncafé,1\nA private prompt,1\n2,\n")
    assert scores(done) == [1, 1, None]
    text = " ".join(done.warnings)
    assert all(part in text for part in ("1 row (line 4)", "1 score (line 3)", "1 of 3 runs"))
    assert "private" not in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("café,1\n", "no header row"),
        ("case,score\n", "holds no scores"),
        ("case,score\nother,1", "case_attribute"),
        ("case,score\ncafé,good", "line 2: 'good' is not a score"),
        ("case,score\ncafé,inf", "is not a score"),
        ("case,score\ncafé,0,5", "line 2: more cells"),
        ("case;score\ncafé;1,500", "two readings"),
        ("case,score,Score\ncafé,1,0", "two columns"),
        ("case,passed\ncafé,0.5", "true or false"),
        ('{"case": "café", "score": 1}\n{"case": "2", "sco', "line 2: not valid JSON"),
        ('{"case": "café"}', "expected an object"),
        ("[" * 100_000, "not valid JSON"),
        (b"\x1f\x8b\x08\x00\x00", "not a text file"),
        (b"PK\x03\x04cut", "damaged Inspect log"),
        ({"eval": {}, "status": "success"}, "no samples"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_place(scored, content, message):
    with pytest.raises(InputError, match=f"scores: .*{message}"):
        scored(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        with_scores(AUDIT, tmp_path / "none.csv")


def promptfoo_row(score, **fields):
    return {"success": score > 0.5, "score": score, "promptIdx": 0, "testCase": {}, **fields}


@pytest.mark.parametrize(
    "last",
    [
        {"traceId": "t3"},
        {"testCase": {"metadata": {"testCaseId": "2"}}},
        {"vars": {"case_id": 2}},
        {"vars": {"question": "Say no", "tone": "dry"}},
        {"prompt": {"raw": "Say no"}},
        {"prompt": {"raw": json.dumps(CHAT)}},
    ],
)
def test_promptfoo(scored, last):
    rows = [promptfoo_row(0.9, testCase={"description": "café"}), promptfoo_row(0.2, **last)]
    whole = scored({"evalId": "e", "results": {"version": 3, "results": rows}})
    assert (scores(whole), whole.quality.pass_rate) == ([0.9, 0.9, 0.2], 0.5)
    assert scored("\n".join(map(json.dumps, rows))) == whole


def test_promptfoo_with_two_providers_needs_trace_ids(scored):
    rows = [promptfoo_row(score, promptIdx=score, vars={"case": "2"}) for score in (0, 1)]
    with pytest.raises(InputError, match="several prompts or providers"):
        scored(rows)
    assert scores(scored([row | {"traceId": f"t{3 + row['score']}"} for row in rows])) == [None, None, 0]


SAMPLES = [
    {"id": "café", "epoch": 1, "input": "x", "scores": {"match": {"value": "C"}, "judge": {"value": 0}}},
    {"id": "café", "epoch": 2, "input": "x", "scores": {"match": {"value": "P"}, "judge": {"value": 0}}},
    {"id": "café", "epoch": 3, "input": "x", "scores": {"match": {"value": float("nan")}}},
    {"id": 7, "epoch": 1, "input": CHAT, "scores": {"match": {"value": "I"}, "judge": {"value": 1}}},
]


def archive(path, *, zstd):
    """Python cannot write Zstandard entries, so stored ones are relabelled."""
    entries = {"header.json": b"{}"} | {
        f"samples/{n}.json": json.dumps(s).encode() for n, s in enumerate(SAMPLES)
    }
    with zipfile.ZipFile(path, "w") as file:
        for name, data in entries.items():
            file.writestr(name, zstandard.compress(data) if zstd else data)
            if zstd:
                entry = file.getinfo(name)
                entry.compress_type, entry.CRC, entry.file_size = 93, zlib.crc32(data), len(data)
    return path.read_bytes()


@pytest.mark.parametrize("form", ["json", "zip", "zstd"])
def test_inspect(scored, tmp_path, form):
    log = {"version": 2, "status": "success", "eval": {}, "samples": SAMPLES}
    done = scored(log if form == "json" else archive(tmp_path / "log.eval", zstd=form == "zstd"))
    assert (scores(done), done.quality.scorer, done.quality.pass_rate) == ([0.75, 0.75, 0], "match", 0.25)
    assert "the score is the first, match" in done.warnings[0]


def test_a_failed_row_with_no_score_counts_as_the_lowest(scored):
    done = scored("case,score,passed\ncafé,0.9,true\n2,,false\n")
    assert (scores(done), done.quality.pass_rate) == ([0.9, 0.9, 0], 0.5)


def test_unnamed_metrics_are_pointed_out(scored):
    assert "very different size" in scored("case,score\n2,0.5\n2,1200\n").warnings[0]


@pytest.mark.parametrize("column", ["metric", "name"])
def test_metrics_are_not_averaged(scored, column):
    done = scored(
        f"case,{column},score\n2,latency_ms,1200\n2,Recall,0.5\ncafé,recall,1\ncafé,latency_ms,900\n"
    )
    assert (scores(done), done.quality.scorer) == ([1, 1, 0.5], "recall")
    assert "2 metrics, and the score is recall" in done.warnings[0]


def test_a_pydantic_evals_report(scored):
    def case(name, *held, **fields):
        return {"name": name, "assertions": {f"a{n}": {"value": v} for n, v in enumerate(held)}} | fields

    done = scored(
        {"cases": [case("café [1/2]", True, False, source_case_name="café")], "failures": [{"name": "2"}]}
    )
    assert (scores(done), done.quality.pass_rate) == ([0.5, 0.5, 0], 0)
    graded = scored({"cases": [case("2", True, scores={"judge": {"value": 0.7}})], "failures": []})
    assert (scores(graded)[2], graded.quality.pass_rate, graded.quality.scorer) == (0.7, 1, "judge")


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("run,case,score\nt1,refund,1", "refund"),
        ("case,prompt,score\nrefund,Say yes,1", "refund"),
        ("case,score\nSay yes,1", None),
        ("run,name,score\nt1,Say yes,1", None),
    ],
)
def test_the_scores_name_a_case_but_never_by_its_prompt(tmp_path, table, name):
    (tmp_path / "scores.csv").write_text(table)
    unnamed = audit([RunRecord("t1", None, prompt_key(fingerprint("Say yes")))])
    assert with_scores(unnamed, tmp_path / "scores.csv").runs[0].case_name == name


def junit(*tests, suite="pytest"):
    inner = "".join(tests)
    return f'<?xml version="1.0"?><testsuites><testsuite name="{suite}">{inner}</testsuite></testsuites>'


def entry(name, inner="", classname="evals.test_a"):
    return f'<testcase classname="{classname}" name="{name}">{inner}</testcase>'


def junit_scores(tmp_path, text, *cases):
    path = tmp_path / "junit.xml"
    path.write_text(text, encoding="utf-8")
    return scores(with_scores(audit([RunRecord(f"r{n}", case) for n, case in enumerate(cases)]), path))


def test_junit_outcomes(tmp_path):
    inners = ["", "<failure/>", "<error/>", '<skipped type="pytest.xfail"/>', "<skipped/>", "<flakyFailure/>"]
    text = junit(*(entry(f"t{n}", inner) for n, inner in enumerate(inners)))
    assert junit_scores(tmp_path, text, *(f"t{n}" for n in range(6))) == [1, 0, 0, 0, None, 1]


def test_junit_tests_match_node_ids_and_never_a_namesake(tmp_path):
    text = junit(
        entry("test_p[a/b.py::c]", classname="v1.2.test_a.TestK"), entry("test_p[a/b.py::c]", "<failure/>")
    )
    cases = "v1.2/test_a.py::TestK::test_p[a/b.py::c]", "evals/test_a.py::test_p[a/b.py::c]"
    assert junit_scores(tmp_path, text, *cases, "test_p[a/b.py::c]") == [1, 0, None]


def test_a_junit_outcome_may_be_an_attribute(tmp_path):
    statuses = ["run", "failed", "disabled", "notrun"]
    text = junit(*(f'<testcase name="{status}" status="{status}"/>' for status in statuses))
    assert junit_scores(tmp_path, text, *statuses) == [1, 0, None, None]


def test_a_try_that_pytest_reran_is_no_pass_but_another_runners_repeats_count(tmp_path):
    tries = entry("t"), entry("t", "<failure/>")
    assert junit_scores(tmp_path, junit(*tries), "t") == [0]
    assert junit_scores(tmp_path, junit(*tries, suite="go"), "t") == [0.5]


@pytest.mark.parametrize(
    ("text", "says"), [(junit(entry("2"))[:-9], "not valid XML .*line 1"), (junit(), "holds no `testcase`")]
)
def test_bad_junit(scored, text, says):
    with pytest.raises(InputError, match=says):
        scored(text)


def test_promptfoos_named_scores_are_other_metrics_unless_lower_is_better(scored):
    named = {"accuracy": 0.5, "sentiment": 1, "harmlessness": 1, "toxicity": 0.1, "label": "fine"}
    done = scored([{"success": True, "score": 1, "vars": {"case": "2"}, "namedScores": named}])
    assert done.runs[2].other_scores == {"accuracy": 0.5, "harmlessness": 1, "sentiment": 1}


def test_a_negated_fault_is_a_metric_of_quality(scored):
    better_higher = dict.fromkeys(["non_toxic", "No Hallucination", "error-free", "nontoxicity"], 1)
    better_lower = dict.fromkeys(["perplexity", "pii_leaks", "edit_distance", "no_of_errors", "anno_cost"], 1)
    grading = {"namedScores": better_higher | better_lower}
    done = scored([{"success": True, "score": 1, "vars": {"case": "2"}, "gradingResult": grading}])
    assert done.runs[2].other_scores == better_higher


def test_a_chunked_inspect_sample(scored, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w") as file:
        file.writestr("header.json", "{}")
        file.writestr("samples/2_epoch_1/sample.json", '{"id": 2, "scores": {"match": {"value": "C"}}}')
        file.writestr("samples/2_epoch_1/messages/0.json", "[]")
        file.writestr("samples/2_epoch_1/metadata.json", "{}")
    assert scores(scored(path.read_bytes())) == [None, None, 1]
