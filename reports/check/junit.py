"""Render a check as JUnit XML, with one test case for each result.

An unchecked result is marked as skipped. So is an inconclusive one, unless the check is strict.
"""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reports.check import text
from reports.check.document import Check, Result
from reports.check.words import STATUS
from reports.escape import terminal

_SUITE = "boundary-audit"


def render(check: Check) -> str:
    outcomes = [_outcome(result, strict=check.strict) for result in check.results]
    counts = {
        "name": _SUITE,
        "tests": str(len(outcomes)),
        "failures": str(outcomes.count("failure")),
        "errors": "0",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, skipped=str(outcomes.count("skipped")))
    for result, outcome in zip(check.results, outcomes, strict=True):
        # Escaping for a terminal also removes every character that XML cannot hold.
        lines = [terminal(line) for line in (f"{STATUS[result.status]}: {result.sentence}", *result.details)]
        case = SubElement(suite, "testcase", classname=_SUITE, name=terminal(result.name))
        SubElement(case, outcome or "system-out", {"message": lines[0]} if outcome else {}).text = "\n".join(
            lines
        )
    SubElement(suite, "system-out").text = text.render(check)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _outcome(result: Result, *, strict: bool) -> str | None:
    if result.status == "fail" or (strict and result.status == "inconclusive"):
        return "failure"
    return None if result.status == "pass" else "skipped"
