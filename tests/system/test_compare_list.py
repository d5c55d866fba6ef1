"""`jobprof compare` and `jobprof list`."""
import shutil

import h5py
import numpy as np
import pytest

from harness import JOBPROF, run, sample
from journals import Job, plan_of
from screens import assert_one_screen, cells


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """A folder with a baseline, a slower run, one on more nodes, and a killed one's parts."""
    folder = tmp_path_factory.mktemp("jobs")
    slow = Job(runtime=200.0)
    slow.call("MPI_Barrier", count=100, seconds=np.where(slow.ranks["rank"] == 0, 0, 48))
    slow.rates["CAS_COUNT_RD"] = 20e6
    slow.refused["PWR_DRAM_ENERGY"] = "no such domain"
    killed = Job(runtime=36.0)
    killed.kill()
    killed.text |= {"user": "", "program": "my solver"}
    named = {"base": Job(), "slow": slow, "more/wide": Job(nodes=4, runtime=50.0), "killed": killed}
    for hour, (name, job) in enumerate(named.items()):
        job.start_time += 3600 * hour
        job.write(folder / f"{name}.h5")
        if job is not killed:
            run(JOBPROF, "merge", folder / f"{name}.h5")
    return folder


def jobprof(jobs, *arguments, status=0):
    return run(JOBPROF, *arguments, cwd=jobs, status=status, env={"TZ": "UTC"})


def test_changes_come_largest_first(jobs):
    text = jobprof(jobs, "compare", "base.h5", "slow.h5").stdout
    assert_one_screen(text)
    assert "Speed-up 0.80 (run time +25%)" in text and "Scaling" not in text
    assert "Findings only in B: load_imbalance" in text
    assert cells(text, "MPI_Barrier")[1:] == ["0 s", "42.0 s", "+42.0 s"]
    assert text.index("MPI_Barrier") < text.index("Outside MPI") < text.index("MPI_Allreduce")
    assert cells(text, "Memory bandwidth")[1:] == ["9.22 GB/s", "18.4 GB/s", "+100%"]
    assert text.index("Memory bandwidth") < text.index("Load balance")
    assert cells(text, "Load balance")[1:] == ["100%", "79%", "-21 points"]
    assert "Clock" not in text
    assert "Measured only in A: Memory power" in text


def test_scaling(jobs):
    text = jobprof(jobs, "compare", "base.h5", "more/wide.h5").stdout
    assert "Speed-up 3.20" in text and "Scaling efficiency 80% from 8 to 32 ranks" in text


def test_quantities_are_compared_across_groups(jobs, tmp_path):
    job = Job()
    job.plan = plan_of(sample("collectors.skx.json"), "likwid")
    text = jobprof(jobs, "compare", "--all", "base.h5", job.write(tmp_path / "job.h5")).stdout
    assert cells(text, "Floating point")[1:] == ["80.0 GFLOP/s", "80.0 GFLOP/s", "same"]


@pytest.mark.parametrize("a, b, limit, status", [
    ("base", "slow", "24", 3), ("base", "slow", "26%", 0), ("slow", "base", "0", 0),
    ("base", "base", "0", 0), ("base", "killed", "50", 3), ("killed", "base", "50", 1),
    ("base", "absent", "5", 1), ("base", "slow", "-1", 2), ("base", "slow", "2,5", 2),
    ("base", "slow", "nan", 2)])
def test_failing_on_a_regression(jobs, a, b, limit, status):
    result = jobprof(jobs, "compare", f"--fail-above={limit}", f"{a}.h5", f"{b}.h5", status=status)
    assert bool(result.stderr) == (status != 0)


def test_a_killed_run_has_no_speed_up(jobs):
    text = jobprof(jobs, "compare", "base.h5", "killed.h5").stdout
    assert "partial" in text and "Speed-up" not in text


def listed(jobs, *arguments):
    return [line.split() for line in jobprof(jobs, "list", *arguments).stdout.splitlines()]


def test_one_line_for_each_report(jobs):
    assert listed(jobs, ".") == [line.split() for line in (
        "2027-01-15T08:00 u01 solver complete 8 1 160.0 0.36 98 0.00 - ./base.h5",
        "2027-01-15T09:00 u01 solver complete 8 1 200.0 0.44 77 0.09 load_imbalance ./slow.h5",
        "2027-01-15T10:00 u01 solver complete 32 4 50.0 0.44 98 0.00 - ./more/wide.h5",
        "2027-01-15T11:00 - my_solver partial 8 1 36.0 0.08 98 0.00 - ./killed.h5.parts")]
    assert [row[-1] for row in listed(jobs, "more", "killed.h5")] == ["more/wide.h5", "killed.h5"]


def test_sorting(jobs):
    seconds = [row[6] for row in listed(jobs, "--sort", "runtime")]
    assert seconds == ["36.0", "50.0", "160.0", "200.0"]
    heading, first, *_ = listed(jobs, "--sort", "waste", "--reverse", "--header")
    assert dict(zip(heading, first))["path"] == "./slow.h5"
    assert "'height'" in jobprof(jobs, "list", "--sort", "height", status=2).stderr


def test_a_damaged_report_does_not_hide_the_others(jobs, tmp_path):
    shutil.copy(jobs / "base.h5", tmp_path)
    (tmp_path / "torn.h5").write_bytes((jobs / "base.h5").read_bytes()[:3000])
    h5py.File(tmp_path / "results.h5", "w").close()
    (tmp_path / "loop").symlink_to(tmp_path)
    result = jobprof(tmp_path, "list", status=1)
    assert len(result.stdout.splitlines()) == 1 and "torn.h5" in result.stderr
    assert "results.h5" not in result.stderr
    assert "results.h5" in jobprof(tmp_path, "list", "results.h5", status=1).stderr
