"""The folder of a recording. Each request is on disk before it is acknowledged."""

import json
import os
import re
import threading
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct

from auditor.errors import InputError

_OURS = re.compile(r"recording-(\d+)(-lost)?\.(pb|jsonl)")


class Recording(Struct, frozen=True):
    exit_code: int  # the command's; 128 and the signal's number, where one ended it
    spans: int
    files: list[Path]
    refused: dict[str, int]  # requests whose spans are lost, by reason


class BadRequestError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Scope(Struct):
    spans: list[msgspec.Raw] | None = None


class _Resource(Struct, rename="camel"):
    scope_spans: list[_Scope] | None = None


class _Request(Struct, rename="camel"):
    resource_spans: list[_Resource] | None = None


class Store:
    def __init__(self, folder: Path, *, append: bool, replace: bool) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            earlier = {
                path: int(found[1]) for path in folder.iterdir() if (found := _OURS.fullmatch(path.name))
            }
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be a folder: {error.strerror}. Choose another place."
            ) from None
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot be written. Choose another place.")
        if append and replace:
            raise InputError("--append and --replace contradict each other. Give one.")
        if earlier and not (append or replace):
            raise InputError(
                f"{folder}: it holds an earlier recording, whose runs would be checked with these. Choose "
                "another folder, or give --replace, or --append for more runs of the same system."
            )
        self._stem = folder / f"recording-{max(earlier.values(), default=0) + 1}"
        self._replaced = list(earlier) if replace else []
        self._lock = threading.Lock()
        self._spans = 0
        self._files: set[Path] = set()
        self._refused: Counter[str] = Counter()

    def add_protobuf(self, body: bytes) -> None:
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.trace.v1.trace_pb2 import TracesData  # the same bytes as a request

        try:
            request = TracesData.FromString(body)
        except DecodeError:
            raise BadRequestError(400, "not OTLP protobuf") from None
        request.DiscardUnknownFields()  # the reader would take one for damage, and lose the rest of the file
        spans = sum(len(scope.spans) for each in request.resource_spans for scope in each.scope_spans)
        self._add(".pb", request.SerializeToString(), spans)

    def add_json(self, body: bytes) -> None:
        try:
            request = msgspec.json.decode(body, type=_Request)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise BadRequestError(400, "not OTLP JSON") from None
        scopes = [scope for each in request.resource_spans or () for scope in each.scope_spans or ()]
        line = body.translate(None, b"\r\n") + b"\n"  # valid JSON has none inside a string
        self._add(".jsonl", line, sum(len(scope.spans or ()) for scope in scopes))

    def refuse(self, reason: str) -> None:
        with self._lock:
            self._refused[reason] += 1

    def close(self, exit_code: int) -> Recording:
        try:
            # Even if nothing came: the old runs must not pass for new ones.
            for path in self._replaced:
                path.unlink(missing_ok=True)
            # A span with no id is a skipped line to the audit, so a check knows that spans were lost.
            for reason in self._refused:
                mark = {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": f"lost: {reason}"}]}]}]}
                self._write("-lost.jsonl", json.dumps(mark).encode() + b"\n")
        except OSError as error:
            raise InputError(
                f"{error.filename or self._stem.parent}: {error.strerror}. Record again."
            ) from None
        return Recording(exit_code, self._spans, sorted(self._files), dict(self._refused))

    def _add(self, ending: str, data: bytes, spans: int) -> None:
        if not spans:
            return
        with self._lock:
            try:
                self._write(ending, data)
            except OSError as error:
                raise BadRequestError(507, f"could not be written: {error.strerror}") from None
            self._spans += spans

    def _write(self, ending: str, data: bytes) -> None:
        path = Path(f"{self._stem}{ending}")
        with path.open("ab") as file:
            file.write(data)
        self._files.add(path)
