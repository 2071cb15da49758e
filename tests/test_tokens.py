import base64
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from tiktoken_ext import openai_public

from auditor import tokens
from auditor.cli import main
from auditor.errors import InputError
from benchmarks.read_runs import read_runs

# Every byte, and one word.
PIECES = [bytes([byte]) for byte in range(256)] + [b"he", b"ll", b"hell", b"hello"]
TINY = b"".join(b"%s %d\n" % (base64.b64encode(piece), rank) for rank, piece in enumerate(PIECES))
REAL_SHA256 = tokens.VOCABULARY_SHA256


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(tokens.PATH_VARIABLE, raising=False)
    monkeypatch.setattr(tokens, "VOCABULARY_SHA256", hashlib.sha256(TINY).hexdigest())


@pytest.fixture
def mirror():
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/silent":
                done.wait()
                return
            self.send_response(404 if self.path == "/missing" else 200)
            self.end_headers()
            self.wfile.write(TINY if self.path == "/right" else b"<html>")
            while self.path == "/trickle" and not done.wait(0.02):
                self.wfile.write(b" ")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        done.set()
        server.shutdown()


@pytest.fixture
def estimate(tmp_path, monkeypatch):
    def estimate(**cells):
        path = tmp_path / "calls.jsonl"
        path.write_text(json.dumps({"run": 1, "agent": "a"} | cells))
        with monkeypatch.context() as offline:
            offline.setattr(socket, "socket", lambda *_: pytest.fail("an audit opened a socket"))
            offline.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("an audit looked up a host"))
            [run], gaps = read_runs([path])
        [call] = run.calls()
        return (call.input_tokens, call.output_tokens, call.estimated), [gap.reason for gap in gaps]

    return estimate


def store(data):
    tokens.vocabulary_path().parent.mkdir()
    tokens.vocabulary_path().write_bytes(data)


def test_the_definition_is_tiktokens_own(monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: (url, expected_hash))
    theirs = openai_public.o200k_base()
    assert theirs["pat_str"] == tokens.PATTERN
    assert theirs["mergeable_ranks"] == (tokens.VOCABULARY_URL, REAL_SHA256)
    assert tokens.vocabulary_path().name == "fb374d419588a4632f3f557e76b4b70aebbca790"


def test_text_is_counted_with_the_vocabulary(estimate):
    store(TINY)
    assert estimate(input_text="hello hello", output_text="<|endoftext|>") == ((3, 13, True), [])


@pytest.mark.parametrize("stored", [None, TINY[:-20]])
def test_without_a_sound_vocabulary_bytes_stand_in_and_a_gap_says_so(estimate, stored):
    if stored:
        store(stored)
    counts, [reason] = estimate(input_text="hello hello hello", output_text="日本語")
    assert counts == (5, 3, True)
    assert "4 bytes a token" in reason


def test_reported_usage_wins_over_text(estimate):
    assert estimate(input_text="hello", output_text="hello", input_tokens=70) == ((70, None, False), [])


def test_a_named_file_that_is_not_the_vocabulary_is_an_error(estimate, monkeypatch, tmp_path):
    monkeypatch.setenv(tokens.PATH_VARIABLE, str(tmp_path / "typo"))
    with pytest.raises(InputError, match="not the o200k_base vocabulary"):
        estimate(input_text="hello")


def test_fetching_makes_the_vocabulary_available(mirror, estimate):
    assert "no vocabulary" in CliRunner().invoke(main, ["tokenizer", "--url", f"{mirror}/right"]).output
    assert estimate(input_text="hello")[0] == (2, None, True)
    result = CliRunner().invoke(main, ["tokenizer", "--fetch", "--url", f"{mirror}/right"])
    assert result.exit_code == 0
    assert estimate(input_text="hello") == ((1, None, True), [])


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("wrong", "not the o200k_base"),
        ("missing", "Not Found"),
        ("silent", "timed out"),
        ("trickle", "timed out"),
    ],
)
def test_a_failed_fetch_saves_nothing(mirror, path, words):
    timeout_s = "0.3" if words == "timed out" else "30"
    result = CliRunner().invoke(
        main, ["tokenizer", "--fetch", "--url", f"{mirror}/{path}", "--timeout", timeout_s]
    )
    assert result.exit_code == 2
    assert words in result.output
    assert not tokens.vocabulary_path().exists()
