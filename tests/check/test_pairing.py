from msgspec.structs import replace

from tests.check.build import COSTS, audit, check, result, suite


def test_a_case_id_pairs_runs_whose_prompts_changed():
    before, after = (audit([replace(run, prompt=run.id) for run in suite(side).runs]) for side in "ab")
    assert check(before, after).pairing.by == "case"


def test_the_prompt_pairs_where_one_side_has_no_ids():
    after = audit([replace(run, prompt=run.case) for run in suite("b").runs])
    assert check(suite("a", key="prompt"), after).pairing.by == "prompt"


def test_added_and_missing_cases_are_named_and_left_out():
    done = check(suite("a"), suite("b", [*COSTS[:5], 99], cases=[0, 1, 2, 3, 4, 9]))
    assert (done.pairing.added, done.pairing.missing, done.pairing.cases) == (["c9"], ["c5"], 5)
    assert (result(done).measured.change, result(done, "cases").status) == (0, "inconclusive")


def test_an_added_case_alone_passes():
    assert check(suite("a"), suite("b", [*COSTS, 99])).status == "pass"


def test_without_ids_it_is_unpaired_and_says_so():
    done = check(suite("a", key=None), suite("b", times=5, key=None))
    assert (done.pairing.by, done.status) == (None, "fail")
    assert done.pairing.sentence.startswith("Unpaired")


def test_one_prompt_in_common_does_not_pair_two_sets():
    done = check(suite("a", key="prompt"), suite("b", key="prompt", cases=[0, 11, 12, 13, 14, 15]))
    assert (done.pairing.by, done.pairing.runs) == (None, 6)


def test_a_prompt_that_starts_most_runs_is_no_case():
    stock = [0, 0, 0, 0, 0, 1]
    done = check(suite("a", key="prompt", cases=stock), suite("b", times=5, key="prompt", cases=stock))
    assert (done.pairing.by, done.status) == (None, "fail")
    assert "one prompt" in done.pairing.sentence


def test_unpaired_repeats_are_not_more_cases_either():
    before = suite("a", COSTS * 20, cases=list(range(6)) * 20)
    after = suite("b", COSTS * 20, times=1.5, cases=list(range(10, 16)) * 20)
    assert result(check(before, after)).status == "inconclusive"


def test_runs_with_no_case_are_not_left_out_in_silence():
    def with_strays(times):
        return audit(suite("b").runs + suite("c", COSTS * 2, times=times, key=None).runs)

    assert result(check(suite("a"), with_strays(1)), "cases").status == "inconclusive"
    assert result(check(suite("a"), with_strays(10)), "cases").status == "fail"
    assert check(with_strays(10), with_strays(10)).status == "pass"
