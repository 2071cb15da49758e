"""A scripted agent with no dependencies. It exports its own spans, and adds each call to a ledger."""

import json
import os
import random
import sys
import time
import zlib
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from app import settings

LEDGER = Path(os.environ["LEDGER"])


def is_on(name, case):
    """A variable such as HANG=after:3 turns a behaviour on for one arm and case; `*` is any."""
    arm = "before" if settings.PROMPT == "Answer at length." else "after"
    given = os.environ.get(name, "").split()
    return any(f"{side}:{number}" in given for side in (arm, "*") for number in (case, "*"))


def export(trace, attributes, error=None):
    now = time.time_ns()
    values = {"gen_ai.operation.name": "chat", "gen_ai.request.model": settings.MODEL, **attributes}
    span = {
        "traceId": trace,
        "spanId": os.urandom(8).hex(),
        "name": "chat",
        "startTimeUnixNano": str(now),
        "endTimeUnixNano": str(now + 10**9),
        "attributes": [
            {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
            for key, value in values.items()
        ],
        "status": {"code": 2, "message": error} if error else {},
    }
    address = urlsplit(os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])
    connection = HTTPConnection(address.netloc)
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    connection.request("POST", address.path, body, {"Content-Type": "application/json"})
    connection.getresponse().read()
    connection.close()


def call(trace, case):
    is_replayed = is_on("REPLAY", case)
    dice = random.Random(case if is_replayed or is_on("DETERMINISTIC", case) else None)
    tokens = round(settings.TOKENS * dice.uniform(0.97, 1.03))
    entry = {"case": case, "prompt": settings.PROMPT, "usd": tokens * 2e-6 + 10 * 8e-6, "pid": os.getpid()}
    with LEDGER.open("a") as ledger:
        ledger.write(
            json.dumps(entry | {"cwd": str(Path.cwd()), "files": list(map(str, Path().iterdir()))}) + "\n"
        )
    usage = {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 10}
    answer_id = f"{zlib.crc32(str(case).encode()):024}" if is_replayed else os.urandom(12).hex()
    content = f"{settings.PROMPT} {Path('.env').read_text() if Path('.env').exists() else ''}"
    attributes = {
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": content}]),
        **({} if is_on("DETERMINISTIC", case) else {"gen_ai.response.id": f"chatcmpl-{answer_id}"}),
        **({} if is_on("NO_USAGE", case) else usage),
    }
    if not is_on("SILENT", case):
        export(trace, attributes)


def answer(case):
    trace = os.urandom(16).hex()
    tries = LEDGER.with_name(f"tries-{case}-{settings.PROMPT}")
    if is_on("LIMITED", case) or (is_on("LIMITED_ONCE", case) and not tries.exists()):
        tries.touch()
        export(trace, {}, "Error code: 429 - Rate limit reached.")
        return False
    for _ in range(settings.CALLS):
        call(trace, case)
    while is_on("RUNAWAY", case):
        call(trace, case)
        # It slows down once it should have been stopped, so that a busy machine has time to do that.
        billed_usd = sum(json.loads(line)["usd"] for line in LEDGER.read_text().splitlines())
        time.sleep(1 if billed_usd > float(os.environ.get("SLOWS_AT_USD", 1.2)) else 0.02)
    if is_on("HANG", case):
        LEDGER.with_name("hanging").touch()
        time.sleep(60)
    time.sleep(float(os.environ.get("CASE_S", 0)))
    Path("written-by-the-case").touch()
    return int(case) not in settings.WRONG and not is_on("FAIL", case)


if __name__ == "__main__":
    sys.exit(not answer(sys.argv[1]))
