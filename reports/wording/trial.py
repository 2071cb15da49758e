"""The report's advice on the next trial: the saving to test, the trial's size and price, and the command."""

import math
import shlex
from collections.abc import Iterator

from reports.audit.document import AuditFacts, NextTrial
from reports.audit.savings import Savings, TrialSize
from reports.numbers import count, usd
from reports.wording import basis, savings
from reports.wording.common import sentences

STAKE_TITLE = "If collapsed"
# The fewest cases that can rule out a 10-point drop in pass rate (the default margin), if every case passes.
CASES_FOR_QUALITY = 25
_BUDGET_FACTOR = 1.25  # real runs cost more than their estimate about as often as less
_TASKS_FILE = "TASKS.txt"
_CODING_AGENTS = {
    "claude-code": "claude -p",
    "codex": "codex exec",
    "opencode": "opencode run",
    "gemini-cli": "gemini -p",
    "qwen-code": "qwen -p",
}


def comes_first(audit: AuditFacts) -> bool:
    """Whether the suggested trial is of a collapse or of the user's own plan.

    Such a trial would settle the audit's conclusion, so a report shows it above the bill.
    """
    return audit.next_trial is not None and (audit.next_trial.is_collapse or audit.plan.search == "given")


def title(audit: AuditFacts) -> str:
    if audit.next_trial and audit.next_trial.size.too_small_to_test:
        return "What a trial could show"
    return "The trial that would settle it" if comes_first(audit) else "The first trial"


def size(found: TrialSize | None) -> str:
    """Say how many runs a trial needs and their cost, as in "Trial: 20 runs a side, about $4.00."

    The sentence may say instead that the saving is too small to test. `None` gives "".
    """
    if found is None:
        return ""
    if found.runs_per_arm is None:
        return "Too small to test."
    runs = f"{count(found.runs_per_arm, 'run')} a side"
    if found.too_small_to_test:
        return f"Too small to test (trial: {runs if found.cost_usd is None else usd(found.cost_usd)})."
    return f"Trial: {runs}{'' if found.cost_usd is None else f', about {usd(found.cost_usd)}'}."


def at_stake(audit: AuditFacts, trial: NextTrial) -> list[str]:
    """Say what a collapse would save in cost, tokens and time, and how far to trust that."""
    saved = basis.of(audit, trial.savings)
    return [
        f"{trial.titles[0]}. {savings.summary(saved, basis.money(audit))}",
        sentences(
            savings.likely_sentence(saved, basis.money(audit)),
            savings.shared_instructions(saved),
            savings.overflow(saved),
        ),
    ]


def advice(audit: AuditFacts, trial: NextTrial) -> str:
    """Return the paragraph that introduces the suggested `boundary-audit trial` command.

    It says what the trial would cost, why the command's `--budget` differs from that, and what the command
    does.
    """
    subject = "" if comes_first(audit) else f"{trial.titles[0]}."
    if audit.stack in _CODING_AGENTS:
        how = (
            f"In the project's folder, this runs each line of {_TASKS_FILE} both ways. To judge the answers "
            "too, drop --unscored and run a script that checks them:"
        )
    else:
        how = "In the project's folder, this runs your evals both ways, and stops at its budget:"
    return f"{sentences(subject, _runs_needed(trial.size), _budget_covers(trial.size))} {how}"


def _runs_needed(found: TrialSize) -> str:
    if found.runs_per_arm is None:
        return "No practical number of runs would show so small a change in cost"
    runs = f"{count(found.runs_per_arm, 'run')} a side"
    price = "" if found.cost_usd is None else f", for about {usd(found.cost_usd)}"
    if found.too_small_to_test:
        return f"So small a change in cost is not worth testing: it would take about {runs}{price}"
    return f"About {runs} would show that change in cost{price}"


def _budget_covers(found: TrialSize) -> str:
    if found.cost_usd is None and found.runs_per_arm is not None:
        return "To keep to a budget, the trial needs the models' prices in a description"
    if found.too_small_to_test:
        return f"The budget is for {CASES_FOR_QUALITY} cases, which can show only a far larger change"
    if (found.runs_per_arm or 0) >= CASES_FOR_QUALITY:
        return "The budget adds a first recording and a margin"
    return (
        f"The budget is higher: it takes {CASES_FOR_QUALITY} scored cases, and a first recording, to show "
        "that the answers stay as good"
    )


def command(audit: AuditFacts, trial: NextTrial, columns: int = 76) -> str:
    what = [("--change", change) for change in _fitting(audit, trial.changes, columns)]
    return command_for(audit, what, trial.savings, trial.size, columns)


def command_for(
    audit: AuditFacts,
    what: list[tuple[str, str]],
    saved: Savings | None,
    size: TrialSize | None,
    columns: int = 76,
) -> str:
    """Return a `boundary-audit trial` shell command, wrapped to `columns`.

    `what` holds the (option, value) pairs that name the change. Its estimated saving `saved`, and the runs
    that it needs, `size`, set the budget if known. Words in capitals are placeholders for the user to fill
    in.
    """
    options: list[tuple[str, ...]] = [
        *(("--system", path) for path in (".", *audit.system_files)),
        *what,
        ("--budget", _budget(audit, saved, size)),
        ("--output", "trial/"),
    ]
    evals = "-- pytest"
    if agent := _CODING_AGENTS.get(audit.stack or ""):
        # The agent exits with 0 whatever it answers, which must not count as a passed case.
        options += [("--cases", _TASKS_FILE), ("--unscored",)]
        evals = f"-- {agent} '{{case}}'"
    lines = ["boundary-audit trial"]
    for words in [*map(shlex.join, options), evals]:
        if len(lines[-1]) + len(words) + 3 > columns:
            lines.append(" ")
        lines[-1] += f" {words}"
    return " \\\n".join(lines)


def _fitting(audit: AuditFacts, changes: list[str], columns: int) -> Iterator[str]:
    """Yield the changes, splitting a collapse that is too long for a line into one collapse per agent.

    The split form means the same to `--change`.
    """
    for change in changes:
        spec = audit.parse_change(change)
        if spec.edit == "collapse" and len(f"  --change {change}") > columns:
            yield from (str(spec.for_agents([agent])) for agent in spec.agents)
        else:
            yield change


def _budget(audit: AuditFacts, saved: Savings | None, size: TrialSize | None) -> str:
    """Return a suggested `--budget` in dollars, or the placeholder `DOLLARS` if the cost is unknown.

    It covers running each case three times: once to record it, then without and with the change, which saves
    `saved`. There are as many cases as `size` asks for, and at least enough to test quality too.
    """
    per_run_usd = basis.today(audit).cost_per_run_usd
    if not per_run_usd or saved is None or saved.cost_usd is None:
        return "DOLLARS"
    runs = max(CASES_FOR_QUALITY, 0 if size is None or size.too_small_to_test else size.runs_per_arm or 0)
    budget_usd = _BUDGET_FACTOR * runs * per_run_usd * (3 - saved.share)
    unit = 10 ** max(0, int(math.log10(max(budget_usd, 1))) - 1)  # two digits, rounded up
    return str(math.ceil(budget_usd / unit) * unit)
