"""Remove secrets from paths and names, which are the only text that an audit keeps.

A tool's `path` argument may hold anything: a file, a webhook's address or a connection string. What may be
secret is replaced by a short hash, so that two different values still differ.
"""

import re
import zlib
from functools import lru_cache

_LONGEST_PATH_CHARS = 1024
# A login: after a scheme, as `user:password@host`, or as Oracle's `user/password@host:port`.
_LOGIN = re.compile(
    r"(?<=://)[^/\s]*@|(?<=://)[^/:\s]*:(?!\d+/)\S*@|^(?![A-Za-z]:[/\\])[\w.-]+:(?!//)\S+@"
    r"|^\w+/[^/\s]+@(?=//|\(|[\w.-]+:\d)|(?<=^//)[^/:\s]+:[^/\s]+@"
)
# Under these schemes a path names a file. Under any other it may be the secret, as in a webhook's address.
_FILE_SCHEMES = re.compile(r"file|s3[an]?|gc?s|az|abfss?|wasbs?|hdfs|dbfs|s?ftps?|smb", re.IGNORECASE)
_URL = re.compile(r"(?<![a-z0-9+])([a-z][a-z0-9+]*)://([^/?#;]*)", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?://)?(?:(?:[\w-]+\.)+(?:com|org|net|io|ai|app|dev|co|me|cloud|cn|sh|internal|local|test|example)"
    r"(?::\d+)?|[\w.-]+:\d+|\d+(?:\.\d+){3})(?=/)"
)
_FILE_ENDING = re.compile(r"\.[a-z0-9]{1,8}\Z")
_QUERY_OF_URL = re.compile(r"[?#;]")
_QUERY_OF_PATH = re.compile(r"#(?=[^/=?#]+=)|\?(?=(?!/)[^=?#]+=|[\w%-]{8})")  # not a wildcard in a name
_CONNECTION_STRING = re.compile(r"\s*[\w .:-]+=(?:[^;]*;|[^\s/]*\s)\s*[\w .-]+=")
# A command with a flag, or Oracle's `user/password@database`. In a file's name an @ is followed by a version.
_COMMAND_OR_LOGIN = re.compile(r"[\w.-]+ (?:[^/]* )?--?[A-Za-z]|\w+/[^/\s@]+@[A-Za-z]\w*\Z")
_SECRET_SETTING = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|account|private|secret)[-_ ]?key|signature"
    r"""|credentials?|authorization)["']?\s*(?:=|:(?!\d+\Z))|\bbearer (?=\S{8,}\Z)""",
    re.IGNORECASE,
)
# The keys of OpenAI, Anthropic, Stripe, GitHub, GitLab, Slack, AWS and Google, and signed web tokens.
_KEY = re.compile(
    r"\b(?:sk-(?=[\w-]*[A-Z])|[sr]k_(?:live|test)_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|A[KS]IA|AIza|eyJ)"
    r"[\w.-]{16,}"
)
# An HTTP tool's path has no host to tell it from a file's. This matches the routes of Slack and Telegram,
# and any route below `hook` or `webhooks` that has a long token and no file extension.
_HOOK_ROUTE = re.compile(
    r"\bservices/(?=T[A-Z0-9]+/B[A-Z0-9]+/)|\bbot(?=\d+:[\w-]{20})"
    r"|\b(?:web)?hooks?(?:b2)?/(?=[^.]*\Z)(?=(?:[^/]*/)*?(?=[\w-]*\d)(?:[A-Za-z0-9]{20}|[0-9a-f-]{36}|[\w-]{48}))"
)
_ENCODED_URL = re.compile(r"%3A%2F%2F", re.IGNORECASE)
_SUBDOMAIN_WITH_ID = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{12,}(?=\.[\w-]+\.)")


def as_path(text: str) -> str:
    """Return the path argument of a tool call in a form that is safe to report.

    Possible secrets are hashed or removed, lone surrogates are escaped, and an overlong path is hashed whole.
    """
    return _hashed(text) if len(text) > _LONGEST_PATH_CHARS else _as_path(text)


@lru_cache(maxsize=4096)  # agents use the same few paths again and again
def _as_path(text: str) -> str:
    is_content = "\n" in text or text.startswith(("data:", '{"'))
    is_command = (" -" in text or "@" in text) and _COMMAND_OR_LOGIN.match(text)
    if is_content or is_command or ("=" in text and _CONNECTION_STRING.match(text)):
        return _hashed(text)
    text = _KEY.sub(lambda key: _hashed(key[0]), without_secrets(text))
    if (host := _BARE_HOST.match(text)) and not _FILE_ENDING.search(text):  # a folder may look like a host
        text = _cut(text, host.end() + 1)
    elif lead_in := _before_a_secret(text):
        text = _cut(text, lead_in.end())
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def without_secrets(text: str) -> str:
    """Remove the login from a URL or path in the text, and hash its query.

    Unless the URL's scheme is one for files, such as `s3`, its path and any id-like subdomain are hashed too.
    """
    if "@" in text:
        text = _LOGIN.sub("", text)
    if url := "://" in text and _URL.search(text):
        if _FILE_SCHEMES.fullmatch(url[1]):
            query = _QUERY_OF_URL.search(text, url.end())
            return _cut(text, query.end()) if query else text
        host = _SUBDOMAIN_WITH_ID.sub(lambda name: _hashed(name[0]), url[2])
        return text[: url.start(2)] + host + _cut(text[url.end() :], 1)
    query = _QUERY_OF_PATH.search(text) if "?" in text or "#" in text else None
    return _cut(text, query.end()) if query else text


def _before_a_secret(text: str) -> re.Match[str] | None:
    """Match the part of the text after which a secret may follow, or return `None` if there is none.

    That is the name of a secret setting, a percent-encoded URL or a webhook's route.
    """
    # The substring tests keep the patterns off the paths of ordinary files.
    if ("=" in text or ":" in text or " " in text) and (setting := _SECRET_SETTING.search(text)):
        return setting
    if "%" in text and (url := _ENCODED_URL.search(text)):
        return url
    return _HOOK_ROUTE.search(text) if "hook" in text or "services/T" in text or ":" in text else None


def _cut(text: str, at: int) -> str:
    """Replace the text from index `at` on with a short hash of it."""
    return text[:at] + _hashed(text[at:]) if text[at:] else text


def _hashed(text: str) -> str:
    return f"[{zlib.crc32(text.encode(errors='surrogatepass')) & 0xFFFFFF:06x}]"
