"""A trace store's address and API keys, from the environment variables that its own client reads."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from auditor.errors import InputError

_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_SHORTEST_KEY_CHARS = 16  # a shorter one, such as `admin`, may be an ordinary word in a prompt


def variable(*names: str) -> str | None:
    """Return the value of the first of these environment variables that is set, or `None`.

    Surrounding quotes, which Docker leaves in, are stripped.
    """
    return next(filter(None, (os.environ.get(name, "").strip().strip("\"'") for name in names)), None)


@dataclass
class Login:
    url: str  # with no user or password, so that it can be shown
    key_variables: str  # the names of the keys' environment variables, for messages
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)

    def add_header(self, name: str, value: str | None, source: str) -> None:
        if not value:
            return
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise InputError(f"{source} holds a character that a header cannot have. Copy it again.")
        self.headers[name.lower()] = value

    def add_key(self, header: str, key: str | None, source: str, scheme: str = "") -> None:
        if key:
            self.add_header(header, f"{scheme} {key}".strip(), source)
            self.secrets.append(key)

    def add_password(self, user: str | None, password: str | None) -> None:
        if user and password:
            pair = b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
            self.add_key("Authorization", pair, self.key_variables, "Basic")
            self.secrets.append(password)

    def without_keys(self, data: bytes) -> bytes:
        """Return the data with the store's API keys masked.

        An application that logs its settings puts its keys in its traces.
        """
        for secret in self.secrets:
            if len(secret) >= _SHORTEST_KEY_CHARS:
                data = data.replace(secret.encode(errors="surrogateescape"), b"*" * len(secret))
        return data


def login_at(
    url: str | None, *, url_variables: tuple[str, ...], example: str, api_path: str, key_variables: str
) -> Login:
    """Build the login for the address `url` or, without one, the first of `url_variables` that is set.

    Raises `InputError` for a bad or missing one: with a default, a private server's key could go to a public
    one. The regex `api_path` is stripped from its end, where users often leave the API's path. `example` (an
    address) and `key_variables` (the names of the keys' variables) are for error messages.
    """
    address = (url or "").strip() or variable(*url_variables)
    if not address:
        raise InputError(f"give the store's address with --url or in {url_variables[0]}, such as {example}.")
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.path + parts.query + parts.fragment:
        source = "--url" if url else next(name for name in url_variables if variable(name))
        raise InputError(f"{source} is not the address of a server. Give one such as {example}.")
    if url and "@" in parts.netloc:
        raise InputError(f"--url must hold no login, since others can see a command. Set {key_variables}.")
    path = re.sub(f"(?:{api_path})$", "", parts.path.rstrip("/"))
    login = Login(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}", key_variables)
    login.add_password(unquote(parts.username or ""), unquote(parts.password or ""))
    return login
