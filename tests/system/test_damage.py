"""Torn journals give what is whole in them, and damaged reports one clear error."""
import json
import random
import struct

import h5py
import journals
import pytest
from harness import JOBPROF, Report, run


SWITCHES = journals.Job().totals["context_switches"] * journals.Job().runtime  # of each rank


def two_nodes(folder):
    parts = journals.Job(nodes=2, ranks_per_node=2).write(folder / "job.h5")
    return parts, sorted(parts.iterdir())[1]


def chunk_ends(journal):
    ends = [0]
    while ends[-1] < len(journal):
        ends.append(ends[-1] + 20 + sum(struct.unpack_from("<II", journal, ends[-1] + 8)))
    return ends[1:]


@pytest.mark.parametrize("damage", ["cut", "flipped bit"])
def test_a_torn_journal(damage, tmp_path):
    parts, path = two_nodes(tmp_path)
    whole = path.read_bytes()
    for broken, end in enumerate(chunk_ends(whole)):
        rest = b"" if damage == "cut" else bytes([whole[end - 5] ^ 4]) + whole[end - 4:]
        path.write_bytes(whole[: end - 5] + rest)
        report = Report(parts)
        job, ranks = report["job"], report["ranks"]
        assert job["status"] == "partial" and "damaged" in job["ending"]
        assert job["missing_ranks"] == ([] if broken > journals.RANKS else [2, 3])
        assert [bool(rank["calls"]) for rank in ranks].count(True) == (
            4 if broken > journals.CALLS else 2
        )
        assert report.values("ipc", "rank")[0] == pytest.approx(2)
        # A job-wide sum that lacks a node whose ranks are there would be wrong.
        faults = report.metric("context_switches")
        assert faults["job"] in (None, pytest.approx(SWITCHES * len(ranks)))
        assert (faults["job"] is None) == bool(faults["unavailable"])


def test_a_journal_that_cannot_be_read_is_not_removed(tmp_path):
    parts, path = two_nodes(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"JPRF\1\0", b"JPRF\x63\0"))
    run(JOBPROF, "merge", parts)
    assert path.exists()
    assert any("format version 99" in note["text"] for note in Report(tmp_path / "job.h5")["notes"])


@pytest.fixture
def report(tmp_path):
    run(JOBPROF, "merge", two_nodes(tmp_path)[0])
    return tmp_path / "job.h5"


def assert_one_error(path, *words):
    for command in (["report"], ["export", "--format", "json"], ["compare", path]):
        result = run(JOBPROF, *command, path, status=1)
        assert len(result.stderr.splitlines()) == 1
        assert all(str(word) in result.stderr for word in (path, *words)), result.stderr


@pytest.mark.parametrize("content", [b"", b"rank,time\n", None])
def test_what_is_no_report(content, report):
    report.write_bytes(report.read_bytes()[:5000] if content is None else content)
    assert_one_error(report, "no jobprof report")


def test_a_missing_file_an_empty_folder_and_someone_elses_hdf5(tmp_path):
    assert_one_error(tmp_path / "none.h5", "No such file")
    assert_one_error(tmp_path, "no journal")
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data"] = [1, 2]
    assert_one_error(tmp_path / "other.h5", "no jobprof report")


def test_a_later_format(report):
    with h5py.File(report, "r+") as file:
        file.attrs["format_version"] = 99
    assert_one_error(report, "format version 99")


@pytest.mark.parametrize(
    "table, column, value",
    [
        ("metrics", "min_node", 2),
        ("metrics", "name", b"\xff"),
        ("job", "ranks", -1),
        ("timelines/job", "metric", 9999),
        ("job", "step_s", float("nan")),
    ],
)
def test_impossible_values(table, column, value, report):
    with h5py.File(report, "r+") as file:
        rows = file[table][:]
        rows[column][0] = value
        file[table][:] = rows
    assert_one_error(report, "damaged", f"/{table}")


def test_a_flipped_bit_anywhere_gives_the_same_numbers_or_an_error(report):
    whole, expected = report.read_bytes(), dict(Report(report))
    generator = random.Random(1)
    refused = 0
    for at in generator.sample(range(len(whole)), 60):
        report.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1:])
        result = run(JOBPROF, "export", "--format", "json", report, status=None)
        assert result.returncode in (0, 1), at
        assert len(result.stderr.splitlines()) == result.returncode
        assert result.returncode or json.loads(result.stdout) == expected
        refused += result.returncode
    assert refused > 20
