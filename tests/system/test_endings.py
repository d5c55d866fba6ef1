"""However a job ends, it ends as it would without jobprof, and there is a report."""
import os
import signal
import sys
import time

import pytest
from harness import JOBPROF, Report, finish, run, start
from jobs import Place, kill_at_once, processes, results, settled, wait_for, wait_until_ready

PLACES = ["openmpi", "mpich", "openmpi-nodes", "mpich-nodes", "openmpi-slurm"]

# Rank 1 fails while the others wait in MPI_Recv. What the report must say, and rank 1's state.
FAILURES = {
    "abort": ("abort=3", "rank 1 called MPI_Abort with code 3", "aborted"),
    "segfault": (f"signal={signal.SIGSEGV:d}", "killed", "killed"),
    "SIGKILL": (f"signal={signal.SIGKILL:d}", "killed", "killed"),
    "exit": ("exit=4", "rank 1 exited with status 4 without calling MPI_Finalize", "exited"),
}


def own_lines(stdout):
    """Hydra adds a box with process ids to the job's output."""
    return [line for line in stdout.splitlines() if line.startswith("hello")]


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("name", PLACES)
def test_a_rank_fails(name, failure, tmp_path):
    if (name, failure) == ("mpich-nodes", "exit"):
        pytest.skip("Hydra 4.0 may leave the other node running for ever, also without jobprof")
    place = Place(name)
    action, ending, state = FAILURES[failure]
    # The pause lets every node's journal see its ranks waiting.
    steps = [
        "say",
        "barrier",
        f"1:sleep={1.2 if place.kind == 'slurm' else 0.3}",
        f"1:{action}",
        "recv",
    ]
    bare = start(*place.bare(*steps), cwd=tmp_path)
    result = run(*place.preloaded(tmp_path / "job.h5", *steps), cwd=tmp_path, status=None)
    at_once = Report(tmp_path / "job.h5")
    bare = finish(bare, status=None)
    for each in (bare, result):
        assert own_lines(each.stdout) == [f"hello from {place.ranks} ranks"], each
    # Hydra and srun mix in the status of whichever rank they happen to kill first.
    if (
        name.startswith("openmpi")
        and place.kind != "slurm"
        or failure == "abort"
        and name == "mpich"
    ):
        assert result.returncode == bare.returncode
    assert result.returncode and bare.returncode

    assert at_once["job"]["status"] == "partial"
    report = settled(tmp_path)
    assert ending in report["job"]["ending"] and report["job"]["missing_ranks"] == []
    assert report["ranks"][1]["state"] == state
    for rank in report["ranks"]:
        assert rank["calls"]["MPI_Barrier"]["count"] == 1
        assert rank["rank"] == 1 or rank["current_call"] == "MPI_Recv"
    if place.kind != "slurm":  # which may kill the agents first
        assert results(tmp_path) == ["job.h5"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
@pytest.mark.parametrize("name", PLACES[:4])
def test_a_deadlock_is_ended_through_jobprof_run(name, number, tmp_path):
    place = Place(name)
    job = start(
        *place.rig,
        JOBPROF,
        "run",
        "-o",
        tmp_path / "job.h5",
        *place.launcher(),
        place.actor,
        "ready",
        "0:recv",
        "barrier",
        cwd=tmp_path,
    )
    wait_until_ready(tmp_path, place.ranks)
    time.sleep(0.3)
    job.send_signal(number)
    result = finish(job, status=None)
    assert results(tmp_path) == ["job.h5"] and "MPI_Recv" in result.stderr
    report = settled(tmp_path)
    assert report["job"]["status"] == "partial"
    assert [rank["current_call"] for rank in report["ranks"]] == ["MPI_Recv"] + ["MPI_Barrier"] * (
        place.ranks - 1
    )


def test_scancel(tmp_path):
    place = Place("openmpi-slurm")
    command = place.preloaded(tmp_path / "job.h5", "ready", "recv")[1:]
    run(
        *place.rig,
        "sh",
        "-c",
        '"$@" & until [ -e ready.2 ]; do sleep 0.1; done; sleep 1.2; scancel 1; wait',
        "sh",
        *command,
        cwd=tmp_path,
    )
    report = settled(tmp_path)
    assert report["job"]["status"] == "partial"
    assert [rank["current_call"] for rank in report["ranks"]] == ["MPI_Recv"] * 3


@pytest.mark.slow
def test_slurms_time_limit(tmp_path):
    place = Place("openmpi-slurm")
    run(
        *place.preloaded(tmp_path / "job.h5", "0:sleep=999", "sleep=30", "recv"),
        cwd=tmp_path,
        status=None,
        timeout=200,
        env={"SLURM_TIMELIMIT": 1},
    )
    report = settled(tmp_path)
    assert report["job"]["status"] == "partial" and report["job"]["runtime_s"] > 55
    assert [rank["current_call"] for rank in report["ranks"]] == [None, "MPI_Recv", "MPI_Recv"]


def killed_outright(place, folder, seconds):
    """Returns for how long the ranks are known to have run."""
    job = start(
        *place.preloaded(folder / "job.h5", "barrier", "ready", "0:sleep=999", "recv"), cwd=folder
    )
    wait_until_ready(folder, place.ranks)
    begun = time.monotonic()
    time.sleep(seconds)
    victims = processes(folder)
    lived = time.monotonic() - begun
    kill_at_once(victims)
    finish(job, status=None)
    return lived


@pytest.mark.parametrize("name", ["openmpi", "mpich-nodes"])
def test_every_process_is_killed_at_once(name, tmp_path):
    place = Place(name)
    lived = killed_outright(place, tmp_path, 2.3)
    assert results(tmp_path) == ["job.h5.parts"]
    report = settled(tmp_path)
    assert report["job"]["status"] == "partial" and "without warning" in report["job"]["ending"]
    assert report["job"]["runtime_s"] >= lived - 1
    assert [rank["current_call"] for rank in report["ranks"]][:2] == [None, "MPI_Recv"]
    for command in (
        ["report"],
        ["list"],
        ["compare", "job.h5"],
        ["export", "--format", "csv"],
        ["export", "--format", "html"],
    ):
        assert run(JOBPROF, *command, "." if command == ["list"] else "job.h5", cwd=tmp_path).stdout

    run(JOBPROF, "merge", "--run", report["job"]["run"], "job.h5", cwd=tmp_path)
    assert results(tmp_path) == ["job.h5"]
    assert dict(Report(tmp_path / "job.h5")) == dict(report)


@pytest.mark.slow
def test_a_long_job_that_is_killed_outright_loses_two_percent_at_most(tmp_path):
    lived = killed_outright(Place("openmpi"), tmp_path, 90)
    assert settled(tmp_path)["job"]["runtime_s"] >= 0.98 * lived


def test_a_running_job_can_be_read_and_is_not_disturbed_by_a_merge(tmp_path):
    place = Place("openmpi")
    job = start(*place.preloaded(tmp_path / "job.h5", "ready", "0:wait", "barrier"), cwd=tmp_path)
    wait_until_ready(tmp_path, 2)
    wait_for(lambda: list(tmp_path.glob("job.h5.parts/*.running")), "the journal")
    wait_for(
        lambda: Report(tmp_path / "job.h5")["ranks"][1]["current_call"] == "MPI_Barrier", "the call"
    )
    assert "still running" in Report(tmp_path / "job.h5")["job"]["ending"]
    assert (
        "parts are kept" in run(JOBPROF, "merge", "job.h5", cwd=tmp_path).stderr
    )
    (tmp_path / "go").touch()
    finish(job)
    assert settled(tmp_path)["job"]["status"] == "complete"
    assert results(tmp_path) == ["job-so-far.h5", "job.h5"]


def test_a_journal_does_not_change_under_a_slow_reader(tmp_path):
    job = start(*Place("mpich").preloaded(tmp_path / "job.h5", "ready", "wait"), cwd=tmp_path)
    path = wait_for(lambda: list(tmp_path.glob("job.h5.parts/*.running")), "the journal")[0]
    with path.open("rb", buffering=0) as held:
        before, seen = held.read(), set()
        wait_for(lambda: seen.add(path.read_bytes()) or len(seen) > 3, "three more journals")
        held.seek(0)
        assert held.read() == before
    (tmp_path / "go").touch()
    finish(job)
    assert settled(tmp_path)["job"]["status"] == "complete"
    assert results(tmp_path) == ["job.h5"]


def test_parts_of_two_runs_with_one_name_never_mix(tmp_path):
    killed_outright(Place("mpich"), tmp_path, 0.2)
    old = Report(tmp_path / "job.h5")["job"]
    run(*Place("mpich").preloaded(tmp_path / "job.h5", "say"), cwd=tmp_path)
    assert settled(tmp_path)["job"]["status"] == "complete"
    assert Report(tmp_path / "job.h5.parts")["job"] == old


@pytest.mark.parametrize("name", ["openmpi", "mpich", "openmpi-nodes"])
def test_a_rank_that_exits_with_an_error_after_finalize_costs_nothing(name, tmp_path):
    place = Place(name)
    run(
        *place.preloaded(tmp_path / "job.h5", f"{place.ranks - 1}:status=5"), cwd=tmp_path, status=5
    )
    assert os.listdir(tmp_path) == ["job.h5"]
    assert settled(tmp_path)["job"]["status"] == "complete"


@pytest.mark.parametrize("name, step", [("mpich-nodes", "session"), ("openmpi-nodes", "callback")])
def test_an_mpi_finalize_that_skips_our_callback(name, step, tmp_path):
    run(*Place(name).preloaded(tmp_path / "job.h5", step, "barrier"), cwd=tmp_path, timeout=30)
    assert results(tmp_path) == ["job.h5"]
    assert settled(tmp_path)["job"]["status"] == "complete"


def test_an_abort_inside_mpi_finalize_is_an_abort(tmp_path):
    run(*Place("openmpi").preloaded(tmp_path / "job.h5", "0:callback=5"), cwd=tmp_path, status=5)
    assert "rank 0 called MPI_Abort with code 5" in settled(tmp_path)["job"]["ending"]


def test_a_killed_ranks_time_and_memory_are_recent_whatever_the_interval(tmp_path):
    steps = ["touch=100", "burn=0.5", "sleep=1.2", f"signal={signal.SIGKILL:d}"]
    command = Place("mpich").preloaded(tmp_path / "job.h5", *steps, JOBPROF_INTERVAL=600)
    run(*command, cwd=tmp_path, status=None)
    rank = max(settled(tmp_path)["ranks"], key=lambda each: each["cpu_s"])
    assert rank["cpu_s"] >= 0.5 and rank["max_rss_bytes"] > 100 << 20


COUNT_SIGNALS = """
import pathlib, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
pathlib.Path("ready").touch()
count = 0
while signal.sigtimedwait([signal.SIGUSR1], 1 if count else 60):
    count += 1
print(count)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_run_lets_a_signal_reach_the_job_once(send, tmp_path):
    job = start(JOBPROF, "run", "--", sys.executable, "-c", COUNT_SIGNALS, cwd=tmp_path)
    wait_for((tmp_path / "ready").exists, "the job")
    send(job.pid, signal.SIGUSR1)
    assert finish(job).stdout == "1\n"
