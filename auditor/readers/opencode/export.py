"""Read the output of `opencode export`, which holds one session without its children."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from auditor.files.input_file import InputFile
from auditor.files.json_records import decode, describe_mismatch
from auditor.files.json_sniffing import has_top_level
from auditor.readers.format import Context, Part
from auditor.readers.opencode.messages import Follower
from auditor.readers.opencode.records import About, Message


class _Export(Struct, gc=False):
    info: About
    messages: list[Raw]  # decoded one by one, so that a bad message does not lose the others


_EXPORT = msgspec.json.Decoder(_Export, strict=False)
_MESSAGE = msgspec.json.Decoder(Message, strict=False)
_INFO = re.compile(rb'"info"\s*:\s*\{')
_SESSION_ID = re.compile(rb'"id"\s*:\s*"ses_')


def recognises(file: InputFile) -> bool:
    return b'"ses_' in file.head and bool(_SESSION_ID.search(file.head)) and has_top_level(file.head, _INFO)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    followers: dict[str, Follower] = {}
    seen: set[str | None] = set()
    for line, export in file.records(_EXPORT, split_keys=("messages",)):
        if export.info.id not in followers:
            followers[export.info.id] = Follower(export.info, file.name, context)
        for raw in export.messages:
            try:
                message = decode(_MESSAGE, raw)
            except msgspec.DecodeError as error:
                context.gaps.add("skipped_lines", file.name, describe_mismatch(error), line)
                continue
            if message.info.id is None or message.info.id not in seen:
                seen.add(message.info.id)
                followers[export.info.id].take(message, line)
    for follower in followers.values():
        yield from follower.parts()
