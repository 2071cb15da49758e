"""A loopback server that receives OTLP over HTTP, and the messages of the code in `bootstrap/`.

See opentelemetry.io/docs/specs/otlp.
"""

import re
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

import msgspec

from auditor.files.json_scanner import MAX_RECORD_BYTES
from auditor.recording import messages, otlp
from auditor.recording.otlp import BadRequestError
from auditor.recording.session import Session

MOST_BYTES = MAX_RECORD_BYTES  # of a request, compressed or not; the readers take no larger record
_QUIET_S = 0.25  # the recording ends after this long with no request
_BRIEF_QUIET_S = 0.04  # used if no sender is left, since a trial may start a command for each case
_LONGEST_WAIT_S = 10.0
_POLL_S = 0.02
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_CUT_SHORT = "cut short"
_PATH = re.compile(r"(?:/lane/(\w+))?(.*?)/*")


class Receiver(ThreadingTCPServer):
    daemon_threads = True  # an idle connection must not hold up the exit
    request_queue_size = 1024

    def __init__(self, session: Session) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port: int = self.server_address[1]
        self.session = session
        self.busy: set[object] = set()
        self.python_processes: set[socket.socket] = set()  # the connections of those that are running
        self.last_s = 0.0

    def settle(self, *, is_brief: bool = False) -> None:
        """Wait until no request has been in progress for a moment, which is shorter with `is_brief`."""
        self.last_s = start_s = time.monotonic()
        while self.busy or time.monotonic() < self.last_s + (_BRIEF_QUIET_S if is_brief else _QUIET_S):
            if time.monotonic() > start_s + _LONGEST_WAIT_S:
                self.session.refuse("still being sent after the command had ended")
                return
            time.sleep(_POLL_S)


@contextmanager
def receiving(session: Session) -> Iterator[Receiver]:
    with Receiver(session) as server:
        threading.Thread(target=server.serve_forever, args=(_POLL_S,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for connection in server.python_processes.copy():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Receiver

    def handle(self) -> None:
        with suppress(OSError):  # the sender went away
            if self.connection.recv(1, socket.MSG_PEEK) == b"{":
                self._talk_to_bootstrap()
            else:
                super().handle()

    def _talk_to_bootstrap(self) -> None:
        """Answer the messages of our start-up code in one recorded Python process, until it disconnects.

        Each message and reply is a line of JSON. A span in a message that is cut short or too long is never
        stored, and so is reported as lost.
        """
        sender = object()
        self.server.python_processes.add(self.connection)
        try:
            while (line := self.rfile.readline(MOST_BYTES)).endswith(b"\n"):
                answer = self.server.session.answer(messages.DECODER.decode(line), sender)
                self.wfile.write(msgspec.json.encode(answer) + b"\n")
        except msgspec.DecodeError:
            self.server.session.refuse("not a message of this version's bootstrap")
        finally:
            self.server.session.disconnect(sender)
            self.server.python_processes.discard(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        """Suppress the HTTP server's request log, since the terminal belongs to the recorded command."""

    def do_POST(self) -> None:
        found = _PATH.fullmatch(self.path.partition("?")[0])
        lane, path = found.groups("") if found else ("", self.path)
        if path in ("/v1/metrics", "/v1/logs"):
            with suppress(BadRequestError):
                self._body()
            self._reply(200, close=True)
            return
        self.server.busy.add(self)
        try:
            self._store(path, lane)
        except BadRequestError as error:
            self.server.session.refuse(str(error))
            self._reply(error.status, close=True)
        else:
            self._reply(200)
        finally:
            self.server.last_s = time.monotonic()
            self.server.busy.discard(self)

    def _store(self, path: str, lane: str) -> None:
        body, kind = self._body(), self.headers.get_content_type()
        if path not in ("/v1/traces", ""):  # promptfoo takes the base endpoint for the whole address
            raise BadRequestError(404, "not sent to /v1/traces")
        body = _unpacked(body, self.headers.get("Content-Encoding", "identity").lower())
        if kind == _JSON:
            self.server.session.add_exported(otlp.json_spans(body), otlp.JSON_FILE, lane)
        elif kind in (_PROTOBUF, "application/protobuf"):
            self.server.session.add_exported(otlp.protobuf_spans(body), otlp.PROTOBUF_FILE, lane)
        else:
            raise BadRequestError(415, "neither protobuf nor JSON")

    def _body(self) -> bytes:
        try:
            if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
                return self._read(int(self.headers.get("Content-Length", 0)), MOST_BYTES)
            body = bytearray()  # Node's exporter sends chunks
            while size := int(self.rfile.readline(100).partition(b";")[0], 16):
                body += self._read(size, MOST_BYTES - len(body))
                self.rfile.readline(2)
            while self.rfile.readline(1000).strip():
                pass
            return bytes(body)
        except (ValueError, OSError):
            raise BadRequestError(400, _CUT_SHORT) from None

    def _read(self, size: int, room: int) -> bytes:
        if size > room:
            raise _too_large()
        if size < 0 or len(data := self.rfile.read(size)) < size:
            raise BadRequestError(400, _CUT_SHORT)
        return data

    def _reply(self, status: int, *, close: bool = False) -> None:
        is_json = self.headers.get_content_type() == _JSON
        body = b"{}" if is_json else b""
        self.send_response(status)
        self.send_header("Content-Type", _JSON if is_json else _PROTOBUF)
        self.send_header("Content-Length", str(len(body)))
        if close:  # some of the request may be unread
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _unpacked(body: bytes, encoding: str) -> bytes:
    """Decompress a request's body according to its Content-Encoding."""
    if encoding in ("identity", "none", ""):
        return body
    if encoding not in ("gzip", "deflate"):
        raise BadRequestError(415, "packed with neither gzip nor deflate")
    data = bytearray()
    while body:  # gzip may have several members
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        try:
            data += unpacker.decompress(body, MOST_BYTES + 1 - len(data))
        except zlib.error:
            raise BadRequestError(400, "damaged gzip") from None
        if len(data) > MOST_BYTES:
            raise _too_large()
        if not unpacker.eof:
            raise BadRequestError(400, _CUT_SHORT)
        body = unpacker.unused_data
    return bytes(data)


def _too_large() -> BadRequestError:
    return BadRequestError(413, f"over {MOST_BYTES >> 20} MiB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE")
