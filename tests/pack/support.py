import json

import pyarrow.parquet as pq

import auditor
from auditor.readers.pack import seal
from tests.readers.samples import FIXTURES

EVERY_FORMAT = [FIXTURES / name for name in ("logs", "spans", "own")]


def packed(traces, path, system=None, **options):
    auditor.pack(traces, path, system, **{"jobs": 1} | options)
    return path


def audited(traces, system=None):
    """As JSON, less the folder's name, the fingerprints of prompts, which a pack keys, and their order."""
    audit = json.loads(auditor.render(auditor.audit(traces, system, jobs=1), "json"))
    for run in audit["runs"]:
        run["prompt"] = bool(run.get("prompt"))
    return audit | {"name": None, "runs": sorted(audit["runs"], key=json.dumps)}


def all_that_is_in(path):
    return repr(pq.read_table(path).to_pylist()) + repr(pq.read_metadata(path).metadata)


def rewritten(path, change):
    """As another release might have written it."""
    table, said = change(pq.ParquetFile(path).read()), pq.read_metadata(path).metadata
    with pq.ParquetWriter(path, table.schema, compression="none", store_schema=False) as writer:
        writer.write_table(table)
        about = said[seal.ABOUT_KEY.encode()]
        writer.add_key_value_metadata({seal.ABOUT_KEY: about, seal.CHECKSUM_KEY: seal.BLANK_CHECKSUM})
    path.write_bytes(seal.sealed(path.read_bytes()))
    return path
