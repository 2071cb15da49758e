"""Write runs as the rows of a Parquet file, and read them back one row group at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from msgspec import Struct

from auditor.model import Run
from auditor.readers.pack.columns import MisfitError, column_of, leaves
from auditor.readers.pack.seal import (
    ABOUT_KEY,
    BLANK_CHECKSUM,
    CHECKSUM_KEY,
    FORMAT_COLUMN,
    FORMAT_NAME,
    sealed,
)

ERRORS = (MisfitError, pa.ArrowException, OSError)
GROUP_BYTES = 3 * 1024 * 1024  # a row group's size in memory: about 12,000 requests, one worker's task

_RUNS = column_of(Run)
_SCHEMA = pa.schema([pa.field(FORMAT_COLUMN, pa.string(), False), *_RUNS.type])
_LEAVES = dict(leaves(_RUNS.type))
# These columns mostly increase from one value to the next, so delta encoding suits them.
_RISING = ("calls.list.element.input_tokens", "calls.list.element.cache_read_tokens", ".line")


class Rows(Struct, array_like=True):
    """The bytes of one Parquet row group, with the footer that says how to read it."""

    start_byte: int
    data: bytes
    footer: bytes
    number: int


def to_batch(runs: list[Run]) -> bytes:
    """Serialise runs as an Arrow record batch, which is how a worker returns them."""
    arrays = [pa.array([FORMAT_NAME] * len(runs), pa.string()), *_RUNS.to_arrow(runs).flatten()]
    return bytes(pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA).serialize())


class Writer:
    """Builds a pack in memory from the record batches that `to_batch` makes."""

    def __init__(self) -> None:
        encodings = {path: found for path, kind in _LEAVES.items() if (found := _encoding(path, kind))}
        self._sink, self._waiting = pa.BufferOutputStream(), list[pa.RecordBatch]()
        self._writer = pq.ParquetWriter(
            self._sink,
            _SCHEMA,
            compression={FORMAT_COLUMN: "none", **dict.fromkeys(_LEAVES, "zstd")},
            compression_level=dict.fromkeys(_LEAVES, 9),
            use_dictionary=[FORMAT_COLUMN, *(path for path in _LEAVES if path not in encodings)],
            column_encoding=encodings,
            write_statistics=False,
            store_schema=False,
        )

    def add(self, batch: bytes) -> None:
        self._waiting.append(pa.ipc.read_record_batch(batch, _SCHEMA))
        if sum(waiting.nbytes for waiting in self._waiting) >= GROUP_BYTES:
            self._flush()

    def finish(self, about: str) -> bytes:
        """Return the finished pack's bytes, with the JSON text `about` and the checksum in its footer."""
        self._flush()
        self._writer.add_key_value_metadata({ABOUT_KEY: about, CHECKSUM_KEY: BLANK_CHECKSUM})
        self._writer.close()
        return sealed(self._sink.getvalue().to_pybytes())

    def _flush(self) -> None:
        table, self._waiting = pa.Table.from_batches(self._waiting, _SCHEMA), []
        if table.num_rows:
            self._writer.write_table(table.combine_chunks(), table.num_rows)


def _encoding(path: str, kind: pa.DataType) -> str | None:
    """Return the Parquet encoding for the column at `path`, or `None` to use a dictionary."""
    if pa.types.is_floating(kind) and path.endswith(("start_s", "end_s")):
        return "BYTE_STREAM_SPLIT"
    if path.endswith("_print"):
        return "PLAIN"
    return "DELTA_BINARY_PACKED" if path.endswith(_RISING) else None


def split(data: bytes) -> tuple[bytes, Iterable[Rows]]:
    """Return the pack's JSON metadata, and its row groups, each of which can be read on its own."""
    metadata = pq.read_metadata(pa.BufferReader(data))
    footer = data[-8 - metadata.serialized_size :]

    def groups() -> Iterator[Rows]:
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            columns = [group.column(at) for at in range(group.num_columns)]
            start = min(column.dictionary_page_offset or column.data_page_offset for column in columns)
            yield Rows(
                start, data[start : start + sum(c.total_compressed_size for c in columns)], footer, number
            )

    return (metadata.metadata or {}).get(ABOUT_KEY.encode(), b""), groups()


def runs_in(rows: Rows) -> list[Run]:
    # The other groups' bytes are never touched, so they take no memory.
    sparse = np.zeros(rows.start_byte + len(rows.data) + len(rows.footer), np.uint8)
    sparse[rows.start_byte :] = np.frombuffer(rows.data + rows.footer, np.uint8)
    source = pa.BufferReader(sparse)
    metadata = pq.read_metadata(source)
    paths = (metadata.schema.column(at).path for at in range(metadata.num_columns))
    texts = [path for path in paths if _LEAVES.get(path) == pa.string()]
    file = pq.ParquetFile(source, metadata=metadata, read_dictionary=texts)
    table = file.read_row_group(rows.number, use_threads=False)
    return [run for batch in table.to_batches() for run in _RUNS.from_arrow(batch.to_struct_array())]
