"""Keep the user's keys out of a trial's folder, which is meant to be shared."""

import re
from collections.abc import Mapping
from pathlib import Path

from auditor.files.text import LENIENT, decode

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH)(_?\d+|_ID)?$", re.IGNORECASE)
_SETTING = re.compile(r"""^\s*(?:export\s+)?([\w.]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.MULTILINE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST = 8  # characters; a shorter value is too likely to occur by chance


def is_env_file(name: str) -> bool:
    base = Path(name).name
    return base.startswith(".env") or base.endswith(".env")


class Secrets:
    """Finds and masks the values named like secrets in the environment, .env files and the command."""

    def __init__(self, environment: Mapping[str, str], env_files: list[Path], command: list[str]) -> None:
        texts = [decode(path.read_bytes(), LENIENT) for path in env_files if path.is_file()]
        settings = [*environment.items()]
        settings += [
            (name, "".join(value)) for text in texts + command for name, *value in _SETTING.findall(text)
        ]
        values = {value for name, value in settings if _SECRET_NAME.search(name)}
        values.update(password for _, value in settings for password in _URL_PASSWORD.findall(value))
        # A value with a quote or a backslash could match across the syntax of JSON.
        usable = (value for value in values if len(value) >= _SHORTEST and not {'"', "\\"} & set(value))
        self._values = sorted(
            (value.encode(errors="surrogateescape") for value in usable), key=len, reverse=True
        )

    def masked(self, data: bytes) -> bytes:
        """Replace each secret with as many asterisks, so that lengths, and protobuf's framing, still hold."""
        for value in self._values:
            data = data.replace(value, b"*" * len(value))
        return data
