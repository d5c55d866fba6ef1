"""`jobprof export` as JSON and CSV, and where its output goes. The jobs are generated."""
import csv
import io
import json
import os
import resource
import stat

import numpy as np
import pytest

from harness import JOBPROF, Report, run
from journals import Job, waves

FORMATS = ("json", "csv", "html")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    job = Job(nodes=2, ranks_per_node=4)
    job.call("MPI_Send", count=job.ranks["rank"] + 1, size=100, seconds=job.ranks["rank"] / 3)
    job.gpus, job.shape = [20, 60], waves
    job.refused["PWR_DRAM_ENERGY"] = "no DRAM domain"
    job.failures["lustrestat"] = "no Lustre here"
    path = tmp_path_factory.mktemp("export") / "job.h5"
    job.write(path)
    run(JOBPROF, "merge", path)
    return path


def csv_rows(path):
    return list(csv.DictReader(io.StringIO(run(JOBPROF, "export", "-f", "csv", path).stdout)))


def test_json_holds_the_job(path):
    report = Report(path)
    assert report["job"].items() >= {
        "status": "complete", "ending": None, "command": "./solver -n 4096", "ranks": 8, "nodes": 2,
        "runtime_s": 160, "missing_ranks": [], "user": "u01", "start_time": 1.8e9}.items()
    useful = 160 - 3.2 - np.arange(8) / 3
    assert report["job"]["efficiency"] == pytest.approx({
        "parallel": useful.mean() / 160, "load_balance": useful.mean() / useful.max(),
        "communication": useful.max() / 160})
    assert [node["host"] for node in report["nodes"]] == ["n0000", "n0001"]
    assert report["ranks"][5].items() >= {
        "rank": 5, "host": "n0001", "hwthreads": [1], "state": "finalized", "bound": True,
        "max_rss_bytes": 200 << 20, "current_call": None}.items()
    assert report["ranks"][5]["calls"]["MPI_Send"] == {"count": 6, "bytes": 600, "time_s": 5 / 3}
    send, = (f for f in report["functions"] if f["name"] == "MPI_Send")
    assert (send["count"], send["max_rank"]) == (36, 7)
    assert send["sizes"] == [{"min_bytes": 64, "count": 36}]


def test_json_holds_the_metrics(path):
    report = Report(path)
    power = report.metric("cpu_power")
    assert power["job"] == pytest.approx(4 * 150)
    assert report.values("cpu_power", "socket", host="n0001") == pytest.approx({0: 150, 1: 150})
    assert power["timeline"]["step_s"] == 1.6
    assert power["timeline"]["points"] == pytest.approx(600 * waves(np.arange(100) / 100), 1e-3)
    assert report.values("nv_util", "device", host="n0000") == pytest.approx({"0": 20, "1": 60})
    share = next(v for v in report.metric("mpi_share")["values"] if v["scope"] == "rank")
    assert (share["min"], share["value"], share["max"]) == pytest.approx((1.4, 2, 2.6))


def test_what_was_not_measured_is_absent_with_its_reason(path):
    report = Report(path)
    metric = report.metric("mem_power")
    assert (metric["job"], metric["values"]) == (None, [])
    assert "no DRAM domain" in metric["unavailable"]
    assert {s["name"]: s["unavailable"] for s in report["sources"]} == {
        "lustrestat": "no Lustre here"}
    row, = (row for row in csv_rows(path) if row["metric"] == "mem_power")
    assert (row["value"], row["note"]) == ("", metric["unavailable"])


def test_json_of_a_partial_job(tmp_path):
    job = Job(nodes=4, ranks_per_node=2)
    job.kill({0: "MPI_Recv"}, seconds=30)
    job.missing_nodes = {1, 3}
    job.write(tmp_path / "job.h5")
    report = Report(tmp_path / "job.h5")
    assert (report["job"]["status"], report["job"]["missing_ranks"]) == ("partial", [2, 3, 6, 7])
    assert [(r["rank"], r["current_call"], r["current_call_s"]) for r in report["ranks"]] == [
        (0, "MPI_Recv", 30), (1, None, None), (4, None, None), (5, None, None)]


def test_rows_find_their_rank_in_a_job_too_large_to_sort_in_memory(tmp_path):
    job = Job(nodes=10, ranks_per_node=128)
    job.ranks["rank"] = np.arange(1280).reshape(128, 10).T.ravel()  # dealt out like cards
    job.calls = {}
    job.call("MPI_Send", count=job.ranks["rank"] + 1, size=8)
    job.ranks["max_rss_bytes"] = 1000 + job.ranks["rank"]
    job.write(tmp_path / "job.h5")
    run(JOBPROF, "merge", tmp_path / "job.h5")
    report = Report(tmp_path / "job.h5")
    assert [(r["host"], r["calls"]["MPI_Send"]["count"]) for r in report["ranks"]] == [
        (f"n{rank % 10:04}", rank + 1) for rank in range(1280)]
    assert report.values("rss", "rank") == pytest.approx({r: 1000 + r for r in range(1280)})

    failed = run(JOBPROF, "export", "-o", tmp_path / "job.json", tmp_path / "job.h5", status=1,
                 env={"TMPDIR": tmp_path / "gone"})
    assert str(tmp_path / "gone") in failed.stderr
    assert os.listdir(tmp_path) == ["job.h5"]


def test_csv_has_the_numbers_of_json(path):
    report, rows = Report(path), csv_rows(path)
    found = {(r["group"], r["metric"], r["scope"], r["host"], r["id"]):
             float(r["value"]) if r["value"] else None for r in rows}
    assert len(found) == len(rows)
    assert all(None not in row and None not in row.values() for row in rows)
    expected = {("job", "runtime_s", "job", "", ""): 160, ("MPI_Send", "count", "job", "", ""): 36}
    for metric in report["metrics"]:
        key = metric["group"], metric["name"]
        expected[(*key, "job", "", "")] = metric["job"]
        expected |= {(*key, v["scope"], v["host"], str(v["id"])): v["value"]
                     for v in metric["values"]}
    for rank in report["ranks"]:
        place = "rank", rank["host"], str(rank["rank"])
        expected[("job", "mpi_s", *place)] = rank["mpi_s"]
        expected |= {(name, key, *place): value for name, call in rank["calls"].items()
                     for key, value in call.items()}
    assert found.items() >= expected.items()


@pytest.mark.parametrize("text, cell", [
    ("=1+1", "'=1+1"), ("+1", "'+1"), ("-bash", "'-bash"), ("@SUM(A1)", "'@SUM(A1)"),
    ("  =1", "  '=1"), ("a;=1", "a;'=1"), ('a;"=1', "a;\"'=1"), ("\t=1", "\\x09=1"),
    ("a\n=1", "a\\x0a=1"), ('a,"b" \\ --x=ü𝄞', 'a,"b" \\ --x=ü𝄞')])
def test_text_stays_text(tmp_path, text, cell):
    job = Job(ranks_per_node=2)
    job.text["command"] = job.hosts[0] = text
    job.write(tmp_path / "job.h5")
    report = Report(tmp_path / "job.h5")
    assert report["job"]["command"] == report["ranks"][0]["host"] == text
    rows = csv_rows(tmp_path / "job.h5")
    assert [row["note"] for row in rows if row["metric"] == "command"] == [cell]
    assert {row["host"] for row in rows} == {"", cell}


@pytest.mark.parametrize("format", FORMATS)
def test_the_ending_chooses_the_format(path, tmp_path, format):
    out = tmp_path / f"out.{format.upper()}"
    assert run(JOBPROF, "export", "-o", out, path, umask=0o027).stdout == ""
    assert out.read_text() == run(JOBPROF, "export", "--format", format, path).stdout
    assert stat.S_IMODE(out.stat().st_mode) == 0o640


@pytest.mark.parametrize("options, quoted", [
    (("--format", "xml"), "'xml'"), (("-o", "out.txt"), "'out.txt'"),
    (("--format", "clustercockpit"), "-o"), (("--peak-flops", "3000"), "'3000'"),
    (("--peak-flops", "200GB/s"), "'200GB/s'"), (("--peak-bandwidth", "0GB/s"), "'0GB/s'"),
    (("--peak-bandwidth", "1,5GB/s"), "'1,5GB/s'")])
def test_bad_usage(path, tmp_path, options, quoted):
    assert quoted in run(JOBPROF, "export", *options, path, cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("format", (*FORMATS, "clustercockpit"))
def test_a_failed_write_leaves_what_was_there(path, tmp_path, format):
    out = tmp_path / "out"
    if format in FORMATS:
        out.write_text("earlier")
    result = run(JOBPROF, "export", "--format", format, "-o", out, path, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert str(out) in result.stderr and "File too large" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"] * (format in FORMATS)


def test_a_full_standard_output_is_an_error(path):
    result = run("sh", "-c", '"$0" export "$1" >/dev/full', JOBPROF, path, status=1)
    assert "No space left" in result.stderr


def test_a_report_is_never_replaced(path):
    before = path.read_bytes()
    assert str(path) in run(JOBPROF, "export", "-f", "json", "-o", path, path, status=1).stderr
    assert path.read_bytes() == before


def test_links_and_pipes_are_written_through(path, tmp_path):
    (tmp_path / "target").touch(0o600)
    (tmp_path / "link.json").symlink_to("target")
    run(JOBPROF, "export", "-o", tmp_path / "link.json", path)
    assert json.loads((tmp_path / "target").read_text()) == Report(path)
    assert stat.S_IMODE((tmp_path / "target").stat().st_mode) == 0o600
    for name in ("-", "/dev/stdout"):
        assert json.loads(run(JOBPROF, "export", "-f", "json", "-o", name, path).stdout)["job"]
