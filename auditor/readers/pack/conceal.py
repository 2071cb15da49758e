"""Conceal a run before it is packed: hash its fingerprints with a key, and on request replace names."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from msgspec.structs import replace

from auditor.model import Run, Thread
from auditor.probes import fingerprint
from auditor.probes.answers import STATUS_KEYS

# Every field of a run that can hold text is listed in `KEPT` or `REPLACED`, unless its values are a fixed
# list. An anonymous pack keeps the former, grouped here by what they hold, and hashes the latter.
KEPT = {
    "names": "Thread.agent Crossing.agent Run.expected_route Run.task ToolCall.name Thread.offered_tools "
    "Run.scores",
    "the model and the program": "ModelCall.model ModelCall.provider ModelCall.price_tier Stated.model "
    "Run.stack Run.stack_version",
    "our words or the description's": "Answer.status Answer.reason Answer.schema_faults "
    "ToolCall.schema_fault ToolCall.runs_checks ToolCall.writer",
}
REPLACED = "Run.id Run.case_id Run.files Run.workdir ToolCall.path PromptPart.name Answer.shape"

# A keyed fingerprint is a marker bit, a 12-bit tag that tells keys apart, and 48 bits of hash.
KEY_SHIFT = 48
_MARK = 1 << 60
# Matches the prefix of an anonymised id, which is the same for all ids under one key.
ANONYMOUS = re.compile(r"anon-[0-9a-f]{3}-(?=[0-9a-f]{12}\Z)")

_STEP = re.compile(r"[^/\\]+")
# These path segments show only how a path is built, so they are kept.
_PLAIN_STEP = re.compile(r"\.\.?|~|[A-Za-z]:|\.claude|worktrees|anon-[0-9a-f]{10}")
_FOLDERS = re.compile(r"(?:^|(?<=[\s_]))(?:[A-Za-z]:)?[/\\].+[/\\]")
# The short hash that the probes put in place of a URL's query, or of content that was given as a path.
_CHECKSUM = re.compile(r"\[[0-9a-f]{6}]")
# In a model's name: the account on AWS, the project on Google Cloud, and the owner of a fine-tuned model.
_AWS_ACCOUNT = re.compile(r"(arn:aws[\w-]*:[\w-]+:[\w-]*:)\d{12}(?=:)")
_OWNER = re.compile(r"(\bprojects/|\baccounts/(?!fireworks/)|\bft:[\w.-]+:)([\w.-]+)(?=[/:])")
_KEY_OF_JSON = re.compile(r"(?<=\.)[^.]+")


def key_tag(print_: int) -> int:
    """Return the id of the secret key with which the text hash `print_` was made, or 0 if it had no key.

    Two hashes can be compared only if these ids are equal.
    """
    return print_ >> KEY_SHIFT if print_ >= _MARK else 0


class Concealer:
    """Rehashes a run's hashes of text with a secret key, and hashes its names too if `anonymous`.

    Values that are already concealed are left alone, so a pack can be packed again.
    """

    def __init__(self, secret: bytes, *, anonymous: bool, priced_by_name: Iterable[str] = ()) -> None:
        """Set up hashing with `secret` as the key.

        With `anonymous`, paths and ids are replaced as well. The models in `priced_by_name` keep their names,
        since the description's prices are looked up by name.
        """
        self._priced_by_name = {name.lower() for name in priced_by_name}
        self._model = lru_cache(maxsize=1_024)(self._model_name)
        self._keyed = blake2b(key=blake2b(secret).digest(), digest_size=KEY_SHIFT // 8)
        self._anonymous = anonymous
        self._tag = int.from_bytes(self._hash(b"tag")) & 0xFFF
        self._print = lru_cache(maxsize=65_536)(self._keyed_print)
        self.path = lru_cache(maxsize=65_536)(self._path)

    def conceal(self, run: Run) -> None:
        if self._anonymous:
            self._replace_names(run)
        self._key_prints(run)

    def without_accounts(self, text: str) -> str:
        """Replace the cloud account ids and model owners' names in the text, if anonymous."""
        if not self._anonymous:
            return text
        text = _AWS_ACCOUNT.sub(lambda found: found[1] + "0" * 12, text)
        return _OWNER.sub(lambda found: found[1] + self._word(found[2]), text)

    def _model_name(self, name: str) -> str:
        return name if name.lower() in self._priced_by_name else self._tool(self.without_accounts(name))

    def _key_prints(self, run: Run) -> None:
        """Rehash with the secret key, in place, the run's hashes of text and those in its names and paths."""
        keyed = self._print
        run.prompt_print = run.prompt_print and keyed(run.prompt_print)
        for thread in run.threads:
            thread.agent = self._checksums(thread.agent)
            public = _prints_of_tool_names(thread)
            thread.standing = [
                (line_print if line_print in public else keyed(line_print), chars)
                for line_print, chars in thread.standing
            ]
            for tool in thread.tool_calls():
                tool.arguments_print = tool.arguments_print and keyed(tool.arguments_print)
                tool.result_print = tool.result_print and keyed(tool.result_print)
                tool.name, tool.path = self._checksums(tool.name), tool.path and self._checksums(tool.path)
        for crossing in run.crossings:
            crossing.agent = self._checksums(crossing.agent)
            for text in (crossing.brief, crossing.answer):
                if text:
                    text.fingerprint = text.fingerprint and keyed(text.fingerprint)

    def _replace_names(self, run: Run) -> None:
        run.id, run.case_id = self._id(run.id), run.case_id and self._id(run.case_id)
        run.files, run.workdir = list(map(self.path, run.files)), run.workdir and self.path(run.workdir)
        run.withheld = tuple(sorted({*run.withheld, "paths"}))
        run.stated = [replace(total, model=total.model and self._model(total.model)) for total in run.stated]
        for thread in run.threads:
            for call in thread.calls:
                call.model = call.model and self._model(call.model)
            thread.prompt_parts = [
                replace(part, name=self.path(part.name) if part.kind == "memory" else self._tool(part.name))
                for part in thread.prompt_parts
            ]
            thread.offered_tools = thread.offered_tools and list(map(self._tool, thread.offered_tools))
            for tool in thread.tool_calls():
                tool.name, tool.path = self._tool(tool.name), tool.path and self.path(tool.path)
        for crossing in run.crossings:
            if (answer := crossing.answer) and answer.shape:
                answer.shape = sorted((_KEY_OF_JSON.sub(self._key, at), kind) for at, kind in answer.shape)

    def _hash(self, data: bytes) -> bytes:
        keyed = self._keyed.copy()
        keyed.update(data)
        return keyed.digest()

    def _keyed_print(self, print_: int) -> int:
        if key_tag(print_):
            return print_
        return _MARK | self._tag << KEY_SHIFT | int.from_bytes(self._hash(b"print %d" % print_))

    def _checksums(self, text: str) -> str:
        """Rehash with the secret key each short hash, such as `[abc123]`, in a name or path.

        Such a hash stands where a credential or other secret was removed from the text.
        """
        if "[" not in text:
            return text
        return _CHECKSUM.sub(lambda found: f"[{self._hash(found[0].encode()).hex()}]", text)

    def _id(self, name: str) -> str:
        return (
            name
            if ANONYMOUS.match(name)
            else f"anon-{self._tag:03x}-{self._hash(f'id {name}'.encode()).hex()}"
        )

    def _path(self, path: str) -> str:
        """Hash a path segment by segment, if anonymous, so that relative and absolute paths still match."""
        return _STEP.sub(lambda step: self._word(step[0]), path) if self._anonymous else path

    def _tool(self, name: str) -> str:
        """Hash the folders of any absolute path in a tool's or model's name.

        Some frameworks name a server's tools after its start command.
        """
        return _FOLDERS.sub(lambda folders: self.path(folders[0]), name)

    def _key(self, key: re.Match[str]) -> str:
        """Return the hashed form of a matched key in the outline of a JSON answer.

        The list marker `[]`, `reason` and the names of status keys are returned unchanged.
        """
        return key[0] if key[0] in ("[]", "reason", *STATUS_KEYS) else self._word(key[0])

    def _word(self, word: str) -> str:
        """Return `anon-` and the word's keyed hash.

        An already hashed word is kept, as is a path segment that reveals nothing, such as `..`, `~` or `C:`.
        """
        return (
            word if _PLAIN_STEP.fullmatch(word) else f"anon-{self._hash(f'word {word}'.encode()).hex()[:10]}"
        )


def _prints_of_tool_names(thread: Thread) -> set[int]:
    """Return the fingerprints of the thread's tool names. They need no key: the pack holds the names."""
    names = [part.name for part in thread.prompt_parts if part.kind == "tool"] + (thread.offered_tools or [])
    return set(map(fingerprint, names)) if thread.standing else set()
