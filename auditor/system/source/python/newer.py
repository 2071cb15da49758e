"""Let Python 3.11 parse source written for 3.12."""

import re

_START = re.compile(r"""#[^\n]*|(?<!\w)(?P<prefix>[A-Za-z]{0,2})(?P<quote>'''|\"\"\"|'|")""")
_TYPE_PARAMETERS = re.compile(
    r"(?m)^([ \t]*(?:async[ \t]+)?(?:def|class|type)[ \t]+\w+)(\[[^()\n=]*\])(?=[ (:])"
)
_TYPE_ALIAS = re.compile(r"(?m)^([ \t]*)type([ \t]+)(\w+)(?=[ \t]*=)")


def as_older(text: str) -> str:
    """Rewrite Python 3.12 source so that 3.11 can parse it, keeping every line and column.

    This blanks out type parameters, `type` keywords and the f-string fields that only 3.12 allows.
    """
    text = _TYPE_PARAMETERS.sub(lambda found: found[1] + _blank(found[2]), text)
    text = _TYPE_ALIAS.sub(lambda found: f"{found[1]}{found[3]}    {found[2]}", text)
    pieces, done, at = [], 0, 0
    while start := _START.search(text, at):
        at, fields = _string(text, start) if start["quote"] else (start.end(), [])
        for opens, closes in fields:
            if re.search(r"""['"\\#\n]""", field := text[opens:closes]):
                pieces += [text[done:opens], "{_}", _blank(field[3:]).replace("\n", "\\\n")]
                done = closes
    return "".join([*pieces, text[done:]])


def _blank(text: str) -> str:
    return "".join(char if char == "\n" else " " * len(char.encode()) for char in text)


def _string(text: str, start: re.Match[str]) -> tuple[int, list[tuple[int, int]]]:
    """Return the end offset of the string literal that `start` opens, and its f-string fields' spans."""
    at, fields, has_fields = start.end(), [], "f" in start["prefix"].lower()
    while at < len(text) and not text.startswith(start["quote"], at):
        if has_fields and text[at] == "{" and not text.startswith("{{", at):
            fields.append((at, at := _field_end(text, at)))
        else:
            at += 2 if text.startswith("{{", at) or (text[at] == "\\" and text[at + 1 : at + 2] != "{") else 1
    return at + len(start["quote"]), fields


def _field_end(text: str, at: int) -> int:
    depth = 0
    while at < len(text):
        if (inner := _START.match(text, at)) and inner["quote"]:
            at = _string(text, inner)[0]
            continue
        depth += {"{": 1, "}": -1}.get(text[at], 0)
        at += 1
        if not depth:
            break
    return at
