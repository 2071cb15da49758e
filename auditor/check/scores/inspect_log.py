"""Read scores from an Inspect log, as `.eval` or `.json` (inspect.aisi.org.uk/eval-logs.html)."""

import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct

from auditor.check.scores.messages import first_user_text
from auditor.check.scores.row import BadScoresError, ScoreRow, Sheet, other_metrics, score_of

_ZSTANDARD = 93  # Inspect's compression method, which `zipfile` reads only from Python 3.14
_CHUNKED = re.compile(r"samples/.*_epoch_\d+/(.+)")
_ENTRY_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


class _Score(Struct):
    value: Any = None


class _Sample(Struct):
    id: int | str
    epoch: int = 1
    input: str | list[Any] = ""
    scores: dict[str, _Score] | None = None


def is_log(document: object) -> bool:
    return isinstance(document, dict) and isinstance(document.get("eval"), dict) and "status" in document


def from_json(document: Any) -> Sheet:
    try:
        return _sheet(msgspec.convert(document.get("samples") or [], list[_Sample]))
    except msgspec.ValidationError as error:
        raise BadScoresError(f"its samples are not those of an Inspect log ({error}).") from error


def from_archive(path: Path) -> Sheet:
    import json  # Inspect writes NaN for a sample that was not scored, which msgspec refuses

    import zstandard

    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            # A sample that was retried is in the archive twice, and the later entry wins.
            entries = {entry.filename: entry for entry in archive.infolist()}
            if entries.keys().isdisjoint(["header.json", "_journal/start.json"]):
                raise BadScoresError("this archive is not an Inspect log. Save a spreadsheet as CSV.")
            return _sheet(
                [
                    msgspec.convert(json.loads(_read(archive, file, entry)), _Sample)
                    for name, entry in entries.items()
                    if _is_sample(name)
                ]
            )
    except (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error, ValueError, RuntimeError) as e:
        raise BadScoresError(f"a damaged Inspect log ({e}). Copy it again, or rerun the eval.") from e


def _is_sample(name: str) -> bool:
    """Whether the entry `name` of an Inspect `.eval` archive holds the scores of a sample (an eval case).

    Where Inspect split a sample into a folder of files, that is the folder's `sample.json`.
    """
    chunk = _CHUNKED.fullmatch(name)
    return chunk[1] == "sample.json" if chunk else name.startswith("samples/") and name.endswith(".json")


def _read(archive: zipfile.ZipFile, file: IO[bytes], entry: zipfile.ZipInfo) -> bytes:
    import zstandard

    if entry.compress_type != _ZSTANDARD:
        return archive.read(entry)
    file.seek(entry.header_offset)
    file.seek(sum(_ENTRY_HEADER.unpack(file.read(_ENTRY_HEADER.size))), 1)
    packed = file.read(entry.compress_size)
    data = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read()
    if zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile("a sample fails its checksum")
    return data


def _sheet(samples: list[_Sample]) -> Sheet:
    if not samples:
        raise BadScoresError("this Inspect log holds no samples. Run the eval without `--no-log-samples`.")
    samples.sort(key=lambda sample: (str(sample.id), sample.epoch))
    values = [_values(sample) for sample in samples]
    scorers = list(dict.fromkeys(scorer for by_scorer in values for scorer in by_scorer))
    scorer = next(iter(scorers), "")
    rows = []
    for sample, by_scorer in zip(samples, values, strict=True):
        place = f"sample {sample.id}"
        prompt = sample.input if isinstance(sample.input, str) else first_user_text(sample.input)
        score = score_of(by_scorer.get(scorer), place)
        # A grade says what passed even where some samples got partial credit; a number does not.
        passed = by_scorer[scorer] == "C" if by_scorer.get(scorer) in ("C", "P", "I", "N") else None
        rows.append(
            ScoreRow(place, score, passed, names=(str(sample.id),), prompts=(prompt,) if prompt else ())
        )
    several = f"it has {len(scorers)} scores for each sample, and the score is the first, {scorer}."
    return Sheet(rows, scorer, [several] if len(scorers) > 1 else [], other_metrics(rows, values, scorer))


def _values(sample: _Sample) -> dict[str, object]:
    """Return the scores of an Inspect sample (an eval case) by scorer name.

    A scorer that gives several named values gets a key `scorer/name` for each.
    """
    values: dict[str, object] = {}
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            values |= {f"{scorer}/{key}": value for key, value in score.value.items()}
        else:
            values[scorer] = score.value
    return values
