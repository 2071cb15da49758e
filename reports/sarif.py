"""Render the findings and the boundaries to collapse as SARIF 2.1.0, with the keys that GitHub requires."""

import hashlib
import json
import re
from importlib.metadata import version
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from urllib.parse import quote

from reports.audit.document import Audit, Boundary, Edge
from reports.audit.findings import COLLAPSE_RULE, Evidence, Finding
from reports.escape import terminal
from reports.wording import boundaries, findings, savings
from reports.wording.common import sentences

_TOOL = "boundary-audit"
_COLLAPSE_SUMMARY = "A subagent fails all three gates, and inlining it costs no more."


def render(audit: Audit) -> str:
    to_report = findings.ranked(audit)
    to_report += [_as_finding(audit, b) for b in audit.boundaries if b.verdict == "collapse"]
    summaries = {
        **{finding.rule: "" for finding in to_report},
        **{rule.rule: rule.summary for rule in audit.rules},
        COLLAPSE_RULE: _COLLAPSE_SUMMARY,
    }
    rules = [_rule(*rule) for rule in sorted(summaries.items())]
    # GitHub rejects a result without a location.
    fallback = Evidence(audit.description_file or ".")
    run = {
        "tool": {"driver": {"name": _TOOL, "version": version(_TOOL), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": _notifications(audit)}],
        "results": [_result(finding, fallback) for finding in to_report],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _as_finding(audit: Audit, boundary: Boundary) -> Finding:
    # A collapse that the plan leaves out may be unsafe with the others, so it must not read as advice.
    planned = Edge(boundary.parent, boundary.child) in audit.plan.collapse
    return Finding(
        rule=COLLAPSE_RULE,
        agent=boundaries.title(boundary),
        severity="note",
        message=sentences(
            boundary.reason,
            f"Estimate for collapsing it alone: {savings.brief(boundary.savings)}",
            boundaries.provisional(boundary),
            None if planned else "It is not in the plan",
        ),
        evidence=[boundary.place] if boundary.place else [],
    )


def _rule(rule: str, summary: str) -> dict[str, Any]:
    text = _message(summary or rule)
    return {
        "id": rule,
        "shortDescription": text,
        "fullDescription": text,
        "help": _message(sentences(summary, "Each alert gives its remedy, and docs/rules.md the reasons")),
    }


def _result(finding: Finding, fallback: Evidence) -> dict[str, Any]:
    first, *others = finding.evidence or [fallback]
    # Traces change with every run, so an alert is known by its rule and agent and not by its line.
    identity = hashlib.sha256(ascii((finding.rule, finding.agent)).encode()).hexdigest()[:16]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(sentences(findings.message(finding), finding.remedy)),
        "locations": [_location(first)],
        "relatedLocations": [{"id": n, **_location(other)} for n, other in enumerate(others, 1)],
        "partialFingerprints": {"primaryLocationLineHash": f"{identity}:1"},
    }


def _notifications(audit: Audit) -> list[dict[str, Any]]:
    """Return the audit's warnings, unchecked rules and ignored findings as SARIF notifications.

    Ignored findings are here because GitHub would open them as alerts if they were results.
    """
    notes = [
        *(f"Ignored: {line}" for line in findings.ignored(audit)),
        *(f"Not checked: {rules}. {why}" for why, rules in findings.not_checked_table(audit).rows),
    ]
    return [
        {"level": level, "message": _message(text)}
        for level, texts in (("warning", audit.warnings), ("note", notes))
        for text in texts
    ]


def _location(place: Evidence) -> dict[str, Any]:
    line = max(place.line, 1)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1}
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(place.file)}, "region": region}}


def _uri(file: str) -> str:
    if "://" in file:  # an upload is rejected if it holds any scheme but the checkout's
        file = file.partition("://")[2]
    path = PureWindowsPath(file) if "\\" in file else PurePosixPath(file)
    text = path.as_posix().encode(errors="backslashreplace")
    if path.is_absolute():
        return "file:///" + quote(text.lstrip(b"/"), safe="/:")
    return quote(text)


def _message(text: str) -> dict[str, str]:
    """Return a SARIF message, with brackets and braces escaped so that they make no link or placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", terminal(text))
    return {"text": text.replace("{", "{{").replace("}", "}}")}
