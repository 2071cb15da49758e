"""The audit's messages name the command's flags. On the page they name the app's boxes instead."""

import re

from reports.wording.common import capital

TRACES, DESCRIPTIONS = "Traces", "Descriptions"

# A flag that belongs to another command, such as `pack`, stays as it is.
_FLAGS = {
    r"\bwithout --system": f"under {TRACES}",
    r"\bas --system .*\.$": f"under {DESCRIPTIONS}.",
    r"give --system once for each part": f"give each part under {DESCRIPTIONS}",
    r"(?<!again )\b(?:with|to) --system": f"under {DESCRIPTIONS}",
    r"Save it again with --system": "Save it again with its description",
    r"saved with --collapse": "saved from a what-if",
    r" \(--scores\)": "",
    r"Give --scores, or save": "Open two saved audits with scores, or save",
    r"set --max-score-drop": "set max_score_drop in the description's policy",
    r"try again with fewer --jobs": "close other programs, or open fewer traces",
}
_SYNTAX = {
    r"^--(?:change|model)(?: (['\"`]).*?\1)?: ": "",
    r"\bas in [a-z-]+:[^=\s]+=": "such as ",
    r", as in [a-z-]+:\S+(?=\.$)| Write [a-z-]+:.*$": "",
}


def reworded(text: str) -> str:
    return _replaced(text, _FLAGS) if "--" in text else text


def about_a_change(message: str) -> str:
    """Without the syntax of `--change`, which the form spares the user."""
    plain = _replaced(message, _SYNTAX)
    return capital(plain) if plain.startswith(("it ", "there ")) else plain


def _replaced(text: str, words_by_pattern: dict[str, str]) -> str:
    for pattern, words in words_by_pattern.items():
        text = re.sub(pattern, words, text)
    return text
