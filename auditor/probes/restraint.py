"""Detect instructions that forbid an agent to answer, and shell commands that change files."""

import re

# Matches only an unqualified ban: "Do not answer questions about law" and "never answer from memory" still
# ask for an answer.
_NO_ANSWER = re.compile(
    r"(?:^|[.!:;]\s+)[-*\s]*(?:you )?(?:do not|don't|must not|never)\** "
    r"(?:(?:try|attempt) to )?(?:answer(?: (?:it|the (?:user's )?(?:question|query)|the user))?"
    r"|(?:give|write|provide) (?:the|a) final answer)(?: yet)?\**[ \t]*(?:[.!]|$)",
    re.IGNORECASE | re.MULTILINE,
)

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|<<.*""", re.DOTALL)
_RUNNERS = r"(?:(?:sudo|npx|bunx|uvx|xargs|(?:uv|poetry|pnpm|npm|yarn) (?:run|exec)|python3? -m)\s+)*"
_ONLY_CHECKS = re.compile(r"\s(?:--check|--diff|--dry-run|--help|--version)\b")
_WRITERS = re.compile(
    rf"\s*{_RUNNERS}(?:"
    r"(ruff format|black|isort|cargo fmt|go fmt|terraform fmt|rm|mv"
    r"|git (?:commit|restore|reset|rebase|merge|apply|clean|pull))(?=\s|$)"
    r"|(prettier|biome|eslint|ruff|gofmt|sed|clang-format)\s(?:.*\s)?(--write|--fix|-w|-i)(?=[\s.]|$))"
)
_SCRATCH = re.compile(r"/tmp/|\$\{?TMP|__pycache__|\.pytest_cache")
_REFORMATTED = re.compile(r"^\d+ files? reformatted", re.MULTILINE)
_UNCHANGED = re.compile(r"^\d+ files? left unchanged", re.MULTILINE)


def forbids_answering(instructions: str) -> bool:
    return _NO_ANSWER.search(instructions) is not None


def writer_in(command: str) -> str | None:
    """Name the first well-known program in a shell command that changes the project's files, or return None.

    A program that only checks files, or works on temporary ones, does not count.
    """
    for part in re.split(r"[;&|\n]+", _QUOTED.sub("''", command)):
        if (found := _WRITERS.match(part)) and not _ONLY_CHECKS.search(part) and not _SCRATCH.search(part):
            return found[1] or f"{found[2]} {found[3]}"
    return None


def writer_after(writer: str | None, result: str) -> str | None:
    """Return the program that changed files, given a shell command's output `result`, or `None` if none did.

    `writer` is the guess from the command line alone, or `None`. It stands unless a formatter's output says
    whether it changed anything, which it does even from inside a script. An unnamed one is "a formatter".
    """
    if " reformatted" in result and _REFORMATTED.search(result):
        return writer or "a formatter"
    return None if writer in ("ruff format", "black") and _UNCHANGED.search(result) else writer
