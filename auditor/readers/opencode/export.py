"""The output of `opencode export`: one session, without its children."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from auditor.readers.files import TraceFile
from auditor.readers.format import Context, Part
from auditor.readers.heads import has_top_level
from auditor.readers.opencode.messages import Follower
from auditor.readers.opencode.records import About, Message
from auditor.readers.records import decode, mismatch


class _Export(Struct, gc=False):
    info: About
    messages: list[Raw]  # so that an odd one costs only itself


_EXPORT = msgspec.json.Decoder(_Export, strict=False)
_MESSAGE = msgspec.json.Decoder(Message, strict=False)
_INFO = re.compile(rb'"info"\s*:\s*\{')
_SESSION_ID = re.compile(rb'"id"\s*:\s*"ses_')


def recognises(file: TraceFile) -> bool:
    return b'"ses_' in file.head and bool(_SESSION_ID.search(file.head)) and has_top_level(file.head, _INFO)


def read(file: TraceFile, context: Context) -> Iterator[Part]:
    followers: dict[str, Follower] = {}
    seen: set[str | None] = set()
    for line, export in file.records(_EXPORT, cut=("messages",)):
        if export.info.id not in followers:
            followers[export.info.id] = Follower(export.info, file.name, context)
        for raw in export.messages:
            try:
                message = decode(_MESSAGE, raw)
            except msgspec.DecodeError as error:
                context.gaps.add("skipped_lines", file.name, mismatch(error), line)
                continue
            if message.info.id is None or message.info.id not in seen:
                seen.add(message.info.id)
                followers[export.info.id].take(message, line)
    for follower in followers.values():
        yield from follower.parts()
