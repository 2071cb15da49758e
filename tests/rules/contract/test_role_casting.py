import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use


def outcome(judged, name, verdict):
    description = f"agents: {{lead: {{}}, {name}: {{}}}}"
    return judged(description, Agent("lead", Ask(Agent(name))), verdicts={name: verdict})


@pytest.mark.parametrize("name", ["style_reviewer", "ProductManager", "qa-bot"])
def test_fires_as_a_note(judged, name):
    assert outcome(judged, name, "collapse")[1][name].severity == "note"


def test_a_title_that_passes_a_gate_or_a_name_for_a_task_passes(judged):
    assert outcome(judged, "style_reviewer", "keep") == PASSED
    assert outcome(judged, "find_leads", "collapse") == PASSED


def test_an_undecided_gate_is_no_finding(judged):
    assert outcome(judged, "style_reviewer", "unknown") == NOT_CHECKED


def test_a_title_that_cost_keeps_apart_passes(judged):
    assert outcome(judged, "style_reviewer", "keep_for_cost") == PASSED


TITLES = ["kit:security-sentinel", "kit:data-guardian", "style_reviewer"]


def panel(names, paths="aaaa", logged=True):
    return [
        Ask(Agent(name, Use("Read", {"path": path})), logged=logged)
        for name, path in zip(names, paths, strict=False)
    ]


@pytest.mark.parametrize("logged", [True, False])
def test_a_panel_of_titles_is_one_cause_whatever_its_gates_say(judged, logged):
    _, found = judged(None, Agent("lead", panel([*TITLES, "history"], logged=logged)))
    assert set(found) == set(TITLES)
    (summary,) = {each.shared.summary for each in found.values()}
    assert "up to 4 agents at once" in summary
    assert found["style_reviewer"].cost_usd == (pytest.approx(2_100 / 1e6) if logged else None)


@pytest.mark.parametrize(
    "steps",
    [panel(TITLES), [panel(TITLES, "abc")], [panel(["reviewer"] * 3)], [panel(["dev:a", "dev:b", "dev:c"])]],
    ids=["one after another", "material divided", "one title", "the plugin's name"],
)
def test_what_is_no_panel(judged, steps):
    assert judged(None, Agent("lead", *steps)) == PASSED


def test_a_member_that_is_apart_for_its_permissions_is_not_to_be_merged(judged):
    assert set(judged(None, Agent("lead", panel(TITLES)), guarded=TITLES[:1])[1]) == set(TITLES[1:])
