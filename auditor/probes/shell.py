"""Whether a shell command only looks at things."""

import re

_LOOKER = (
    r"(?:cd|ls|pwd|cat|head|tail|wc|grep|rg|tree|stat|file|which|echo|sort|uniq|cut|nl|jq|diff|sed -n"
    r"|find(?![^;&|\n]*-(?:exec|delete))|git (?:status|diff|log|show|ls-files|blame|rev-parse))(?![\w.-])"
)
# Quoted text may hold any sign. Outside it, only errors may be redirected, and nothing may be substituted.
_WORDS = r"""(?:[^;&|\n<>'"`$2]|'[^']*'|"[^"`$]*"|2>&1|2>/dev/null|2)*+"""
_LOOKS = re.compile(rf"\s*{_LOOKER}{_WORDS}(?:(?:&&|\|\||[;|\n])\s*{_LOOKER}{_WORDS})*+")
_LONGEST_CHARS = 2_000


def only_looks(command: str) -> bool:
    return len(command) <= _LONGEST_CHARS and _LOOKS.fullmatch(command) is not None
