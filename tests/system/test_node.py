"""The collectors on this machine's own kernel: known loads, phases, and sources that hang."""
import os
import re
import threading
from pathlib import Path

import h5py
import pytest
from harness import mpirun, need, profile, program, run
from pytest import approx
from sysroot import CPUS, Job, extremes, failures, meminfo, net_dev, play

MIB = 2**20


def load(*steps, ranks=1):
    return [*mpirun("mpich", ranks), program("node_load.c", "mpich"), *steps]


def ends(report, rank=0):
    """When each of a rank's steps ended, by its own clock."""
    lines = [line.split() for line in report.result.stdout.splitlines()]
    return [float(seconds) for who, _, seconds in lines if int(who) == rank]


def unshared(*options):
    need("unshare")
    command = ["unshare", "--map-root-user", *options]
    if run(*command, "true", status=None).returncode != 0:
        pytest.skip("this user may not create namespaces")
    return command


def configuration(folder, text):
    (folder / "collectors.json").write_text(text)
    return ["-c", "collectors.json", "--counters", "none"]


def test_bytes_sent_over_loopback(tmp_path):
    need("ip")
    # A network of its own keeps other programs' traffic out.
    alone = [*unshared("--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    report = profile(
        tmp_path, *load("sleep", 0.3, "send", 200), wrapper=alone,
        options=configuration(tmp_path, '{"netstat": {"include_devices": ["lo"]}}'))
    for name in ("net_bytes_in", "net_bytes_out"):
        assert report.metric(name)["job"] == approx(200 * MIB, rel=0.05)
    assert report.metric("net_pkts_out")["job"] == approx(200 * 32, rel=0.05)


def test_bytes_written(tmp_path):
    def written():
        disks = [disk for disk in Path("/sys/block").iterdir() if (disk / "device").exists()]
        return 512 * sum(int((disk / "stat").read_text().split()[6]) for disk in disks)

    command, before = load("sleep", 0.3, "write", 64, "read", 16), written()
    report = profile(tmp_path, *command, options=configuration(tmp_path, '{"iostat": {}}'))
    by_all_programs = written() - before
    assert report.values("write_bytes", "rank") == approx({0: 64 * MIB}, rel=0.05)
    assert report.values("read_bytes", "rank") == approx({0: 16 * MIB}, rel=0.05)
    if os.major(tmp_path.stat().st_dev) == 0:
        pytest.skip("the temporary folder is not directly on a disk")
    assert report.values("storage_write_bytes", "rank") == approx({0: 64 * MIB}, rel=0.05)
    assert 64 * MIB <= 512 * report.metric("io_writes_sectors")["job"] <= by_all_programs


def test_memory_allocated(tmp_path):
    """The node's figure may be off by as much as other programs were seen to add or free."""
    command = load("sleep", 0.3, "allocate", 1024, "sleep", 0.5, "free", 0)
    in_use, done = [], threading.Event()

    def watch():
        while not done.wait(0.01):
            held = re.findall(r"^(?:AnonPages|Shmem|SUnreclaim): *(\d+)",
                              Path("/proc/meminfo").read_text(), flags=re.M)
            in_use.append(1024 * sum(map(int, held)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        report = profile(tmp_path, *command, options=["--counters", "none"])
    finally:
        done.set()
        watcher.join()
    amount = 1024 * MIB
    least, most = extremes(report, "rss", "rank")[0]
    assert most - least == approx(amount, rel=0.05)
    least, most = extremes(report, "mem_used", "node")[0]
    others = abs(max(in_use) - min(in_use) - amount)
    assert 1024 * (most - least) == approx(amount, abs=0.05 * amount + others)


def between(timeline, start, end):
    """The points that lie wholly between two times."""
    step = timeline["step_s"]
    points = [point for i, point in enumerate(timeline["points"])
              if start <= i * step and (i + 1) * step <= end]
    assert points
    return points


def rank_timeline(report, name, rank):
    with h5py.File(report.path) as file:
        metric = list(file["metrics"]["name"]).index(name.encode())
        (row,) = [row for row in file["timelines/rank"]
                  if (row["metric"], row["id"]) == (metric, rank)]
    return {"step_s": row["step_s"], "points": list(row["points"])}


def test_phases_show_at_the_right_time(tmp_path):
    steps = ("sleep", 1, "allocate", 200, "spin", 1, "free", 0, "wait", 1)
    report = profile(tmp_path, *load(*steps, ranks=2), options=["--counters", "none"])
    times = list(zip(ends(report, 0), ends(report, 1)))
    slept, allocated, spun, freed, waited = times
    slack = 0.25  # a sample every 0.1 s, which may come late

    rss = report.metric("rss")["timeline"]
    idle = max(between(rss, 0, min(slept) - slack))
    for point in between(rss, max(allocated) + slack, min(spun) - slack):
        assert point - idle == approx(400 * MIB, rel=0.05)
    assert max(between(rss, max(freed) + slack, min(waited) - slack)) < idle + 20 * MIB

    for rank, share in enumerate((0, 100)):
        timeline = rank_timeline(report, "mpi_share", rank)
        assert max(between(timeline, 0, min(spun) - slack)) < 5
        waiting = between(timeline, max(freed) + slack, min(waited) - slack)
        assert sum(waiting) / len(waiting) == approx(share, abs=10)
        held = between(rank_timeline(report, "rss", rank), allocated[rank] + slack,
                       spun[rank] - slack)
        assert 200 * MIB < min(held) <= max(held) < 200 * MIB + idle

    # Other programs may keep the processor busy all the time, but never less than the job does.
    busy = between(report.metric("cpu_used")["timeline"], max(allocated) + slack, min(spun) - slack)
    assert sum(busy) / len(busy) > 0.4 * 100 * min(2, len(CPUS)) / len(CPUS)


def test_merged_timelines_keep_totals_and_peaks(tmp_path):
    def state(sent, free):
        return {"proc/net/dev": net_dev({"eth0": [sent] * 4}),
                "proc/meminfo": meminfo(MemTotal=9000, MemFree=free, Cached=0)}

    states = [state(n * n * 1000, 1000 if n == 3 else 8000) for n in range(40)]
    report = play(tmp_path, *states, config={"netstat": {}, "memstat": {}}, watch=states[0])
    sent, runtime = report.metric("net_bytes_out"), report["job"]["runtime_s"]
    step, points = sent["timeline"]["step_s"], sent["timeline"]["points"]
    assert sent["job"] == 39 * 39 * 1000
    assert len(points) <= 100
    assert sum((point or 0) * min(step, runtime - i * step)
               for i, point in enumerate(points)) == approx(sent["job"], rel=0.01)
    assert max(filter(None, report.metric("mem_used")["timeline"]["points"])) == 8000


def loads(value):
    return {"proc/loadavg": f"{value}.00 1.00 1.00 1/1 1\n"}


def test_a_source_that_hangs_during_the_job(tmp_path):
    job = Job(tmp_path, loads(1) | {"proc/net/dev": net_dev({"eth0": [0] * 4})},
              config={"loadavg": {}, "netstat": {}}, watch=["proc/loadavg", "proc/net/dev"])
    job.settle()
    job.change({"proc/net/dev": net_dev({"eth0": [700] * 4})})
    os.mkfifo(tmp_path / "pipe")  # opening it waits for a writer
    (tmp_path / "pipe").rename(job.root / "proc/net/dev")
    job.change(loads(2))
    job.change(loads(9))
    report = job.end()
    assert report["job"]["status"] == "complete"
    assert extremes(report, "load_one", "node") == {0: (1, 9)}
    assert set(failures(report)) >= {"netstat"}


# Mounts a FUSE file system that nobody serves, and keeps it so while the command runs.
DEAD_MOUNT = """
import ctypes, os, subprocess, sys
fd = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fd},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"dead", sys.argv[1].encode(), b"fuse", 0, options) == 0
sys.exit(subprocess.call(sys.argv[2:]))
"""


def test_a_dead_mount(tmp_path):
    dead = tmp_path / "dead"
    dead.mkdir()
    wrapper = [*unshared("--mount"), "python3", "-c", DEAD_MOUNT, dead]
    if run(*wrapper, "true", status=None).returncode != 0:
        pytest.skip("this user may not mount a FUSE file system")
    report = play(tmp_path, loads(1) | {"proc/self/mounts": "/dev/sdz /../dead ext4 rw 0 0\n"},
                  loads(5), config={"loadavg": {}, "diskstat": {}}, watch=["proc/loadavg"],
                  wrapper=wrapper)
    assert report["job"]["status"] == "complete"
    assert extremes(report, "load_one", "node") == {0: (1, 5)}
    assert failures(report)["diskstat"]
