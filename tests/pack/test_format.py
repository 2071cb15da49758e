"""The pack as a released file format, and the command that writes it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
from click.testing import CliRunner
from msgspec import inspect

import auditor
from auditor.cli import main
from auditor.dashboard.opening import open_inputs
from auditor.errors import InputError
from auditor.model import Run
from auditor.readers.pack import table
from auditor.readers.pack.columns import leaves
from benchmarks.read_runs import read_runs
from tests.pack.support import EVERY_FORMAT, packed, rewritten
from tests.pack.test_no_text import filled
from tests.readers.samples import FIXTURES

LOGS = FIXTURES / "logs" / "claude-code"
VERSION_1 = FIXTURES / "packs" / "v1.parquet"


def invoke(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments])


def test_version_1_opens_and_gives_its_totals():
    audit = auditor.audit(VERSION_1, jobs=1)
    totals = audit.totals
    assert (totals.runs, totals.model_calls, totals.input_tokens, totals.output_tokens) == (
        11,
        55,
        110470,
        3945,
    )
    assert sum(each.crossings for each in audit.boundaries) == 16


def test_no_column_of_version_1_is_renamed_or_retyped():
    """It would be ignored in silence, and its field would take the default."""
    stored = dict(leaves(pa.struct(pa.parquet.read_schema(VERSION_1))))
    assert stored.items() - dict(leaves(pa.struct(table._SCHEMA))).items() == set()


def test_every_field_comes_back_whether_it_is_set_or_not():
    full, bare = filled(inspect.type_info(Run)), read_runs([LOGS])[0][0]
    for runs in ([full], [bare], [bare, full, bare]):
        writer = table.Writer()
        writer.add(table.to_batch(runs))
        (rows,) = table.split(writer.finish("{}"))[1]
        assert table.runs_in(rows) == runs


def test_columns_go_by_name_and_a_missing_one_takes_its_default(tmp_path):
    pack = packed(LOGS, tmp_path / "p")
    (before,), _ = read_runs([pack])

    def changed(rows):
        kept = ["format", *reversed([n for n in rows.column_names[1:] if n not in ("stack", "stated")])]
        return rows.select(kept).append_column("later", pa.array([1]))

    (after,), _ = read_runs([rewritten(pack, changed)])
    assert (before.stack, after.stack, after.stated, after.threads) == (
        "claude-code",
        None,
        [],
        before.threads,
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.drop_columns("threads"),
        lambda rows: rows.drop_columns("wall_s").append_column("wall_s", pa.array(["long"])),
        lambda rows: rows.drop_columns("ending").append_column("ending", pa.array(["a later word"])),
    ],
)
def test_columns_that_do_not_fit_are_refused(tmp_path, change):
    with pytest.raises(InputError, match="not as this program writes one"):
        read_runs([rewritten(packed(LOGS, tmp_path / "p"), change)])


def test_a_pack_that_is_cut_or_changed_anywhere_is_refused(tmp_path):
    pack = packed(LOGS, tmp_path / "p")
    data = pack.read_bytes()
    for at in [*range(0, 64, 7), *range(64, len(data), 397), len(data) - 6, len(data) - 1]:
        cut = [data[:at]] if at >= 64 else []
        for spoilt in [*cut, data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]]:
            pack.write_bytes(spoilt)
            with pytest.raises(InputError, match=r"the pack is (cut short or )?damaged"):
                read_runs([pack])


def test_a_newer_pack_is_refused_with_the_remedy(tmp_path):
    pack = packed(LOGS, tmp_path / "p")
    pack.write_bytes(pack.read_bytes().replace(b"boundary-audit-pack/1", b"boundary-audit-pack/2"))
    result = invoke("audit", pack, LOGS)
    assert (result.exit_code, "version 2" in result.stderr, "Upgrade" in result.stderr) == (2, True, True)


def test_the_same_input_gives_the_same_bytes(tmp_path):
    one = packed(EVERY_FORMAT, tmp_path / "one").read_bytes()
    assert packed(EVERY_FORMAT[::-1], tmp_path / "two", jobs=2).read_bytes() == one


@pytest.mark.parametrize("flags", [[], ["--anonymous"]])
def test_the_command_says_what_the_file_holds(tmp_path, flags):
    result = invoke("pack", LOGS, "-o", tmp_path / "runs.parquet", *flags)
    said = " ".join(result.stdout.split())
    assert result.exit_code == 0
    assert "names of agents: Explore" in said and "claude-sonnet-4-5" in said and "holds no prompt" in said
    assert ("stand-ins" in said) == bool(flags)


def test_the_statement_has_the_provider_the_tier_and_the_text_of_each_note(tmp_path):
    (tmp_path / "calls.csv").write_text(
        "run,agent,model,provider,price_tier,input_tokens,output_tokens,acme_heading_tokens\n"
        "r,a,gpt-4.1,acme-gateway,acmetier,1000,10,5\n"
    )
    said = invoke("pack", tmp_path / "calls.csv", "--anonymous", "-o", tmp_path / "p.parquet").output
    assert all(name in said for name in ("acme-gateway", "acmetier", "acme_heading_tokens"))


def test_nothing_is_written_without_runs_or_over_an_input(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a trace.")
    assert invoke("pack", tmp_path, "-o", tmp_path / "p").exit_code == 3
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    pack = packed(LOGS, tmp_path / "p")
    assert invoke("pack", tmp_path, "-o", pack).exit_code == 2
    with pytest.raises(InputError, match="overwrite an input"):
        auditor.pack(pack, pack)


def test_other_commands_take_a_pack(tmp_path):
    pack = packed(LOGS, tmp_path / "p")
    assert invoke("init", pack).stdout == invoke("init", LOGS).stdout
    assert invoke("audit", LOGS, "-o", tmp_path / "base.json").exit_code == 0
    result = invoke("check", pack, "--baseline", tmp_path / "base.json", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["pairing"]["sentence"][:6]) == (0, "Paired")


def test_the_app_opens_an_uploaded_pack_and_an_uploaded_zip(tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "logs", "zip", LOGS))
    for path in (packed(LOGS, tmp_path / "runs.parquet"), archive):
        upload = SimpleNamespace(name=path.name, getvalue=path.read_bytes)
        assert open_inputs([upload], []).audit().totals == auditor.audit(LOGS).totals
