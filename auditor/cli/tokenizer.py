"""`boundary-audit tokenizer`: show or download the vocabulary, which no other command downloads."""

import time

import click

from auditor import tokens
from auditor.errors import InputError
from auditor.files.output import write_file

_MOST_BYTES = 16 * 1024 * 1024  # the vocabulary has 3.6 MB


@click.command("tokenizer")
@click.option("--fetch", is_flag=True, help="Download the vocabulary (3.6 MB) unless it is already here.")
@click.option("--url", default=tokens.VOCABULARY_URL, help="A mirror to fetch it from, in place of OpenAI.")
@click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(0, 3600, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="Give up on the download after this long.",
)
def command(fetch: bool, url: str, timeout_s: float) -> None:
    """Show or fetch the vocabulary for counting tokens.

    It is needed only for traces in our own format that have text and no usage.
    """
    path = tokens.vocabulary_path()
    if fetch and not tokens.stored_vocabulary():
        data = _download(url, timeout_s)
        if not tokens.is_vocabulary(data):
            raise InputError(f"{url}: what came is not the o200k_base vocabulary. Nothing was saved.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{path.parent}: cannot be made: {error.strerror}. Set {tokens.PATH_VARIABLE} elsewhere."
            ) from None
        write_file(path, data.decode())
    if tokens.stored_vocabulary():
        click.echo(f"Text is counted with tiktoken's o200k_base vocabulary, from {path}")
    else:
        click.echo(
            f"There is no vocabulary at {path}\nText is counted at {tokens.BYTES_PER_TOKEN} bytes a token. "
            "For closer estimates, run `boundary-audit tokenizer --fetch`."
        )


def _download(url: str, timeout_s: float) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    deadline, data = time.monotonic() + timeout_s, bytearray()
    try:
        with urlopen(url, timeout=timeout_s) as response:
            # The socket's timeout alone would let a server that trickles go on for ever.
            while len(data) < _MOST_BYTES and (chunk := response.read1(64 * 1024)):
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
                data += chunk
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(
            f"{url}: the download failed ({getattr(error, 'reason', error)}). Try again with a longer "
            f"--timeout, or copy the file from another machine and set {tokens.PATH_VARIABLE} to it."
        ) from None
    return bytes(data)
