"""The likwid source beside other users of the counters, and where it cannot count at all."""
import csv
import json
import os
import shlex
from pathlib import Path

import pytest

import simnode as sim
from harness import BUILD, JOBPROF, ROOT, Report, need, run
from simnode import COUNT_A_WHILE, assert_rates, job, once_counting, until, wrapper

LIKWID = json.loads((ROOT / "examples/collectors.json").read_text())["likwid"]
# For tests whose outcome would differ if they struck in the middle of a change of sets.
ONE_SET = {"eventsets": LIKWID["eventsets"][:1], "globalmetrics": []}
UNTIL_IDLE = until('[ -z "$(simhw busy)" ]')


class Node:
    """Runs a shell script on one simulated node, and reads what it leaves."""

    def __init__(self, folder):
        self.folder = folder

    def jobprof(self, name, cpus, command=COUNT_A_WHILE, **likwid_options):
        """The command line of a job under the example configuration."""
        (self.folder / f"{name}.json").write_text(json.dumps({"likwid": LIKWID | likwid_options}))
        return shlex.join(map(str, [JOBPROF, "run", "-o", f"{name}.h5", "-c", f"{name}.json", "-i",
                                    0.2, "--", *job(cpus, command)]))

    def run(self, *lines):
        """Returns the selectors that are programmed afterwards."""
        # The record of a killed run is System V memory, which is to vanish with the node.
        run(*wrapper(), "unshare", "--ipc", "sh", "-ec", "\n".join([*lines, "simhw busy >busy"]),
            cwd=self.folder)
        return (self.folder / "busy").read_text().splitlines()

    def report(self, name):
        return Report(self.folder / f"{name}.h5")


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def reason(report):
    return "".join(s["unavailable"] for s in report["sources"] if s["name"] == "likwid")


def assert_counted(report, cpus):
    assert_rates(report, "flops_dp", "hwthread", {c: sim.flops(c, "DOUBLE") / 1e9 for c in cpus})
    assert_rates(report, "mem_bw", "socket", {c // 4: sim.memory_bytes(c // 4) / 1e9 for c in cpus})


def assert_stood_back(report, why):
    assert why in reason(report)
    assert report["job"]["status"] == "complete"
    assert report.metric("mem_bw")["job"] is None and report.metric("mem_bw")["unavailable"]


@pytest.mark.parametrize("write, selector, name", [
    ("5 0x18b 0x4100c0", "cpu 5 PMC5 0x4100c0", "PMC5 of CPU 5"),
    ("7 0xe31 0x400137", "socket 1 CBOX3C0 0x400137", "CBOX3C0 of socket 1"),
], ids=["core", "uncore"])
def test_a_busy_counter_is_seen_even_if_likwid_would_not(node, write, selector, name):
    """It is on neither the first CPU nor the first socket, and is not one that the job wants."""
    assert node.run(f"simhw write {write}", node.jobprof("job", [0, 5], "sleep 0.6")) == [selector]
    assert_stood_back(node.report("job"), f"{name} is in use")


def test_force_overwrite_takes_the_jobs_cpus_and_no_others(node):
    left = node.run("simhw write 5 0x186 0x4100c0", "simhw write 6 0x186 0x4100c0",
                    node.jobprof("job", [0, 5], force_overwrite=True))
    assert left == ["cpu 6 PMC0 0x4100c0"]
    assert_counted(node.report("job"), [0, 5])


@pytest.mark.parametrize("force", [False, True])
def test_the_second_of_two_jobs_stands_back(node, force):
    first = node.jobprof("first", [0, 4], f"{until('[ -e second.h5 ]')}; sleep 0.3",
                         force_overwrite=force)
    second = node.jobprof("second", [1, 4], "sleep 0.8", force_overwrite=force)
    assert node.run(f"{first} &", once_counting(), second, "wait $!") == []
    assert_counted(node.report("first"), [0, 4])
    assert_stood_back(node.report("second"), "another jobprof run")


@pytest.mark.parametrize("cpu, group", [(5, "L2"), (5, "MEM_DP"), (6, "MEM")],
                         ids=["other events", "same events", "same uncore from another CPU"])
def test_likwid_perfctr_seizes_the_counters(node, cpu, group):
    need("likwid-perfctr")
    seize = f"taskset -c 0-7 likwid-perfctr -f -c {cpu} -g {group} -O -S 600ms >seizer.csv"
    script = f"{once_counting()}; {seize}; {UNTIL_IDLE}"
    assert node.run(node.jobprof("job", [0, 5], script, **ONE_SET)) == []
    report = node.report("job")
    assert "another tool" in reason(report)
    assert_counted(report, [0, 5])

    with open(node.folder / "seizer.csv") as file:
        counts = {row[1]: row[2] for row in csv.reader(file) if len(row) > 2}
    seconds = float(counts["FIXC2"]) / sim.REFERENCE_CYCLES
    assert seconds > 0.5, "jobprof stopped or reset the other tool's counters"
    if group != "L2":
        assert float(counts["MBOX0C0"]) > sim.box_events(0x0304, 1, 1) * 0.5


def test_a_restart_with_the_very_same_events_is_noticed(node):
    until_noticed = until("simhw write 5 0x309 0; ! simhw busy | grep -q 'cpu 0'")
    restart = f"{COUNT_A_WHILE}; {until_noticed}"
    left = node.run(node.jobprof("job", [0, 5], restart, **ONE_SET))
    assert "cpu 5 FIXC 0x222" in left, "those counters are the other tool's now"
    assert "another tool" in reason(node.report("job"))


def test_counters_that_someone_has_stopped_do_not_count_as_idle_time(node):
    until_noticed = until('simhw write 5 0x38f 0; [ -z "$(simhw busy)" ]')
    assert node.run(node.jobprof("job", [0, 5], f"{COUNT_A_WHILE}; {until_noticed}")) == []
    assert "took over the counters" in reason(node.report("job"))
    assert_counted(node.report("job"), [0, 5])


def test_a_job_that_is_killed_leaves_no_counter_programmed(node):
    killed = node.jobprof("job", [0, 5], f"{COUNT_A_WHILE}; kill -9 $PPID")
    assert node.run(f"! {killed}", UNTIL_IDLE, until("[ -e job.h5 ]")) == []
    assert node.report("job")["job"]["status"] == "partial"
    assert_counted(node.report("job"), [0, 5])


# The process that holds the node's lock is the one that reads the counters.
KILL_SOURCE = ("kill -9 $(awk -v end=:$(stat -c %i /sys/devices/system/cpu/possible)$ "
               "'$2 == \"FLOCK\" && $6 ~ end {print $5}' /proc/locks)")


def test_a_later_run_reclaims_what_a_killed_one_left(node):
    left = node.run(node.jobprof("killed", [0, 1, 4], f"{COUNT_A_WHILE}; {KILL_SOURCE}"),
                    "simhw busy | grep -q 'cpu 4'",
                    node.jobprof("later", [1, 2], f"{once_counting(2)}; sleep 0.8"))
    assert left == []
    assert reason(node.report("killed"))
    assert_counted(node.report("later"), [1, 2])


def test_a_killed_runs_counters_are_not_reclaimed_from_their_next_user(node):
    left = node.run(node.jobprof("killed", [1], f"{COUNT_A_WHILE}; {KILL_SOURCE}", **ONE_SET),
                    "simhw write 1 0x309 0", node.jobprof("later", [1], "sleep 0.6"))
    assert "cpu 1 FIXC 0x222" in left
    assert_stood_back(node.report("later"), "is in use")


def test_someone_elses_lock_file(node):
    lock = Path("/etc/passwd")
    if os.getuid() == 0:
        lock = node.folder / "likwid.lock"
        lock.touch()
        os.chown(lock, 4711, 4711)
    assert node.run(node.jobprof("job", [0], "sleep 0.5", lockfile_path=str(lock))) == []
    assert_stood_back(node.report("job"), f"{lock} reserves the counters")


def test_a_processor_that_likwid_does_not_know(node):
    node.run("sed 's/^model\\t: 85/model\\t: 254/' /proc/cpuinfo >cpuinfo",
             "cat cpuinfo >/proc/cpuinfo", node.jobprof("job", [0], "sleep 0.5"))
    assert_stood_back(node.report("job"), "does not know this processor")


def test_a_daemon_that_cannot_be_run(node):
    node.run('simhw=$(command -v simhw); chmod a-x "$simhw"', node.jobprof("job", [0], "sleep 0.5"),
             'chmod u+x "$simhw"')
    assert_stood_back(node.report("job"), "no likwid-accessD")


def test_asked_for_socket_events_it_leaves_the_core_counters_to_perf(node):
    """Before each read, the core counters change as the kernel would change them."""
    kernel = "simhw write 1 0x186 0x53$(printf %04x $(($$ % 65536))); simhw write 1 0x38d 0xbb"
    drive = shlex.join(map(str, [BUILD / "tests/drive_likwid", ROOT / "examples/collectors.json",
                                 "1,5", "socket", f"{kernel}; sleep 0.15; simhw busy >>during"]))
    left = node.run(kernel, f"{drive} >counts")
    assert [line.split()[:3] for line in left] == [["cpu", "1", "PMC0"], ["cpu", "1", "FIXC"]]
    assert "cpu 5" not in (node.folder / "during").read_text()

    rows = [line.split() for line in (node.folder / "counts").read_text().splitlines()]
    assert {row[2] for row in rows if row[0] == "count"} == {"socket"}
    reads = [row for row in rows if row[:4] == ["count", "MBOX0C0", "socket", "1"]]
    assert sum(float(r[4]) for r in reads) / sum(float(r[5]) for r in reads) == pytest.approx(
        sim.box_events(0x0304, 1, 1), rel=0.01)
