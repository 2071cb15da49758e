"""The two outputs of a pull: a folder of trace files, or a pack."""

import io
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct

from auditor.errors import InputError
from auditor.files.input_file import InputFile
from auditor.files.output import write_file
from auditor.files.paths import PULL_STATE_FOLDER
from auditor.model import Gap, Gaps
from auditor.model.compressed import compress
from auditor.packing import Pack, pack_collected
from auditor.probes import Probes
from auditor.probes.needs import needs_of
from auditor.pulling.plan import Plan
from auditor.readers.batches import Grouping
from auditor.readers.collect import Collected
from auditor.readers.crashes import contained
from auditor.readers.format import Context, Part
from auditor.readers.pack.key import pack_key
from auditor.readers.pack.seal import version_in
from auditor.readers.pull_manifest import Manifest, is_manifest, report_gaps
from auditor.readers.recognise import recognise
from auditor.saved import head_of
from auditor.system.model import System
from auditor.workers import Workers


def _page_name(number: int) -> str:
    return f"traces-{number:05}.jsonl"


class FolderOutput:
    """Writes pulled traces to files in a folder.

    The pull's state stays there too, so that the same command later adds the traces that are new.
    """

    fingerprint = ""

    def __init__(self, path: Path) -> None:
        self.path, self.plan_path = path, path / PULL_STATE_FOLDER / "plan.sqlite"
        self._manifest = path / "pull.json"
        self._existed = path.exists()
        if self._existed and not path.is_dir():
            raise InputError(f"{path}: it is a file. Give a folder, or a name that ends in .parquet.")
        taken = (
            [self._manifest] if self._manifest.exists() and not is_manifest(head_of(self._manifest)) else []
        )
        if not self.plan_path.exists():
            taken += sorted(path.glob("traces-[0-9]*.jsonl"))
        if taken:
            raise InputError(f"{taken[0]}: the pull would overwrite it. Choose another --output.")

    def check_pages(self, plan: Plan) -> None:
        """Mark the traces of deleted output files as not yet fetched in `plan`, the pull's database."""
        for number in [number for number, _ in plan.pages() if not (self.path / _page_name(number)).exists()]:
            plan.forget_page(number)

    def add_page(self, number: int, data: bytes) -> bytes:
        write_file(self.path / _page_name(number), data)
        return b""

    def show(self, manifest: Manifest) -> None:
        write_file(self._manifest, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def finish(self, plan: Plan, manifest: Manifest) -> Pack | None:
        return None

    def discard(self) -> None:
        self._manifest.unlink(missing_ok=True)
        if not self._existed:
            self.path.rmdir()


class _Digest(Struct, array_like=True):
    """One batch of fetched traces as the readers parsed it, with no text.

    It holds the format's name, fragments of runs, and the gaps that reading found.
    """

    format: str
    parts: list[Part]
    gaps: list[Gap]


class PackOutput:
    """Writes pulled traces to a pack, without ever putting their text on disk.

    Each fetched batch is parsed in memory. Runs are assembled at the end, since one may span several batches.
    """

    def __init__(self, path: Path, system: System, *, anonymous: bool) -> None:
        self.path, self.plan_path = path, path.parent / PULL_STATE_FOLDER / f"{path.name}.sqlite"
        self._system, self._anonymous = system, anonymous
        if path.exists() and not (path.is_file() and version_in(head_of(path))):
            raise InputError(f"{path}: it is not a pack, and would be overwritten. Choose another --output.")
        pack_key()  # check the key now, and not after all the fetching
        # Parsed pages depend on the release and on what the description looks for in the text.
        self.fingerprint = f"{version('boundary-audit')} {sorted(needs_of(system).items())}"

    def check_pages(self, plan: Plan) -> None:
        """Do nothing. A folder output looks for deleted files here, but a pack's data is in `plan`."""

    def add_page(self, number: int, data: bytes) -> bytes:
        """Parse the fetched batch `number`, given as JSON Lines, and return it as msgpack with no text.

        The caller keeps that in the pull's database until the pack is written.
        """
        context = Context(Probes(self._system), self._system.traces, Gaps(), self._system)
        file, parts = InputFile(_page_name(number), context.gaps, lambda: io.BytesIO(data)), []
        known = recognise(file, context.gaps)
        assert known
        with contained(context.gaps, file.name, "the page"):
            parts = [Part(part.keys, compress(part.payload)) for part in known.read(file, context)]
        context.probes.report_doubts(context.gaps, file.name)
        return msgspec.msgpack.encode(_Digest(known.name, parts, list(context.gaps)))

    def show(self, manifest: Manifest) -> None:
        """Do nothing. A folder output writes its progress here, but a pack is written only at the end."""

    def finish(self, plan: Plan, manifest: Manifest) -> Pack | None:
        grouping, gaps, formats = Grouping(), Gaps(), []
        report_gaps(manifest, "pull.json", gaps)
        for number, saved in plan.pages():
            digest = msgspec.msgpack.decode(saved, type=_Digest)
            grouping.add(digest.format, _page_name(number), digest.parts)
            gaps.extend(digest.gaps)
            formats.append(digest.format)
        collected = Collected(list(grouping.batches()), gaps, len(formats), sorted(set(formats)))
        with Workers(1) as workers:
            pack = pack_collected(collected, self.path, self._system, workers, anonymous=self._anonymous)
        if manifest.is_complete:
            plan.delete()
        return pack

    def discard(self) -> None:
        """Do nothing. This is called if a pull fetched no trace, and then there is no pack to remove."""


Output = FolderOutput | PackOutput
